package negspec

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
)

// longestError leaves room for the fixed words around text that is clipped.
const longestError = 2000

func FuzzARequestGivesEachPortOneValidName(f *testing.F) {
	for _, value := range []string{
		`{"ingress":true}`, `{"exposed_ports":{"80":{"name":"a"},"443":{}}}`, `{"exposed_ports":{"x":{}},"other":1}`, `{"ingress":1}`,
	} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		request, err := Parse(value)
		if err != nil {
			if len(err.Error()) > longestError {
				t.Errorf("an error of %d bytes", len(err.Error()))
			}
			return
		}
		var ports []corev1.ServicePort
		for number := range request.Exposed {
			ports = append(ports, corev1.ServicePort{Port: number})
		}
		selection, err := request.Select(ports, nil)
		if err != nil || len(selection.Ports) != len(ports) || !json.Valid([]byte(value)) {
			t.Fatalf("%+v, %v", selection, err)
		}
		names := sets.New[string]()
		for _, port := range selection.Ports {
			if name := port.CustomName; name != "" && (names.Has(name) || request.Ingress || len(validation.IsDNS1035Label(name)) > 0) {
				t.Errorf("port %d got the name %q", port.Port, name)
			}
			names.Insert(port.CustomName)
		}
	})
}

func FuzzAStatusIsReadBackAsItWasWritten(f *testing.F) {
	f.Add(`{"network_endpoint_groups":{"80":"a","0":"b"},"zones":["b","a"]}`)
	f.Fuzz(func(t *testing.T, value string) {
		first, err := ParseStatus(value)
		if err != nil || first.String() == "" {
			return
		}
		second, err := ParseStatus(first.String())
		if err != nil || !maps.Equal(first.Groups, second.Groups) || !slices.Equal(slices.Sorted(slices.Values(first.Zones)), second.Zones) {
			t.Errorf("%+v, then %+v (%v)", first, second, err)
		}
	})
}

func FuzzANodeIsWhereItsProviderIDSays(f *testing.F) {
	f.Add("gce://project/zone-a/node-1")
	f.Fuzz(func(t *testing.T, id string) {
		node, found := ParseNode(&corev1.Node{Spec: corev1.NodeSpec{ProviderID: id}})
		parts := providerID.FindStringSubmatch(id)
		if found != (parts != nil) || found && (node.Zone != parts[1] || node.Instance != parts[2]) {
			t.Errorf("%+v, %t", node, found)
		}
	})
}

var providerID = regexp.MustCompile(`^gce://[^/]+/([^/]+)/([^/]+)$`)
