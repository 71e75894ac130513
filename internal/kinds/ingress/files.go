package ingress

import (
	"cmp"

	networkingv1 "k8s.io/api/networking/v1"
	networkingv1beta1 "k8s.io/api/networking/v1beta1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/trace"
)

// merge keeps the class and address of an Ingress that is served already, unless the file moves it to another class.
func merge(live, fromFile *refs.Referrer) {
	old, planned := detailsOf(live), detailsOf(fromFile)
	if planned.class == "" || planned.class == old.class {
		planned.class, planned.address = old.class, cmp.Or(planned.address, old.address)
		planned.addresses = cmp.Or(planned.addresses, old.addresses)
	}
}

// persists is true for a missing address or a failing health check, unless the files give the Ingress to another controller.
func persists(live, withFiles trace.Outcome) bool {
	noAddress := live.Ref == nil && live.Reason == finding.NoAddress
	sameBackend := live.FromStatus && live.ID == withFiles.ID
	return (noAddress || sameBackend) && detailsOf(live.From).class == detailsOf(withFiles.From).class
}

var legacyVersions = &trace.LegacyVersions{
	APIVersions:   []string{"extensions/v1beta1", "networking.k8s.io/v1beta1"},
	New:           func() resource.Object { return &networkingv1beta1.Ingress{} },
	Convert:       func(old resource.Object) resource.Object { return convert(old.(*networkingv1beta1.Ingress)) },
	RenamedFields: map[string]string{"spec.defaultBackend": "spec.backend"},
	Note: func(apiVersion string) string {
		return "Ingresses in " + apiVersion + " were read as networking.k8s.io/v1. " +
			"Current clusters refuse them: Kubernetes 1.22 removed that version."
	},
}

// convert takes either v1beta1 Ingress, since the two have the same fields.
func convert(old *networkingv1beta1.Ingress) *networkingv1.Ingress {
	ingress := &networkingv1.Ingress{ObjectMeta: old.ObjectMeta, Spec: networkingv1.IngressSpec{IngressClassName: old.Spec.IngressClassName}}
	if old.Spec.Backend != nil {
		ingress.Spec.DefaultBackend = new(convertBackend(*old.Spec.Backend))
	}
	for _, entry := range old.Spec.TLS {
		ingress.Spec.TLS = append(ingress.Spec.TLS, networkingv1.IngressTLS(entry))
	}
	for _, oldRule := range old.Spec.Rules {
		converted := networkingv1.IngressRule{Host: oldRule.Host}
		if oldRule.HTTP != nil {
			converted.HTTP = &networkingv1.HTTPIngressRuleValue{}
			for _, path := range oldRule.HTTP.Paths {
				converted.HTTP.Paths = append(converted.HTTP.Paths, networkingv1.HTTPIngressPath{
					Path: path.Path, PathType: (*networkingv1.PathType)(path.PathType), Backend: convertBackend(path.Backend),
				})
			}
		}
		ingress.Spec.Rules = append(ingress.Spec.Rules, converted)
	}
	return ingress
}

func convertBackend(old networkingv1beta1.IngressBackend) networkingv1.IngressBackend {
	if old.ServiceName == "" {
		return networkingv1.IngressBackend{Resource: old.Resource}
	}
	service := &networkingv1.IngressServiceBackend{Name: old.ServiceName}
	service.Port.Number = old.ServicePort.IntVal
	if old.ServicePort.Type == intstr.String {
		service.Port.Name = old.ServicePort.StrVal
	}
	return networkingv1.IngressBackend{Service: service}
}
