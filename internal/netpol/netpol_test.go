package netpol

import (
	"net/netip"
	"slices"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"
)

var (
	controller = Pod{
		Namespace: "edge", Labels: labels.Set{"app": "proxy"}, NamespaceLabels: &labels.Set{"team": "edge"},
		Address: netip.MustParseAddr("10.0.1.5"),
	}
	app = Pod{
		Namespace: "shop", Labels: labels.Set{"app": "web", "tier": "front"}, NamespaceLabels: &labels.Set{"team": "shop"},
		Address: netip.MustParseAddr("10.0.2.7"), Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}},
	}
)

// indexOf names each policy after its position.
func indexOf(t *testing.T, namespace string, specs ...string) Index {
	t.Helper()
	var policies []*Policy
	for i, spec := range specs {
		var object networkingv1.NetworkPolicy
		object.Namespace, object.Name = namespace, strconv.Itoa(i)
		if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &object.Spec); err != nil {
			t.Fatal(err)
		}
		policies = append(policies, NewPolicy(&object))
	}
	return NewIndex(policies)
}

func TestDenyingIngress(t *testing.T) {
	for spec, denied := range map[string]bool{
		``:                                       true,
		`policyTypes: [Egress]`:                  false,
		`egress: [{}]`:                           true,
		`ingress: [{}]`:                          false,
		`podSelector: {matchLabels: {app: db}}`:  false,
		`podSelector: {matchLabels: {app: web}}`: true,

		`podSelector: {matchLabels: {app: db, tier: front}}`:               false,
		`podSelector: {matchExpressions: [{key: tier, operator: Exists}]}`: true,

		`ingress: [{from: [{podSelector: {}}]}]`:                                                 true,
		`ingress: [{from: [{namespaceSelector: {}}]}]`:                                           false,
		`ingress: [{from: [{namespaceSelector: {matchLabels: {team: edge}}}]}]`:                  false,
		`ingress: [{from: [{namespaceSelector: {matchLabels: {team: shop}}}]}]`:                  true,
		`ingress: [{from: [{namespaceSelector: {}, podSelector: {matchLabels: {app: db}}}]}]`:    true,
		`ingress: [{from: [{namespaceSelector: {}}, {podSelector: {matchLabels: {app: db}}}]}]`:  false,
		`ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/16}}]}]`:                                    false,
		`ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/16, except: [10.0.1.0/24]}}]}]`:             true,
		`ingress: [{from: [{podSelector: {}}]}, {from: [{namespaceSelector: {}}], ports: [{}]}]`: false,

		`ingress: [{ports: [{port: 80}]}]`:                  true,
		`ingress: [{ports: [{port: 8080}]}]`:                false,
		`ingress: [{ports: [{port: 8080, protocol: UDP}]}]`: true,
		`ingress: [{ports: [{port: 8000, endPort: 8080}]}]`: false,
		`ingress: [{ports: [{port: 8000, endPort: 8079}]}]`: true,
		`ingress: [{ports: [{port: http}]}]`:                false,
		`ingress: [{ports: [{port: metrics}]}]`:             true,
	} {
		names := indexOf(t, "shop", spec).DenyingIngress(Connection{From: &controller, To: &app, Port: 8080})
		if (len(names) > 0) != denied {
			t.Errorf("%s: denied by %q, want denied=%t", spec, names, denied)
		}
	}
}

func TestDenyingEgress(t *testing.T) {
	for spec, denied := range map[string]bool{
		``:                                    false,
		`policyTypes: [Egress]`:               true,
		`egress: [{ports: [{port: 53}]}]`:     true,
		`egress: [{ports: [{port: http}]}]`:   false,
		`egress: [{to: [{podSelector: {}}]}]`: true,

		`egress: [{to: [{namespaceSelector: {matchLabels: {team: shop}}}]}]`: false,
		`policyTypes: [Ingress], egress: [{ports: [{port: 53}]}]`:            false,
	} {
		names := indexOf(t, "edge", spec).DenyingEgress(Connection{From: &controller, To: &app, Port: 8080})
		if (len(names) > 0) != denied {
			t.Errorf("%s: denied by %q, want denied=%t", spec, names, denied)
		}
	}
}

func TestPoliciesAddUp(t *testing.T) {
	connection := Connection{From: &controller, To: &app, Port: 8080}
	denying := []string{`podSelector: {matchLabels: {app: web}}`, `policyTypes: [Egress]`, ``}
	if names := indexOf(t, "shop", denying...).DenyingIngress(connection); !slices.Equal(names, []string{"0", "2"}) {
		t.Errorf("denied by %q", names)
	}
	if names := indexOf(t, "shop", append(denying, `ingress: [{}]`)...).DenyingIngress(connection); names != nil {
		t.Errorf("one policy allows it, yet it is denied by %q", names)
	}
}

func TestWhatIsNotKnownIsAllowed(t *testing.T) {
	for spec, from := range map[string]*Pod{
		`ingress: [{from: [{podSelector: {}}]}]`:                             nil,
		`ingress: [{from: [{ipBlock: {cidr: 192.0.2.0/24}}]}]`:               {Namespace: "edge"},
		`ingress: [{from: [{namespaceSelector: {matchLabels: {a: none}}}]}]`: {Namespace: "edge"},
	} {
		if names := indexOf(t, "shop", spec).DenyingIngress(Connection{From: from, To: &app, Port: 8080}); names != nil {
			t.Errorf("%s: denied by %q", spec, names)
		}
	}
}
