//go:build interop

package interop

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/kubeplumb/plumb/finding"
)

// references is how many the backends have together: five webhooks, an APIService, an Ingress and a route.
const references = 8

// TestHealthy has the cluster to itself: the other tests are parallel, and start when it ends.
func TestHealthy(t *testing.T) {
	metrics, controller := metricsServer(t), traefik(t)
	metrics.start(t)
	controller.start(t)
	backends := []*backend{certManager(t).install(t), operator(t), controller, site(t, ingress, "shop"), site(t, route, "blog"), metrics}
	for _, b := range backends[1:] {
		b.start(t)
	}
	for _, b := range backends {
		b.settle(t)
		eventually(t, b.request)
	}
	t.Run("a CRD with no object yet", func(t *testing.T) {
		expectHealthy(t, plumb(t, "check", widgetCRD), finding.Probe, 1)
	})
	apply(t, storedWidget)
	logs, versions := logsOf(t, backends), resourceVersions(t)

	for level, evidence := range map[string]finding.Evidence{"none": finding.Objects, "connect": finding.Probe, "call": finding.EndToEnd} {
		t.Run("check --probe="+level, func(t *testing.T) { expectHealthy(t, plumb(t, "check", "-A", "--probe="+level), evidence, references) })
	}
	t.Run("check -f", func(t *testing.T) {
		var manifests []string
		for _, b := range backends {
			manifests = append(manifests, b.manifests)
		}
		all := strings.Join(manifests, "\n---\n")
		for _, flags := range [][]string{nil, {"--with-cluster"}} {
			report := startPlumb(t, all, append([]string{"check", "-f", "-"}, flags...)...).report(t, 0)
			// Only the bundles and the sites' Secrets are not in the files.
			if slices.ContainsFunc(report.Results, func(r finding.Result) bool {
				return r.Verdict != finding.Healthy && (r.Verdict != finding.Unverified || !strings.Contains(r.Message, "at run time"))
			}) || len(report.Results) < references {
				t.Errorf("with %q:\n%s", flags, describe(report))
			}
		}
	})
	t.Run("why and wait", func(t *testing.T) {
		for _, b := range backends {
			for _, referrer := range b.referrers {
				expectHealthy(t, plumb(t, "why", referrer, "-n", b.namespace), finding.EndToEnd, 1)
			}
			if len(b.referrers) > 0 {
				expectHealthy(t, b.startWait(t), finding.EndToEnd, len(b.referrers))
			}
		}
	})
	t.Run("impact", func(t *testing.T) {
		plumb(t, "impact", "deployment/cert-manager-cainjector", "-n", "cert-manager").report(t, 0)
		for removal, breaks := range map[string]int{"deployment/cert-manager-webhook -n cert-manager": 2, "service/metrics-server -n kube-system": 1, "namespace/widgets": 3, "node/node-1": references} {
			if report := plumb(t, append([]string{"impact"}, strings.Fields(removal)...)...).report(t, 1); len(report.Results) != breaks {
				t.Errorf("impact %s: want %d references, got\n%s", removal, breaks, describe(report))
			}
		}
	})
	t.Run("no object has changed", func(t *testing.T) {
		now := resourceVersions(t)
		for _, name := range slices.Concat(slices.Collect(maps.Keys(versions)), slices.Collect(maps.Keys(now))) {
			if versions[name] != now[name] {
				t.Errorf("%s went from version %q to %q", name, versions[name], now[name])
			}
		}
	})
	t.Run("plumb-controller", testController)
	t.Run("the logs are quiet", func(t *testing.T) {
		for pod, log := range logsOf(t, backends) {
			for line := range strings.Lines(strings.TrimPrefix(log, logs[pod])) {
				if alarming.MatchString(line) || anError.MatchString(line) && !excused.MatchString(line) {
					t.Errorf("%s logged %s", pod, line)
				}
			}
		}
	})
}

var (
	alarming = regexp.MustCompile(`(?i)panic|handshake`)
	anError  = regexp.MustCompile(`^[EF]\d{4} | ERR `)
	// A converter that parses its fields refuses the made-up object. metrics-server complains that the
	// lab has no client CA, and of each request that its caller gives up, as the aggregator's check does.
	excused = regexp.MustCompile(`failed to convert|client-ca-file|Handler timeout|Timeout or abort|Post-timeout|context canceled|stream closed`)
)

// expectHealthy wants no doubt and no note, and the evidence for each backend.
func expectHealthy(t *testing.T, r *run, evidence finding.Evidence, references int) {
	t.Helper()
	report := r.report(t, 0)
	good := 0
	for _, result := range report.Results {
		if result.Verdict == finding.Healthy && result.Target != nil && result.Evidence == evidence {
			good++
		} else if result.Target != nil || result.Verdict != finding.Healthy {
			t.Errorf("%s %s is %s at %s, want Healthy at %s", result.Kind, result.Name, result.Verdict, result.Evidence, evidence)
		}
	}
	if good != references || len(report.Summary.Notes) > 0 {
		t.Errorf("want %d healthy references and no note, got\n%s", references, describe(report))
	}
}

// logsOf also fails on a container that has ended.
func logsOf(t *testing.T, backends []*backend) map[string]string {
	logs := map[string]string{}
	for _, b := range backends {
		for _, pod := range b.pods(t) {
			log, err := cluster.Log(t.Context(), &pod)
			must(t, err)
			logs[pod.Name] = log
			if status := pod.Status.ContainerStatuses[0]; !status.Ready || status.RestartCount > 0 {
				t.Errorf("pod %s has the status %+v\n%s", pod.Name, status, logs[pod.Name])
			}
		}
	}
	return logs
}

// resourceVersions has every stored object but the Leases, the Node and the kubelet's Events, which change by themselves.
func resourceVersions(t *testing.T) map[string]string {
	config := cluster.Config()
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	client, err := metadata.NewForConfig(config)
	must(t, err)
	lists, err := cluster.Client.Discovery().ServerPreferredResources()
	must(t, err)
	resources, err := discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "watch"}}, lists))
	must(t, err)
	delete(resources, schema.GroupVersionResource{Group: "coordination.k8s.io", Version: "v1", Resource: "leases"})
	delete(resources, schema.GroupVersionResource{Version: "v1", Resource: "nodes"})
	delete(resources, schema.GroupVersionResource{Group: "events.k8s.io", Version: "v1", Resource: "events"}) // the core group has the same
	versions := map[string]string{}
	for resource := range resources {
		var options metav1.ListOptions
		if resource.Resource == "events" {
			options.FieldSelector = "source!=kubelet"
		}
		list, err := client.Resource(resource).List(t.Context(), options)
		must(t, err)
		for _, object := range list.Items {
			versions[fmt.Sprint(resource.GroupResource(), " ", object.Namespace, "/", object.Name)] = object.ResourceVersion
		}
	}
	return versions
}
