package resource

import (
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
)

func TestSpeltAs(t *testing.T) {
	ingresses := &Type{GroupVersionResource: networkingv1.SchemeGroupVersion.WithResource("ingresses"), Kind: "Ingress", ShortNames: []string{"ing"}}
	for spelling, want := range map[string]bool{
		"ing": true, "Ingress": true, "INGRESSES": true, "ingress.networking": true,
		"ingresses.networking.k8s.io": true, "ingresses.v1.networking.k8s.io": true,
		"": false, "in": false, "ingressclass": false, "ingress.extensions": false, "ingresses.v2.networking.k8s.io": false,
	} {
		if got := ingresses.SpeltAs(spelling); got != want {
			t.Errorf("%q: got %t", spelling, got)
		}
	}
}
