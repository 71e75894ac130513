package kinds

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/kubeplumb/plumb/internal/kinds/apicall"
	"github.com/kubeplumb/plumb/internal/kinds/gateway"
	"github.com/kubeplumb/plumb/internal/kinds/ingress"
	"github.com/kubeplumb/plumb/internal/trace"
)

func idsOf(t *testing.T, kind *trace.Kind, template string, entries []string) []string {
	t.Helper()
	object := kind.New()
	if err := yaml.UnmarshalStrict([]byte(strings.Replace(template, "ENTRIES", strings.Join(entries, ", "), 1)), object); err != nil {
		t.Fatal(err)
	}
	var ids []string
	for _, ref := range kind.Referrer(object).References {
		ids = append(ids, ref.ID)
	}
	return ids
}

func TestIDsAreUniqueAndIndependentOfOtherEntries(t *testing.T) {
	const (
		action = `{"forwardConfig":{"targetGroups":[{"serviceName":"a","servicePort":80},{"serviceName":"b","servicePort":80},{},{}]}}`
		toA    = `backendRefs: [{name: a, port: 80}]`
		mirror = `{type: RequestMirror, requestMirror: {backendRef: {name: a, port: 80}}}`
	)
	path := func(pathType, service, port string) string {
		return "{path: /, pathType: " + pathType + ", backend: {service: {name: " + service + ", port: {name: " + port + "}}}}"
	}
	for name, c := range map[string]struct {
		kind     *trace.Kind
		template string
		entries  []string
	}{
		"Ingress paths and ALB actions": {
			ingress.Kind,
			`{metadata: {annotations: {alb.ingress.kubernetes.io/actions.one: '` + action + `', alb.ingress.kubernetes.io/actions.two: '` +
				action + `'}}, spec: {rules: [{http: {paths: [ENTRIES]}}]}}`,
			[]string{
				path("Prefix", "a", "http"), path("Exact", "a", "http"), path("Prefix", "b", "http"), path("Prefix", "a", "admin"),
				path("Prefix", "one", "use-annotation"), path("Prefix", "two", "use-annotation"),
			},
		},
		"HTTPRoute rules and mirrors": {gateway.HTTPRoutes, `{spec: {rules: [ENTRIES]}}`, []string{
			`{` + toA + `, filters: [` + mirror + `, ` + mirror + `]}`,
			`{` + toA + `, matches: [{headers: [{name: canary, value: "1"}]}]}`,
			`{` + toA + `, matches: [{queryParams: [{name: canary, value: "1"}]}]}`,
			`{` + toA + `, matches: [{method: POST}]}`,
			`{matches: [{path: {type: Exact, value: /}}]}`,
			`{matches: [{path: {value: /other}}]}`,
		}},
		"weighted backends": {gateway.HTTPRoutes, `{spec: {rules: [{backendRefs: [ENTRIES]}]}}`, []string{
			`{name: a, port: 80, filters: [` + mirror + `]}`, `{name: a, port: 81}`, `{name: b, port: 80}`, `{name: a, namespace: b, port: 80}`,
		}},
		"GRPCRoute rules": {gateway.GRPCRoutes, `{spec: {rules: [ENTRIES]}}`, []string{
			`{` + toA + `}`, `{` + toA + `, matches: [{method: {service: Cart}}]}`, `{` + toA + `, matches: [{headers: [{name: a, value: b}]}]}`,
		}},
		"TCPRoute rules": {gateway.TCPRoutes, `{spec: {rules: [ENTRIES]}}`, []string{`{` + toA + `}`, `{backendRefs: [{name: b, port: 80}]}`}},
		"webhooks":       {apicall.MutatingWebhooks, `{webhooks: [ENTRIES]}`, []string{`{name: a.example.com}`, `{name: b.example.com}`}},
	} {
		t.Run(name, func(t *testing.T) {
			var alone []string
			for _, entry := range c.entries {
				alone = append(alone, idsOf(t, c.kind, c.template, []string{entry})...)
			}
			if together := idsOf(t, c.kind, c.template, c.entries); !slices.Equal(alone, together) {
				t.Errorf("the entries have the IDs %q alone, and %q together", alone, together)
			}
			doubled := idsOf(t, c.kind, c.template, slices.Repeat(c.entries, 2))
			if unique := sets.New(doubled...); unique.Len() != 2*len(alone) || unique.Has("") {
				t.Errorf("with each entry twice, the IDs are %q", doubled)
			}
		})
	}
}
