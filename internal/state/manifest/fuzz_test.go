package manifest

import (
	"testing"

	"github.com/kubeplumb/plumb/internal/kinds"
)

func FuzzEveryReferenceInAFileHasAPlaceInIt(f *testing.F) {
	f.Add("apiVersion: extensions/v1beta1\nkind: Ingress\nmetadata: &a {name: a}\nspec:\n  backend: {serviceName: a, servicePort: '${P}'}\n")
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
	parser := NewParser(Options{Kinds: kinds.All(), Namespace: "here", Statuses: true})
	f.Fuzz(func(t *testing.T, text string) {
		files, err := parser.Parse(t.Context(), Text{Name: "fuzz", Content: text})
		if err != nil {
			return
		}
		for _, referrer := range Join(files).Referrers {
			for _, ref := range referrer.References {
				if place := referrer.Source.Of(ref.Field); place.Line < 1 || place.Column < 1 || place.Line > len(text) {
					t.Errorf("%s is at %+v", ref.Field, place)
				}
			}
		}
	})
}
