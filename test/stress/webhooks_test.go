//go:build stress

package stress

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

var webhooks = flag.Int("webhooks", 500, "how many webhooks a cluster has")

// manyOn plans one configuration of webhooks on the app's Service, each with a path of its own.
func manyOn(app *lab.App, count int) *registrationv1.ValidatingWebhookConfiguration {
	configuration := app.ReferrerOf(lab.Validating).(*registrationv1.ValidatingWebhookConfiguration)
	configuration.Name += "-many"
	first := configuration.Webhooks[0]
	configuration.Webhooks = nil
	for i := range count {
		hook := first.DeepCopy()
		hook.Name, hook.ClientConfig.Service.Path = fmt.Sprintf("hook-%d.%s", i, app.Domain()), new(fmt.Sprint("/", i))
		configuration.Webhooks = append(configuration.Webhooks, *hook)
	}
	return configuration
}

func TestWebhooksOfOneConfigurationOnOneServiceAndOneRequest(t *testing.T) {
	app := newApp("shared", lab.Validating)
	var dropped atomic.Bool
	app.Replicas[0].Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if dropped.Load() && r.URL.Path == "/7" {
			http.NotFound(w, r)
			return
		}
		lab.Admit(nil).ServeHTTP(w, r)
	})
	app.Webhooks[0].TimeoutSeconds = new(int32(30))
	many := manyOn(app, *webhooks)
	app.Extra = append(app.Extra, many)
	install(t, app)
	must(t, lab.Eventually(t.Context(), app.Call))

	for _, command := range []string{"check", "wait"} {
		before := len(app.Replicas[0].Requests())
		faults{}.expect(t, plumb(t, cluster.Kubeconfig, command, "validatingwebhookconfiguration/"+many.Name).report(0))
		// A dry run for each webhook would call each of them.
		if calls := len(app.Replicas[0].Requests()) - before; calls > 50**webhooks {
			t.Errorf("%s made the backend answer %d calls", command, calls)
		}
	}
	dropped.Store(true)
	faults{many.Webhooks[7].Name: finding.PathNotFound}.expect(t, plumb(t, cluster.Kubeconfig, "check", "-A").report(1))
}

func TestWebhooksOnAServerThatClosesEachConnection(t *testing.T) {
	app := newApp("closing", lab.Validating)
	app.Replicas[0].Handler, app.Replicas[0].NoKeepAlive = lab.Admit(nil), true
	// With no dry run to overrule them, the probes decide.
	app.Webhooks[0].Rules[0].Operations = []registrationv1.OperationType{registrationv1.Delete}
	app.Extra = append(app.Extra, manyOn(app, 100))
	install(t, app)
	faults{}.expect(t, plumb(t, cluster.Kubeconfig, "check", "validatingwebhookconfigurations").report(0))
}

// Mutating webhooks are called one by one, so together they outlast the timeout that each of them keeps.
func TestMutatingWebhooksThatFailOpenOnOneServiceAndOneRequest(t *testing.T) {
	const timeout = 3 * time.Second
	app := newApp("serial", lab.Mutating)
	app.Webhooks[0].FailurePolicy, app.Webhooks[0].TimeoutSeconds = new(registrationv1.Ignore), new(int32(timeout/time.Second))
	serve := app.Handler()
	app.Replicas[0].Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(timeout / time.Duration(*webhooks))
		serve.ServeHTTP(w, r)
	})
	var copies []lab.Object
	for i := range *webhooks - 1 {
		configuration := app.Referrer()
		configuration.SetName(fmt.Sprint(app.Name, "-", i))
		copies = append(copies, configuration)
	}
	install(t, app)
	t.Cleanup(func() {
		configurations := cluster.Client.AdmissionregistrationV1().MutatingWebhookConfigurations()
		must(t, configurations.DeleteCollection(context.Background(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	})
	each(t, copies, func(configuration lab.Object, ctx context.Context) error { return cluster.Create(ctx, configuration) })
	must(t, lab.Eventually(t.Context(), app.Call))
	report := plumb(t, cluster.Kubeconfig, "check", "mutatingwebhookconfigurations").report(0)
	if (faults{}).expect(t, report); report.Summary.Healthy != *webhooks {
		t.Errorf("%d healthy webhooks", report.Summary.Healthy)
	}
}

func TestWebhooksEachWithItsOwnService(t *testing.T) {
	ctx, apps := t.Context(), make([]*lab.App, *webhooks)
	for i := range apps {
		apps[i] = newApp(fmt.Sprint("own-", i), lab.Validating)
	}
	apps[0].Service, apps[1].Replicas[0].Stopped = nil, true
	apps[2].Replicas[0].SetCertificate(apps[2].CA.Issue(lab.For(apps[2].Host()), lab.Valid(-2*lab.Day, -lab.Day)))
	broken := faults{
		apps[0].Domain(): finding.ServiceNotFound, apps[1].Domain(): finding.ConnectionRefused, apps[2].Domain(): finding.CertificateExpired,
	}
	var probed atomic.Pointer[func()]
	witness, serve := apps[3].Replicas[0], apps[3].Handler()
	witness.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if tell := probed.Load(); tell != nil && r.Method == http.MethodPost {
			(*tell)()
		}
		serve.ServeHTTP(w, r)
	})
	install(t, apps...)
	must(t, lab.Eventually(ctx, apps[len(apps)-1].Call))

	t.Run("check", func(t *testing.T) {
		report := plumb(t, cluster.Kubeconfig, "check", "validatingwebhookconfigurations").report(1)
		broken.expect(t, report)
		for _, result := range report.Results {
			if result.Verdict == finding.Healthy && result.Evidence != finding.EndToEnd {
				t.Fatalf("%s rests on %s; notes: %q", result.Name, result.Evidence, report.Summary.Notes)
			}
		}
	})

	t.Run("under priority and fairness", func(t *testing.T) {
		user := throttledUser(t)
		broken.expect(t, plumb(t, user.Kubeconfig, "check", "validatingwebhookconfigurations").report(1))
		metrics, err := cluster.Client.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
		if must(t, err); !strings.Contains(string(metrics), `apiserver_flowcontrol_rejected_requests_total{flow_schema="tiny"`) {
			t.Error("no request was throttled")
		}
	})

	t.Run("through a restart of the API server", func(t *testing.T) {
		late := apps[4]
		must(t, late.Replicas[0].SetReady(ctx, false))
		waiting := plumb(t, cluster.Kubeconfig, "wait", argumentFor(late), argumentFor(apps[5]))
		waiting.HoldsOn(t, string(finding.PodsNotReady))
		meanwhile := faults{late.Domain(): finding.PodsNotReady}
		maps.Copy(meanwhile, broken)
		watching := startController(t, cluster.Kubeconfig)
		watching.await(len(meanwhile), "plumb_reference_fault", "")
		watching.await(*webhooks-len(meanwhile), "plumb_references", `kind="ValidatingWebhookConfiguration",verdict="Healthy"`)

		midway := make(chan struct{})
		probed.Store(new(sync.OnceFunc(func() { close(midway) })))
		checking := plumb(t, cluster.Kubeconfig, "check", "validatingwebhookconfigurations")
		select {
		case <-midway:
		case <-checking.Ended:
			t.Fatal("the check made no probe")
		}
		must(t, cluster.RestartAPIServer(ctx))
		if checking.Finish().ExitCode == 2 {
			checking.expectUnable("API server")
		} else {
			meanwhile.expectOrDoubt(t, checking.report(1))
		}

		must(t, late.Replicas[0].SetReady(ctx, true))
		faults{}.expect(t, waiting.report(0))
		must(t, late.Call(ctx))
		watching.await(len(broken), "plumb_reference_fault", "")
		watching.expectAlarms(meanwhile)
	})
}

// throttledUser may do anything, a few requests at a time. The rest are rejected.
func throttledUser(t *testing.T) lab.User {
	t.Helper()
	all := []string{"*"}
	user, err := cluster.NewUser(t.Context(), "throttled", lab.Grant{Rules: []rbacv1.PolicyRule{{Verbs: all, APIGroups: all, Resources: all}}})
	must(t, err)
	tiny := metav1.ObjectMeta{Name: "tiny"}
	level := &flowcontrolv1.PriorityLevelConfiguration{ObjectMeta: tiny, Spec: flowcontrolv1.PriorityLevelConfigurationSpec{
		Type: flowcontrolv1.PriorityLevelEnablementLimited,
		Limited: &flowcontrolv1.LimitedPriorityLevelConfiguration{
			NominalConcurrencyShares: new(int32(1)), BorrowingLimitPercent: new(int32(0)),
			LimitResponse: flowcontrolv1.LimitResponse{Type: flowcontrolv1.LimitResponseTypeReject},
		},
	}}
	flow := &flowcontrolv1.FlowSchema{ObjectMeta: level.ObjectMeta, Spec: flowcontrolv1.FlowSchemaSpec{
		PriorityLevelConfiguration: flowcontrolv1.PriorityLevelConfigurationReference{Name: level.Name}, MatchingPrecedence: 100,
		Rules: []flowcontrolv1.PolicyRulesWithSubjects{{
			Subjects: []flowcontrolv1.Subject{
				{Kind: flowcontrolv1.SubjectKindGroup, Group: &flowcontrolv1.GroupSubject{Name: "system:serviceaccounts"}},
			},
			ResourceRules:    []flowcontrolv1.ResourcePolicyRule{{Verbs: all, APIGroups: all, Resources: all, ClusterScope: true, Namespaces: all}},
			NonResourceRules: []flowcontrolv1.NonResourcePolicyRule{{Verbs: all, NonResourceURLs: all}},
		}},
	}}
	must(t, cluster.Create(t.Context(), level, flow))
	t.Cleanup(func() { must(t, cluster.Delete(context.Background(), flow)) })
	must(t, lab.Eventually(t.Context(), func(ctx context.Context) error {
		if err := cluster.Get(ctx, flow); err != nil || len(flow.Status.Conditions) == 0 {
			return errors.Join(errors.New("the flow schema is not in force"), err)
		}
		return nil
	}))
	return user
}
