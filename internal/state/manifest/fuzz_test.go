package manifest

import (
	"strings"
	"testing"

	"github.com/kubeplumb/plumb/internal/kinds"
)

func FuzzEveryReferenceInAFileHasAPlaceInIt(f *testing.F) {
	f.Add(release)
	for _, object := range []string{
		`apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, webhooks: [{name: a, clientConfig: {service: {name: a}}, rules: [{resources: ["*"]}]}]`,
		`apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {versions: [{name: v1}], conversion: {strategy: Webhook, webhook: {clientConfig: {url: a}}}}`,
		`apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {tls: [{}], rules: [{http: {paths: [{backend: {service: {name: a}}}]}}]}`,
		`apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, spec: {parentRefs: [{name: a}], rules: [{backendRefs: [{name: a}], filters: [{requestMirror: {}}]}]}`,
		`apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, spec: {listeners: [{tls: {certificateRefs: [{}]}, allowedRoutes: {namespaces: {}}}]}`,
		`apiVersion: apps/v1, kind: Deployment, spec: {template: {spec: {containers: [{ports: [{}]}]}}}`,
		`apiVersion: v1, kind: Service, spec: {ports: [{port: 80}]}`,
	} {
		f.Add("{metadata: {name: a}, " + object + "}")
	}
	f.Fuzz(func(t *testing.T, text string) {
		files, err := Read(t.Context(), Input{Kinds: kinds.All(), Paths: []string{"-"}, Stdin: strings.NewReader(text), Namespace: "here"})
		if err != nil {
			return
		}
		for _, referrer := range files.Referrers {
			for _, ref := range referrer.References {
				if place := referrer.Source.Of(ref.Field); place.Line < 1 || place.Column < 1 || place.Line > len(text) {
					t.Errorf("%s is at %+v", ref.Field, place)
				}
			}
		}
	})
}
