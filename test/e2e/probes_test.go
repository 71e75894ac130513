package e2e

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

func isProbe(r *http.Request) bool {
	return strings.Contains(r.URL.Path, "/proxy/") || strings.HasSuffix(r.URL.Path, "/portforward")
}

func expectNoCredential(t *testing.T, apps ...*lab.App) {
	t.Helper()
	for _, app := range apps {
		for _, request := range app.Replicas[0].Requests() {
			seen := fmt.Sprint(request.Header, string(request.Body))
			if strings.Contains(seen, cluster.Config().BearerToken) || strings.Contains(seen, "Authorization:") {
				t.Errorf("%s got a credential with %s %s", app.Name, request.Method, request.Path)
			}
		}
	}
}

func TestProbesOfWorkingBackends(t *testing.T) {
	apps := oneOfEachKind("probed")[:4]
	hook := apps[0]
	for range 7 {
		hook.AddReplica()
	}
	failsOpen := apps[1]
	failsOpen.Webhooks[0].FailurePolicy = new(registrationv1.Ignore)
	installWorking(t, apps...)

	for level, want := range map[string]struct {
		evidence finding.Evidence
		sent     []string
	}{
		"none":    {finding.Objects, nil},
		"connect": {finding.Probe, []string{"GET /plumb-probe"}},
		"call":    {finding.EndToEnd, []string{"GET /plumb-probe", "POST /validate"}},
	} {
		t.Run("level "+level, func(t *testing.T) {
			last := hook.Replicas[7]
			before := len(last.Requests())
			report := plumb(t, "check", argumentFor(hook), "--probe="+level, "-o", "json").ExpectExit(t, 0).Report(t)
			expectResult(t, report, hook, finding.Healthy, "", want.evidence)
			var sent []string
			for _, request := range last.Requests()[before:] {
				sent = append(sent, request.Method+" "+request.Path)
			}
			slices.Sort(sent)
			if sent = slices.Compact(sent); !slices.Equal(sent, want.sent) {
				t.Errorf("the replica got %q, want %q", sent, want.sent)
			}
		})
	}

	t.Run("leave no trace", func(t *testing.T) {
		// An old aggregator's own first check breaks handshakes off.
		earlier := map[*lab.Replica]int{apps[2].Replicas[0]: len(apps[2].Replicas[0].HandshakeErrors())}
		for range 3 {
			plumb(t, "check", "-A").ExpectExit(t, 0)
		}
		expectNoCredential(t, apps...)
		for _, app := range apps {
			for _, replica := range app.Replicas {
				if logged := replica.HandshakeErrors()[earlier[replica]:]; len(logged) > 0 {
					t.Errorf("%s logged %q", replica.Pod.Name, logged)
				}
			}
		}
		for _, request := range hook.Replicas[0].Requests() {
			var review admissionv1.AdmissionReview
			if request.Method == http.MethodPost && (json.Unmarshal(request.Body, &review) != nil || review.Request.DryRun == nil || !*review.Request.DryRun) {
				t.Errorf("not a dry run: %s", request.Body)
			}
		}
		stored, err := cluster.Client.CoreV1().ConfigMaps("").List(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=plumb-probe"})
		if err != nil || len(stored.Items) > 0 {
			t.Errorf("stored: %v, error: %v", stored, err)
		}
	})

	t.Run("every write is a dry run", func(t *testing.T) {
		var dryRuns atomic.Int32
		plumbInLab(t, "check", "-A", gateway(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
			if r.URL.Query().Get("dryRun") == metav1.DryRunAll {
				dryRuns.Add(1)
			} else if r.Method != http.MethodGet && !isProbe(r) {
				t.Errorf("%s %s", r.Method, r.URL)
			}
			apiServer.ServeHTTP(w, r)
		})).ExpectExit(t, 0)
		if dryRuns.Load() == 0 {
			t.Error("plumb made no dry run")
		}
	})

	t.Run("port-forward falls back to WebSocket", func(t *testing.T) {
		noSPDY := gateway(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
			if strings.HasPrefix(r.Header.Get("Upgrade"), "SPDY") {
				r.Header.Del("Upgrade")
			}
			apiServer.ServeHTTP(w, r)
		})
		// The evidence is probe only if the certificate was seen. Older API servers forward ports over SPDY alone.
		evidence := map[bool]finding.Evidence{true: finding.Probe, false: finding.Objects}[cluster.Since(31)]
		expectResult(t, plumbInLab(t, "check", argumentFor(hook), "--probe=connect", "-o", "json", noSPDY).Report(t), hook, finding.Healthy, "", evidence)
	})

	for _, code := range []int{http.StatusForbidden, http.StatusNotFound, http.StatusBadGateway} {
		t.Run(fmt.Sprintf("a gateway's %d is not the backend's", code), func(t *testing.T) {
			blocking := gateway(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
				if isProbe(r) {
					http.Error(w, "blocked by the gateway", code)
					return
				}
				apiServer.ServeHTTP(w, r)
			})
			report := plumbInLab(t, "check", argumentFor(failsOpen), "-o", "json", blocking).Report(t)
			expectResult(t, report, failsOpen, finding.Healthy, "", finding.Objects)
			expectNote(t, report, "plumb's side")
		})
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		// The API server follows a webhook's redirect by itself, and an old aggregator that of its own discovery check.
		if !strings.HasPrefix(r.UserAgent(), "kube-apiserver") && r.Header.Get("X-Remote-User") == "" {
			t.Errorf("%s followed the redirect", r.UserAgent())
		}
	}))
	defer elsewhere.Close()
	apps := []*lab.App{cluster.NewApp("redirecting-hook", lab.Validating), cluster.NewApp("redirecting-api", lab.APIService)}
	for _, app := range apps {
		app.Replicas[0].Handler = http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect)
	}
	installApps(t, apps...)
	confirmFailing(t, apps[0], "0-length response")
	confirmFailing(t, apps[1], map[bool]string{true: "307", false: "attempted to redirect"}[cluster.Since(30)])

	report := plumbInLab(t, "check", "-o", "json", "--kubeconfig", cluster.Kubeconfig).ExpectExit(t, 1).Report(t)
	for i, reason := range []finding.Reason{finding.BadResponse, finding.DiscoveryFailed} {
		if got := worstFor(t, report, apps[i]); got.Verdict != finding.Broken || got.Reason != reason {
			t.Errorf("want Broken %s, got %s", reason, describe(got))
		}
	}
	expectNoCredential(t, apps...)
}

func TestDialExternal(t *testing.T) {
	// It fails open, so only a connection from here can show anything.
	app := cluster.NewApp("outside", lab.Validating)
	app.Webhooks[0].FailurePolicy = new(registrationv1.Ignore)
	server := app.Replicas[0]
	app.Service, server.Pod = nil, nil
	server.SetCertificate(app.CA.Issue(lab.For(server.IP)))
	app.Ref.URL = fmt.Sprintf("https://%s:%d%s", server.IP, server.Port, app.Ref.Path)
	installWorking(t, app)
	check := func(flags ...string) *finding.Report {
		return plumbInLab(t, append([]string{"check", argumentFor(app), "-o", "json", "--kubeconfig", cluster.Kubeconfig}, flags...)...).Report(t)
	}

	expectResult(t, check(), app, finding.Unverified, "", finding.Objects)
	if got := expectResult(t, check("--dial-external", "--probe=none"), app, finding.Unverified, "", finding.Objects); strings.Contains(got.Message, "cannot be reached") {
		t.Errorf("plumb did not try, and says: %s", got.Message)
	}
	for _, request := range server.Requests() {
		if agent := request.Header.Get("User-Agent"); !strings.HasPrefix(agent, "kube-apiserver") {
			t.Errorf("%s dialled the host unasked", agent)
		}
	}
	expectResult(t, check("--dial-external"), app, finding.Healthy, "", finding.Probe)
	expectNoCredential(t, app)

	fromLaptop := plumb(t, "check", argumentFor(app), "-o", "json", "--dial-external").ExpectExit(t, 0).Report(t)
	expectResult(t, fromLaptop, app, finding.Unverified, "", finding.Objects)

	server.SetCertificate(lab.NewCA("other").Issue(lab.For(server.IP)))
	expectResult(t, check("--dial-external"), app, finding.Broken, finding.CertificateUntrusted, finding.Probe)
}

func TestASlowAnswerCutsNoHandshakeShort(t *testing.T) {
	app := cluster.NewApp("slow", lab.Validating)
	replica := app.Replicas[0]
	// The answer through pods/proxy comes in the middle of plumb's second handshake, if it makes one.
	var handshakes atomic.Int32
	midway := make(chan struct{})
	var resumed sync.WaitGroup
	replica.TLS.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		if hello.ServerName != "" && handshakes.Add(1) == 2 {
			resumed.Go(func() { time.Sleep(600 * time.Millisecond) })
			close(midway)
			time.Sleep(300 * time.Millisecond)
		}
		return replica.Certificate(), nil
	}
	replica.Handler = http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		select {
		case <-midway:
		case <-time.After(2 * time.Second):
		}
	})
	installApps(t, app)
	expectResult(t, plumb(t, "check", argumentFor(app), "--probe=connect", "-o", "json").Report(t), app, finding.Healthy, "", finding.Probe)
	resumed.Wait()
	if logged := replica.HandshakeErrors(); len(logged) > 0 {
		t.Errorf("the backend logged %q", logged)
	}
}

func TestAGatewayThatHangsCannotHangPlumb(t *testing.T) {
	app := cluster.NewApp("held", lab.Validating)
	installApps(t, app)
	holding := gateway(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		switch upgrade := r.Header.Get("Upgrade"); {
		case upgrade == "":
			apiServer.ServeHTTP(w, r)
		case strings.HasPrefix(upgrade, "SPDY"):
			w.WriteHeader(http.StatusBadRequest)
		default:
			<-r.Context().Done()
		}
	})
	report := plumbInLab(t, "check", argumentFor(app), "--probe=connect", "-o", "json", holding).ExpectExit(t, 0).Report(t)
	expectResult(t, report, app, finding.Healthy, "", finding.Objects)
	expectNote(t, report, "each replica's certificate")
}
