package e2e

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

// Each test here keeps a part of the cluster from plumb, which must then say neither "fine" nor "broken" of it.

// failing is a gateway that answers some requests with an error of the API server's own.
func failing(t *testing.T, code int, message string, matches func(*http.Request) bool) string {
	return gateway(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if !matches(r) {
			apiServer.ServeHTTP(w, r)
			return
		}
		apiServerError(code, message)(w, r)
	})
}

func apiServerError(code int, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Audit-Id", "1")
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(metav1.Status{TypeMeta: metav1.TypeMeta{Kind: "Status", APIVersion: "v1"}, Status: metav1.StatusFailure, Code: int32(code), Message: message})
	}
}

// throttling is a gateway that turns some requests away for their rate.
func throttling(t *testing.T, matches func(*http.Request) bool) string {
	return gateway(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if matches(r) {
			w.Header().Set("Retry-After", "60")
			http.Error(w, "slow down", http.StatusTooManyRequests)
			return
		}
		apiServer.ServeHTTP(w, r)
	})
}

func pathHas(part string) func(*http.Request) bool {
	return func(r *http.Request) bool { return strings.Contains(r.URL.Path, part) }
}

func TestWaitPassesNothingThatItFailedToSee(t *testing.T) {
	site := withTLSSecret(cluster.NewApp("gap-site", lab.Ingress))
	hook, risky := cluster.NewApp("gap-hook", lab.Validating), cluster.NewApp("gap-risky", lab.Validating)
	risky.Annotations = map[string]string{finding.IgnoreAnnotation: string(finding.SelfLockOut)}
	risky.Webhooks[0].Rules[0].Resources = append(risky.Webhooks[0].Rules[0].Resources, "pods")
	open := cluster.NewApp("gap-open", lab.Validating)
	open.Webhooks[0].FailurePolicy = new(registrationv1.Ignore)
	installWorking(t, site, hook, risky, open)
	plumb(t, "check", argumentFor(risky), "--probe=none").ExpectSaid(t, string(finding.SelfLockOut))

	const stalled = "etcdserver: request timed out"
	for name, c := range map[string]struct {
		app    *lab.App
		server string
		exit   int
		says   string
	}{
		"a Secret":           {site, failing(t, 500, stalled, pathHas("/secrets")), 2, stalled},
		"pods":               {hook, failing(t, 500, stalled, func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/pods") }), 2, stalled},
		"a look-up":          {open, failing(t, 500, stalled, func(r *http.Request) bool { return r.URL.Path == "/api/v1/namespaces" && r.FormValue("limit") == "20" }), 1, "look-up"},
		"throttled probes":   {hook, throttling(t, isProbe), 1, "throttled"},
		"a throttled tunnel": {open, throttling(t, pathHas("/portforward")), 1, "throttled"},
		"behind an ignored risk": {risky, failing(t, 500, stalled, func(r *http.Request) bool {
			return isProbe(r) || r.Method != http.MethodGet
		}), 1, "cannot test it now"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plumbInLab(t, waitArguments(c.app, "--timeout=0", c.server)...).ExpectExit(t, c.exit).ExpectSaid(t, c.says)
		})
	}
}

func TestUnreadDiscoveryIsNotFresh(t *testing.T) {
	api := cluster.NewApp("gap-discovery", lab.APIService)
	installWorking(t, api)
	server := failing(t, 400, "no such document", func(r *http.Request) bool { return r.URL.Path == "/apis" })
	report := plumbInLab(t, "check", argumentFor(api), "-o", "json", server).Report(t)
	expectResult(t, report, api, finding.Healthy, "", finding.Probe)
	expectNote(t, report, "aggregated discovery")
}

func TestAnUnreadPodIsNotHealthy(t *testing.T) {
	site := cluster.NewApp("gap-pod", lab.Ingress)
	installWorking(t, site)
	// The slice stays as it is, whatever becomes of the pod.
	must(t, cluster.Patch(t.Context(), site.Service, json.RawMessage(`{"spec":{"selector":null}}`)))
	blind := "--kubeconfig=" + userWith(t, "", without(shippedRules(t, "probe-none"), "pods")).Kubeconfig
	expectResult(t, plumb(t, "check", "-n", site.Name, "-o", "json", blind).Report(t), site, finding.Unverified, finding.Forbidden, finding.Objects)
}

func TestTheAPIServersPassingErrorIsNotTheBackends(t *testing.T) {
	api := cluster.NewApp("gap-blamed", lab.APIService)
	unlucky := api.AddReplica().Pod.Name
	installWorking(t, api)
	var proxied atomic.Int32
	for message, matches := range map[string]func(*http.Request) bool{
		`Internal error occurred: failed calling webhook "other.example.com": failed to call webhook: EOF`: isProbe,
		"etcdserver: leader changed": func(r *http.Request) bool {
			return pathHas("/portforward")(r) || isProbe(r) && proxied.Add(1) == 1
		},
	} {
		server := failing(t, 500, message, func(r *http.Request) bool { return pathHas(unlucky)(r) && matches(r) })
		expectResult(t, plumbInLab(t, "check", argumentFor(api), "-o", "json", server).Report(t), api, finding.Healthy, "", finding.EndToEnd)
	}
}

func TestAnAPIServerThatIsStartingKnowsNoService(t *testing.T) {
	app := cluster.NewApp("gap-restart", lab.Validating)
	installWorking(t, app)
	var died atomic.Bool
	unsynced := apiServerError(500, `Internal error occurred: failed calling webhook "`+app.Domain()+`": failed to call webhook: Post "https://`+
		app.Host()+`:443/validate?timeout=10s": service "`+app.Name+`" not found`)
	report := plumbInLab(t, "check", argumentFor(app), "-o", "json", gateway(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		switch {
		case !died.Swap(true):
			panic(http.ErrAbortHandler)
		case r.URL.Path == "/readyz" || r.URL.Query().Has("dryRun"):
			unsynced(w, r)
		default:
			apiServer.ServeHTTP(w, r)
		}
	})).Report(t)
	expectResult(t, report, app, finding.Healthy, "", finding.Probe)
	expectNote(t, report, "not ready")
}

func TestAPodThatIsReplacedDuringACheck(t *testing.T) {
	app := cluster.NewApp("gap-replaced", lab.Validating)
	old := app.Replicas[0]
	old.Stopped = true
	installApps(t, app)
	confirmFailing(t, app, "connection refused")
	replace := sync.OnceFunc(func() {
		app.Replicas = nil
		next := app.AddReplica()
		next.Pod.Name += "-next"
		for _, step := range []func(context.Context) error{next.Create, old.Delete, app.AwaitEndpoints} {
			if err := step(t.Context()); err != nil {
				t.Error(err)
			}
		}
		if err := lab.Eventually(t.Context(), app.Call); err != nil {
			t.Error(err)
		}
	})
	var called atomic.Bool
	report := plumbInLab(t, "check", argumentFor(app), "-o", "json", gateway(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if r.URL.Query().Has("dryRun") {
			called.Store(true)
		} else if called.Load() && pathHas("/endpointslices")(r) {
			replace()
		}
		apiServer.ServeHTTP(w, r)
	})).Report(t)
	expectResult(t, report, app, finding.Healthy, "", finding.EndToEnd)
}

func TestAnotherWebhooksDelayCutsNoDryRunShort(t *testing.T) {
	app, slow := cluster.NewApp("gap-prompt", lab.Validating), cluster.NewApp("gap-slow", lab.Validating)
	app.Webhooks[0].TimeoutSeconds = new(int32(2))
	slow.Webhooks[0].TimeoutSeconds, slow.Webhooks[0].FailurePolicy = new(int32(6)), new(registrationv1.Ignore)
	slow.Webhooks[0].NamespaceSelector = app.Webhooks[0].NamespaceSelector
	slow.Sample.SetNamespace(app.Name)
	var hangs atomic.Bool
	slow.Replicas[0].Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if slow.Handler().ServeHTTP(w, r); hangs.Load() {
			<-r.Context().Done()
		}
	})
	installWorking(t, app, slow)
	hangs.Store(true)
	report := plumb(t, waitArguments(app, "--timeout=0", "-o", "json")...).ExpectExit(t, 0).Report(t)
	expectResult(t, report, app, finding.Healthy, "", finding.EndToEnd)
}
