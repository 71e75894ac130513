package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

// hopStates is "Service=passed port=failed".
func hopStates(hops []finding.Hop) string {
	var states []string
	for _, hop := range hops {
		states = append(states, hop.Name+"="+string(hop.State))
	}
	return strings.Join(states, " ")
}

func warningAbout(app *lab.App, kind, name, reason, message string, age time.Duration) *corev1.Event {
	return &corev1.Event{
		ObjectMeta:     app.Meta(name + "." + strings.ToLower(reason)),
		InvolvedObject: corev1.ObjectReference{Kind: kind, Namespace: app.Name, Name: name},
		Type:           corev1.EventTypeWarning, Reason: reason, Message: message, Count: 4, LastTimestamp: metav1.NewTime(time.Now().Add(-age)),
	}
}

func TestWhyReadsRealErrors(t *testing.T) {
	hook, api, converter := cluster.NewApp("why-hook", lab.Validating), cluster.NewApp("why-api", lab.APIService), cluster.NewApp("why-converter", lab.Conversion)
	// A working webhook of the same name must not be taken for the one that failed.
	namesake := cluster.NewApp("why-namesake", lab.Mutating)
	namesake.Webhooks[0].Name = hook.Domain()
	for _, app := range []*lab.App{hook, api, converter} {
		app.Replicas[0].Stopped = true
	}
	installApps(t, hook, api, converter, namesake)
	confirmWorking(t, namesake)
	for _, app := range []*lab.App{hook, api, converter} {
		confirmFailing(t, app, "refused")
	}
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, "chart/templates"), 0o755))
	must(t, os.WriteFile(filepath.Join(dir, "chart/Chart.yaml"), []byte("apiVersion: v2\nname: chart\nversion: 0.1.0\n"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "chart/templates/map.yaml"), []byte("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: sample}\n"), 0o600))

	for command, app := range map[string]*lab.App{
		"kubectl -n why-hook create configmap sample":                                    hook,
		"helm install sample ./chart -n why-hook":                                        hook,
		"kubectl -n why-converter get widgets.v1beta1." + converter.Domain() + " sample": converter,
		"kubectl get --raw /apis/why-api.example.com/v1":                                 api,
	} {
		t.Run(command, func(t *testing.T) {
			inShell(t, dir, "! "+command+" 2>error && cat error").ExpectExit(t, 0).ExpectPrinted(t)
			report := inShell(t, dir, "cat error | plumb why -o json").ExpectExit(t, 1).Report(t)
			// Before aggregated discovery, Helm also prints the error of each API that is down.
			if app != api && !cluster.Since(30) {
				report.Results = slices.DeleteFunc(report.Results, func(r finding.Result) bool { return r.Name == api.APIService.Name })
			}
			if got := worstFor(t, report, app); len(report.Results) != 1 || got.Reason != finding.ConnectionRefused {
				t.Errorf("want only the refusal of %s, got %+v", app.Name, report.Results)
			}
		})
	}
	t.Run("discovery", func(t *testing.T) {
		var failure error
		must(t, lab.Eventually(t.Context(), func(context.Context) error {
			if _, failure = cluster.Client.Discovery().ServerPreferredResources(); failure == nil {
				return errors.New("discovery does not fail")
			}
			return nil
		}))
		plumb(t, "why", failure.Error()).ExpectExit(t, 1).ExpectPrinted(t, "about the aggregated API why-api.example.com/v1", "ConnectionRefused")
	})
	t.Run("pasted", func(t *testing.T) {
		message := hook.Call(t.Context()).Error()
		plumb(t, "why", message).ExpectExit(t, 1).ExpectPrinted(t,
			"ValidatingWebhookConfiguration why-hook", "✓ Service", "✓ port", "✓ endpoints", "✗ connection", "- TLS", "✗ real call", "fix")
		plumb(t, append([]string{"why"}, strings.Fields(strings.ReplaceAll(message, `"`, ""))...)...).ExpectExit(t, 1)
	})
	t.Run("what cannot be explained", func(t *testing.T) {
		plumb(t, "why", `failed calling webhook "other.example.com"`).ExpectUnable(t, "webhook other.example.com not found")
		plumb(t, "why", "the disk is full").ExpectUnable(t, "speaks of no webhook")
		plumb(t, "why").ExpectUnable(t, "2>&1")
		plumb(t, "why", "ingress/absent").ExpectUnable(t, "not found")
		plumb(t, "why", "ingress").ExpectUnable(t, "ingress/NAME")
		plumb(t, "why", "gadget/x").ExpectUnable(t, "unknown kind")
		plumb(t, "why", "svc/absent").ExpectUnable(t, "nothing names it")
		plumb(t, "why", "ns/absent").ExpectUnable(t, "not found")
	})
}

func TestWhyShowsEachReplica(t *testing.T) {
	app := cluster.NewApp("why-replicas", lab.Validating)
	stale, starting := app.AddReplica(), app.AddReplica()
	stale.SetCertificate(lab.NewCA("stale").Issue(lab.For(app.Host())))
	lab.MarkReady(starting.Pod, false)
	site := cluster.NewApp("why-site", lab.Ingress)
	app.Extra = append(app.Extra, app.ReferrerOf(lab.Mutating),
		warningAbout(app, "Pod", stale.Pod.Name, "FailedMount", "secret not found \x1b[2J", time.Minute),
		warningAbout(app, "Pod", stale.Pod.Name, "Yesterday", "long over", 20*time.Hour),
		warningAbout(app, "Pod", "stranger", "Elsewhere", "another pod's", time.Minute))
	installApps(t, app, withTLSSecret(site))
	must(t, cluster.AwaitProxy(t.Context()))

	got := worstFor(t, plumb(t, "why", argumentFor(app), "-o", "json").ExpectExit(t, 1).Report(t), app)
	want := map[string]string{
		app.Replicas[0].Pod.Name: "passed: connection=passed TLS=passed answer=passed",
		stale.Pod.Name:           "failed: connection=passed TLS=failed answer=skipped",
		starting.Pod.Name:        "skipped: ",
	}
	for _, replica := range got.Trace.Replicas {
		if states := string(replica.State) + ": " + hopStates(replica.Hops); states != want[replica.Pod] {
			t.Errorf("%s is %q, want %q", replica.Pod, states, want[replica.Pod])
		}
	}
	// A busy API server warns of a new Service's cluster IP for no reason.
	events := slices.DeleteFunc(got.Trace.Events, func(e finding.Event) bool { return e.Reason == "ClusterIPNotAllocated" })
	if len(got.Trace.Replicas) != len(want) || len(events) != 1 {
		t.Errorf("want three replicas and one event, got %+v", got.Trace)
	}
	plumb(t, "why", "service/"+app.Name, "-n", app.Name).ExpectExit(t, 1).
		ExpectPrinted(t, "named by 2 references", "MutatingWebhookConfiguration why-replicas", "ValidatingWebhookConfiguration why-replicas", `FailedMount, 4 times`).
		ExpectNotPrinted(t, "\x1b", "why-site")

	t.Run("nothing around a healthy object is read", func(t *testing.T) {
		var requests []string
		var mu sync.Mutex
		server := gateway(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
			mu.Lock()
			requests = append(requests, r.URL.Path)
			mu.Unlock()
			apiServer.ServeHTTP(w, r)
		})
		got := worstFor(t, plumbInLab(t, "why", "ing/why-site", "-n", "why-site", server, "-o", "json").ExpectExit(t, 0).Report(t), site)
		if states := hopStates(got.Trace.Hops); states != "address=passed Secret=passed Service=passed port=passed endpoints=passed" {
			t.Error(states)
		}
		mu.Lock()
		defer mu.Unlock()
		for _, request := range requests {
			if slices.Contains([]string{"pods", "events", "deployments", "replicasets", "jobs", "secrets"}, path.Base(request)) {
				t.Errorf("it lists %s", request)
			}
		}
	})
	t.Run("check records hops for its page alone", func(t *testing.T) {
		_, page, _ := strings.Cut(plumb(t, "check", "-n", app.Name, "-o", "html").ExpectExit(t, 1).Stdout, `type="application/json">`)
		page, _, _ = strings.Cut(page, "</script>")
		if trace := worstFor(t, run{Stdout: page}.Report(t), app).Trace; trace == nil || len(trace.Replicas) != 3 {
			t.Errorf("the page has the trace %+v", trace)
		}
		plumb(t, "check", "-n", app.Name, "-o", "json").ExpectNotPrinted(t, `"trace"`)
	})
	t.Run("with the shipped roles", func(t *testing.T) {
		user := userWith(t, "", shippedRules(t, "probe-call"))
		expectNote(t, plumb(t, "why", argumentFor(app), "-o", "json", "--kubeconfig", user.Kubeconfig).ExpectExit(t, 1).Report(t), "Not allowed to list jobs")
		user = userWith(t, "", shippedRules(t, "probe-call", "why"))
		plumb(t, "why", argumentFor(app), "--kubeconfig", user.Kubeconfig).ExpectExit(t, 1).ExpectPrinted(t, "FailedMount").ExpectNotPrinted(t, "Not allowed to list")
	})
}

func TestWhyListsWorkloadsOnce(t *testing.T) {
	app := onPodCreation("why-once", deployed)
	app.Replicas = nil
	installApps(t, app)
	var lists atomic.Int32
	server := gateway(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if slices.Contains([]string{"deployments", "statefulsets", "daemonsets"}, path.Base(r.URL.Path)) {
			lists.Add(1)
		}
		apiServer.ServeHTTP(w, r)
	})
	plumbInLab(t, "why", argumentFor(app), server).ExpectExit(t, 1).ExpectPrinted(t, "the webhook must approve each new one")
	if lists.Load() != 3 {
		t.Errorf("%d lists of three kinds", lists.Load())
	}
}

func TestWhyNamesPoliciesAndBlockedWorkloads(t *testing.T) {
	app := cluster.NewApp("why-policy", lab.Validating)
	app.Replicas[0].Firewalled = true
	app.Webhooks[0].TimeoutSeconds = new(int32(1))
	app.Webhooks[0].Rules[0].Resources = []string{"configmaps", "pods"}
	app.Webhooks[0].ObjectSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "spared", Operator: metav1.LabelSelectorOpDoesNotExist}}}
	policy := func(name string, selector map[string]string, rules ...networkingv1.NetworkPolicyIngressRule) *networkingv1.NetworkPolicy {
		return &networkingv1.NetworkPolicy{ObjectMeta: app.Meta(name), Spec: networkingv1.NetworkPolicySpec{PodSelector: metav1.LabelSelector{MatchLabels: selector}, Ingress: rules}}
	}
	app.Extra = append(app.Extra, policy("default-deny", nil), policy("of-others", map[string]string{"app": "other"}))
	installApps(t, app)
	confirmFailing(t, app, "failed calling webhook")
	refusal := "Error creating: " + app.Call(t.Context()).Error()

	// The lab runs no workload controllers, so the test writes what they would, with the API server's real error.
	workload := func(name string, has int32, label string) {
		deployment := deploymentOf(app, 2)
		deployment.Name, deployment.Spec.Template.Labels = name, map[string]string{"app": app.Name, label: "yes"}
		must(t, app.Create(t.Context(), deployment))
		must(t, setStatus(t.Context(), deployment, appsv1.DeploymentStatus{Replicas: has}))
	}
	workload("short", 1, "plain")
	workload("recovered", 2, "plain")
	workload("exempt", 0, "spared")
	workload("refused", 0, "spared")
	must(t, app.Create(t.Context(),
		warningAbout(app, "Deployment", "recovered", "FailedCreate", refusal, time.Minute),
		warningAbout(app, "Deployment", "refused", "FailedCreate", refusal, time.Minute),
		warningAbout(app, "Deployment", "deleted", "FailedCreate", refusal, time.Minute)))

	plumb(t, "why", refusal).ExpectExit(t, 1).
		ExpectPrinted(t, "UnreachableFromAPIServer", "NetworkPolicy why-policy/default-deny", "deployment/short in namespace why-policy: it lacks 1 pod", "deployment/refused").
		ExpectNotPrinted(t, "of-others", "deployment/recovered", "deployment/exempt", "deployment/deleted")

	open := policy("open", nil, networkingv1.NetworkPolicyIngressRule{Ports: []networkingv1.NetworkPolicyPort{{Port: new(intstr.FromInt32(app.Replicas[0].Port))}}})
	must(t, app.Create(t.Context(), open))
	plumb(t, "why", refusal, "--probe=connect").ExpectExit(t, 1).ExpectNotPrinted(t, "NetworkPolicy why-policy")
}

func TestWhyNamespace(t *testing.T) {
	ctx := t.Context()
	dead := func(name string, operation registrationv1.OperationType, namespace string) *lab.App {
		app := withoutBackend(cluster.NewApp(name, lab.Validating))
		app.Webhooks[0].Rules[0].Operations[0] = operation
		app.Webhooks[0].NamespaceSelector.MatchLabels[corev1.LabelMetadataName] = namespace
		return app
	}
	contents := map[string]*corev1.ConfigMap{}
	for name, finalizers := range map[string][]string{"why-undeleted": nil, "why-unfinalized": {"example.com/hold"}, "why-held": {"example.com/hold"}} {
		contents[name] = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "sample", Finalizers: finalizers}}
		must(t, cluster.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, contents[name]))
	}
	t.Cleanup(func() {
		for _, content := range contents {
			// The namespace may be gone by now.
			_ = cluster.Patch(context.Background(), content, map[string]map[string][]string{"metadata": {"finalizers": nil}})
		}
	})
	onDelete, onUpdate := dead("why-on-delete", registrationv1.Delete, "why-undeleted"), dead("why-on-update", registrationv1.Update, "why-unfinalized")
	onDelete.Sample, onUpdate.Sample = contents["why-undeleted"], contents["why-unfinalized"]
	api := withoutBackend(cluster.NewApp("why-gone-api", lab.APIService))
	installApps(t, api, onDelete, onUpdate, dead("why-bystander", registrationv1.Create, "why-held"))
	confirmFailing(t, onDelete, "failed calling webhook")
	confirmFailing(t, onUpdate, "failed calling webhook")
	plumb(t, "why", "ns/why-held").ExpectExit(t, 0).ExpectPrinted(t, "is not Terminating")

	namespaces := cluster.Client.CoreV1().Namespaces()
	for name := range contents {
		must(t, namespaces.Delete(ctx, name, metav1.DeleteOptions{}))
	}
	for name := range contents {
		must(t, lab.Eventually(ctx, func(ctx context.Context) error {
			namespace, err := namespaces.Get(ctx, name, metav1.GetOptions{})
			if err != nil || !slices.ContainsFunc(namespace.Status.Conditions, func(c corev1.NamespaceCondition) bool { return strings.Contains(c.Message, api.Domain()) }) {
				return errors.Join(fmt.Errorf("the controller has not failed to empty %s", name), err)
			}
			return nil
		}))
	}
	plumb(t, "why", "ns/why-held").ExpectExit(t, 1).ExpectPrinted(t, "kept Terminating by APIService v1.why-gone-api.example.com", "namespace/why-undeleted: it stays Terminating")
	must(t, api.Remove(ctx))
	for name, app := range map[string]*lab.App{"why-undeleted": onDelete, "why-unfinalized": onUpdate} {
		if got := referringNames(plumb(t, "why", "namespace/"+name, "-o", "json").ExpectExit(t, 1).Report(t)); !slices.Equal(got, []string{app.Name}) {
			t.Errorf("%s is said to be held by %q", name, got)
		}
	}
	plumb(t, "why", argumentFor(onDelete)).ExpectExit(t, 1).ExpectPrinted(t, "namespace/why-undeleted: it stays Terminating")
	plumb(t, "why", "namespace", "why-held").ExpectExit(t, 0).ExpectPrinted(t, "no dead APIService or webhook keeps it so", "example.com/hold")
}
