package neg

import (
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/fakecompute"
	"github.com/kubeplumb/plumb/internal/lab/neglab"
	"github.com/kubeplumb/plumb/internal/negspec"
)

// verdicts runs plumb, and returns what it says of each Service.
func (s *stage) verdicts(stdin string, args ...string) map[string]string {
	s.t.Helper()
	cmd := s.Laptop(s.ctx, lab.Command("plumb"), append(args, "-n", s.namespace, "-o", "json")...)
	cmd.Stdin = strings.NewReader(stdin)
	output, failure := cmd.Output()
	var report finding.Report
	s.must(check(json.Unmarshal(output, &report) == nil, "no report: %v\n%s", failure, output))
	got := map[string]string{}
	for _, result := range report.Results {
		if result.Kind == "Service" {
			got[result.Name] = strings.Join(strings.Fields(fmt.Sprint(got[result.Name], " ", result.Verdict, " ", result.Reason, " ", result.Change)), " ")
		}
	}
	return got
}

func same(got, want map[string]string) error {
	return check(maps.Equal(got, want), "got  %q\nwant %q", got, want)
}

func TestCheck(t *testing.T) {
	s := newStage(t, fakecompute.Config{})
	good := negspec.Status{Groups: map[int32]string{80: "name"}, Zones: neglab.Zones}.String()
	want, services := map[string]string{}, map[string]*corev1.Service{}
	for _, c := range []struct{ name, annotation, status, want string }{
		{"plain", "", "", ""},
		{"declines", `{"ingress":false}`, "", ""},
		{"fine", neglab.Exposed80, good, "Healthy"},
		{"routed", `{"ingress":true}`, good, "Healthy"},
		{"unrouted", `{"ingress":true}`, "", "Idle"},
		{"balanced", `{"ingress":true}`, strings.Replace(good, `"80"`, `"0"`, 1), "Idle"},
		{"malformed", "{", good, "Broken NEGAnnotationInvalid"},
		{"misspelt", `{"exposed_port":{"80":{}}}`, "", "Broken NEGAnnotationInvalid"},
		{"portless", `{"exposed_ports":{"81":{}}}`, "", "Broken ServicePortNotFound"},
		{"missing", neglab.Exposed80, "", "Broken NEGStatusMissing"},
		{"other-port", `{"exposed_ports":{"443":{}}}`, good, "Degraded NEGStatusStale"},
		{"other-name", `{"exposed_ports":{"80":{"name":"mine"}}}`, good, "Degraded NEGStatusStale"},
		{"few-zones", neglab.Exposed80, strings.Replace(good, zoneC, zoneF, 1), "Degraded NEGStatusStale"},
		{"held", neglab.Exposed80, good, "Broken PodsNotReady"},
		{"rolling", neglab.Exposed80, good, "AtRisk PodsNotReady"},
	} {
		service := neglab.Service(s.namespace, c.name, c.annotation)
		if service.Labels["name"] = c.name; c.status != "" {
			service.Annotations[negspec.StatusAnnotation] = c.status
		}
		s.create(service)
		if services[c.name] = service; c.want != "" {
			want[c.name] = c.want
		}
	}
	s.create(neglab.Ingress("shop", services["routed"], intstr.FromString("http")))
	s.gated(services["held"], zoneA)
	s.gated(services["rolling"], zoneA)
	s.pod(services["rolling"], zoneA)
	s.eventually(func() error { return same(s.verdicts("", "check"), want) })
	s.must(same(s.verdicts("", "check", "-l", "name=missing"), map[string]string{"missing": want["missing"]}))
	s.must(same(s.verdicts("", "check", "ingress"), nil))
	s.must(same(s.verdicts("", "wait", "ingress/shop", "--timeout=0"), nil))

	user, err := s.NewUser(s.ctx, "no-lists", lab.Grant{Namespace: s.namespace, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{"networking.k8s.io", "discovery.k8s.io"}, Resources: []string{"ingresses", "endpointslices"}, Verbs: []string{"list"}},
		{APIGroups: []string{""}, Resources: []string{"services"}, Verbs: []string{"get"}},
	}})
	s.must(err)
	s.must(same(s.verdicts("", "check", "--kubeconfig", user.Kubeconfig), nil))

	file := func(name, annotation string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: Service, metadata: {name: %s, annotations: {%s: '%s'}}, spec: {ports: [{port: 80}]}}\n", name, negspec.Annotation, annotation)
	}
	files := file("fine", "[]") + file("missing", neglab.Exposed80)
	s.must(same(s.verdicts(files, "check", "-f", "-"), map[string]string{"fine": "Broken NEGAnnotationInvalid", "missing": "Healthy"}))
	over := s.verdicts(files, "check", "-f", "-", "--with-cluster")
	s.must(check(over["fine"] == "Broken NEGAnnotationInvalid introduced" && strings.Contains(over["missing"], "NEGStatusMissing unchanged"), "over the cluster: %q", over))
}

func TestPlumbLinksNoCloudOrControllerCode(t *testing.T) {
	modules, err := exec.Command("go", "version", "-m", lab.Command("plumb")).Output()
	must(t, err)
	for module, want := range map[string]bool{"k8s.io/client-go": true, "google.golang.org/api\t": false, "cloud.google.com/": false, "controller-runtime": false} {
		must(t, check(strings.Contains(string(modules), module) == want, "linking %s is not %t:\n%s", module, want, modules))
	}
}
