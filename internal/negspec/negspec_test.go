package negspec

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func TestRequests(t *testing.T) {
	ports := []corev1.ServicePort{
		{Name: "dns-udp", Port: 53, Protocol: "UDP"}, {Name: "dns", Port: 53, Protocol: "TCP"},
		{Name: "http", Port: 80, Protocol: "TCP"}, {Name: "https", Port: 443, Protocol: "TCP"},
	}
	for _, c := range []struct{ annotation, backends, want string }{
		{`{}`, "80", "[]"},
		{`{"ingress":false,"zones":["*"]}`, "80", "[]"},
		{`{"ingress":true}`, "http 80 443", "[http https]"},
		{`{"ingress":true,"exposed_ports":{"443":{}}}`, "http", "[http https]"},
		{`{"exposed_ports":{"443":{"name":"mine"},"53":{}}}`, "80", "[dns https=mine]"},
		{`{"ingress":true}`, "dns-udp", "[dns]"},
		{`{"ingress":true}`, "80 8080 web", "[http] an Ingress names port 8080 and web, which the Service does not have"},
		{`{"exposed_port":{"80":{}}}`, "", `[] the annotation cloud.google.com/neg has an unknown field "exposed_port"`},
		{``, "", "invalid JSON"},
		{`{"ingress":true`, "", "invalid JSON"},
		{`[]`, "", "it is a JSON array, not an object"},
		{`{"ingress":"true"}`, "", "ingress cannot be a JSON string"},
		{`{"exposed_ports":{"http":{}}}`, "", `the key "http" in exposed_ports is not a port number`},
		{`{"exposed_ports":{"8080":{},"80":{}}}`, "", "exposes port 8080, which the Service does not have"},
		{`{"ingress":true,"exposed_ports":{"80":{"name":"mine"}}}`, "", `cannot go with "ingress": true`},
		{`{"exposed_ports":{"80":{"name":"My_NEG"}}}`, "", `invalid name "My_NEG"`},
		{`{"exposed_ports":{"80":{"name":"a"},"443":{"name":"a"}}}`, "", "ports 80 and 443 the same name"},
	} {
		var backends []intstr.IntOrString
		for backend := range strings.FieldsSeq(c.backends) {
			backends = append(backends, intstr.Parse(backend))
		}
		var selection Selection
		request, err := Parse(c.annotation)
		if err == nil {
			selection, err = request.Select(ports, backends)
		}
		var names []string
		for _, port := range selection.Ports {
			names = append(names, strings.TrimSuffix(port.Name+"="+port.CustomName, "="))
		}
		got := strings.TrimSpace(fmt.Sprint(names, " ", selection.UnknownKey, selection.UnknownIngressPort))
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) || strings.HasSuffix(c.want, "]") && got != c.want {
			t.Errorf("%s with backends %q:\n got %s\nwant %s", c.annotation, c.backends, got, c.want)
		}
	}
}

func TestStatusIsWrittenAsUpstreamDoes(t *testing.T) {
	status := Status{Groups: map[int32]string{80: "a", 443: "b"}, Zones: []string{"z-b", "z-a"}}
	if got, want := status.String(), `{"network_endpoint_groups":{"443":"b","80":"a"},"zones":["z-a","z-b"]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	other := Status{Groups: map[int32]string{80: "a", 443: "renamed"}, Zones: []string{"z-b", "z-c"}}
	if got, want := status.Common(other).String(), `{"network_endpoint_groups":{"80":"a"},"zones":["z-b"]}`; got != want {
		t.Errorf("in common: got %s, want %s", got, want)
	}
}

func TestWhichIngressesCount(t *testing.T) {
	for _, c := range []struct {
		annotation string
		className  *string
		want       bool
	}{
		{"", nil, true}, {"gce", nil, true}, {"gce-internal", new("nginx"), true}, {"gce-multi-cluster", nil, true}, {"extra", nil, true},
		{"", new("gce"), false}, {"nginx", nil, false}, {"gce-regional-external", nil, false},
	} {
		ingress := &networkingv1.Ingress{Spec: networkingv1.IngressSpec{IngressClassName: c.className}}
		ingress.Annotations = map[string]string{"kubernetes.io/ingress.class": c.annotation}
		if got := IngressGetsNEGs(ingress, "extra"); got != c.want {
			t.Errorf("annotation %q, class name set %t: counts is %t", c.annotation, c.className != nil, got)
		}
	}
}

func TestTheZoneLabelCountsOnlyWithoutAProviderID(t *testing.T) {
	for _, c := range []struct {
		id, label, zone string
		want            Node
	}{
		{"", corev1.LabelTopologyZone, "us-central1-a", Node{Zone: "us-central1-a", Instance: "vm"}},
		{"", corev1.LabelFailureDomainBetaZone, "us-central1-a", Node{Zone: "us-central1-a", Instance: "vm"}},
		{"gce://p/us-east1-b/other", corev1.LabelTopologyZone, "us-central1-a", Node{Zone: "us-east1-b", Instance: "other"}},
		{"kind://docker/vm", corev1.LabelTopologyZone, "us-central1-a", Node{}},
		{"", corev1.LabelTopologyZone, "us-east-1a", Node{}},
	} {
		node := &corev1.Node{Spec: corev1.NodeSpec{ProviderID: c.id}}
		node.Name, node.Labels = "vm.c.project.internal", map[string]string{c.label: c.zone}
		if got, _ := ParseNode(node); got != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
