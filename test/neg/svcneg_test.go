package neg

import (
	"errors"
	"regexp"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeplumb/plumb/internal/lab/fakecompute"
	"github.com/kubeplumb/plumb/internal/lab/neglab"
)

// installSvcNEGs installs the CRD of ServiceNetworkEndpointGroups until the test ends.
func (s *stage) installSvcNEGs() {
	schema := &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
	s.create(&apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "servicenetworkendpointgroups.networking.gke.io"},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: "networking.gke.io", Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Plural: "servicenetworkendpointgroups", Kind: "ServiceNetworkEndpointGroup"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1beta1", Served: true, Storage: true, Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: schema},
			}},
		},
	})
}

func (s *stage) svcNEGNamed(name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion("networking.gke.io/v1beta1")
	object.SetKind("ServiceNetworkEndpointGroup")
	object.SetNamespace(s.namespace)
	object.SetName(name)
	return object
}

// svcNEGHas reads the zones as autoneg does, from the self links.
func (s *stage) svcNEGHas(name string, want ...string) error {
	object := s.svcNEGNamed(name)
	err := s.Get(s.ctx, object)
	groups, _, _ := unstructured.NestedSlice(object.Object, "status", "networkEndpointGroups")
	var zones []string
	for _, group := range groups {
		link, _ := group.(map[string]any)["selfLink"].(string)
		if match := regexp.MustCompile(`/zones/([^/]+)/networkEndpointGroups/` + name + `$`).FindStringSubmatch(link); match != nil {
			zones = append(zones, match[1])
		}
	}
	return errors.Join(err, check(slices.Equal(zones, want), "%s has the zones %q, not %q", name, zones, want))
}

func TestServiceNetworkEndpointGroupsAndEvents(t *testing.T) {
	s := newStage(t, fakecompute.Config{})
	web, pods := s.service("web", neglab.Exposed80, zoneA)
	name := nameOf(web, 80)
	s.start("--adopt-ingress-gce", "--gce-qps=200")
	s.status(web, neglab.Zones, 80)
	s.reported(web, corev1.EventTypeNormal, "Create", name, 1)
	s.reported(web, corev1.EventTypeNormal, "Attach", "1 endpoint(s) to NEG "+zoneA+"/"+name, 1)
	s.must(s.Delete(s.ctx, pods[0]))
	s.reported(web, corev1.EventTypeNormal, "Detach", name, 1)

	// The CRD comes after the controller, and a deleted object comes back.
	s.installSvcNEGs()
	s.eventually(func() error { return s.svcNEGHas(name, neglab.Zones...) })
	s.must(s.Delete(s.ctx, s.svcNEGNamed(name)))
	s.eventually(func() error { return s.svcNEGHas(name, neglab.Zones...) })

	foreign, upstream := s.svcNEGNamed("foreign"), s.svcNEGNamed("upstream")
	upstream.SetLabels(map[string]string{"networking.gke.io/managed-by": "neg-controller", "networking.gke.io/service-name": "old"})
	s.create(foreign, upstream)
	other, _ := s.service("other", `{"exposed_ports":{"80":{"name":"foreign"}}}`)
	s.service("old", `{"exposed_ports":{"80":{"name":"upstream"}}}`)
	s.warned(other, "ServiceNetworkEndpointGroupTaken", "foreign", 1)
	s.must(s.svcNEGHas("foreign"))
	s.eventually(func() error { return s.svcNEGHas("upstream", neglab.Zones...) })

	// The new zone's node has no providerID. The object has the zone by the time that the status does.
	node := neglab.Node(zoneF, "labelled")
	node.Spec.ProviderID, node.Labels = "", map[string]string{corev1.LabelTopologyZone: zoneF}
	s.create(node)
	zones := append(slices.Clone(neglab.Zones), zoneF)
	s.status(web, zones, 80)
	s.must(s.svcNEGHas(name, zones...))

	s.ask(web, "{}")
	s.reported(web, corev1.EventTypeNormal, "Delete", name, 1)
	s.eventually(func() error {
		return check(apierrors.IsNotFound(s.Get(s.ctx, s.svcNEGNamed(name))), "%s is still there", name)
	})
}
