package e2e

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

func TestBadArguments(t *testing.T) {
	for arguments, words := range map[string]string{
		"chekc":                        "unknown command",
		"explain Nothing":              `unknown reason "Nothing"`,
		"check --nothing":              "unknown flag",
		"check deployment":             `unknown kind "deployment"`,
		"check ingress.apps":           "unknown kind",
		"check ingress/":               "not KIND/NAME",
		"check ingress/../secrets":     "not KIND/NAME",
		"check ingress/nothing":        "Ingress default/nothing not found",
		"check ingress/nothing -A":     "nothing",
		"check apiservice nothing":     "APIService nothing not found",
		"check -n nothing":             "Namespace nothing not found",
		"check -n Not_A_Name":          "not a namespace's name",
		"check -l a=(":                 "label selector",
		"check ingress/a -l a=b":       "not both",
		"check -o table":               "unknown output format",
		"check --probe=all":            "unknown probe level",
		"check --fail-on Healthy":      "--fail-on",
		"check --context nothing":      "nothing",
		"check --request-timeout soon": "timeout",
	} {
		t.Run(arguments, func(t *testing.T) { plumb(t, strings.Fields(arguments)...).ExpectUnable(t, words) })
	}
}

func TestNoUsableCluster(t *testing.T) {
	t.Run("no kubeconfig", func(t *testing.T) { plumbInLab(t, "check").ExpectUnable(t, "no kubeconfig") })

	t.Run("a kubeconfig that is missing or damaged", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "config")
		plumbInLab(t, "check", "--kubeconfig", path).ExpectUnable(t, path)
		must(t, os.WriteFile(path, []byte("clusters: [\n\x1b"), 0o600))
		plumbInLab(t, "check", "--kubeconfig", path).ExpectUnable(t, path)
	})

	t.Run("a bad token", func(t *testing.T) {
		user, err := cluster.UserWithToken("stranger", "expired")
		must(t, err)
		plumb(t, "check", "-A", "--kubeconfig", user.Kubeconfig).ExpectUnable(t, "rejected your credentials")
	})

	t.Run("silent and then closed", func(t *testing.T) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		server := "--server=https://" + listener.Addr().String()
		plumbInLab(t, "check", server, "--token=any", "--request-timeout=300ms").ExpectUnable(t, "no answer for 300ms")
		must(t, listener.Close())
		plumbInLab(t, "check", server, "--token=any").ExpectUnable(t, "cannot reach the API server")
	})

	for name, handler := range map[string]http.HandlerFunc{
		"a login page":  func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>Sign in</html>")) },
		"a JSON object": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) },
		"a 404":         http.NotFound,
		"a redirect":    http.RedirectHandler("/login", http.StatusFound).ServeHTTP,
	} {
		t.Run(name+" for an API server", func(t *testing.T) {
			server := httptest.NewServer(handler)
			defer server.Close()
			plumbInLab(t, "check", "-A", "--server", server.URL).ExpectUnable(t, server.Listener.Addr().String())
		})
	}
}

func TestListCutShort(t *testing.T) {
	site := cluster.NewApp("cut-short", lab.Ingress)
	installApps(t, site)
	// cutting sends the first half of the list of Services, so many times, and then does what end does.
	cutting := func(times int32, end func(*http.Request)) string {
		var cuts atomic.Int32
		return gateway(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
			if r.URL.Path != "/api/v1/services" || cuts.Add(1) > times {
				apiServer.ServeHTTP(w, r)
				return
			}
			whole := httptest.NewRecorder()
			apiServer.ServeHTTP(whole, r)
			maps.Copy(w.Header(), whole.Header())
			w.Header().Del("Content-Length")
			_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
			_ = http.NewResponseController(w).Flush()
			end(r)
		})
	}
	cleanly := func(*http.Request) {}

	report := plumbInLab(t, "check", "-A", "-o", "json", cutting(1, cleanly)).ExpectExit(t, 0).Report(t)
	expectResult(t, report, site, finding.Healthy, "", finding.Probe)
	plumbInLab(t, "check", "-A", cutting(100, cleanly)).ExpectUnable(t, "cut short")
	plumbInLab(t, "check", "-A", "--request-timeout=1s", cutting(100, func(r *http.Request) { <-r.Context().Done() })).ExpectUnable(t, "no answer for 1s")
}

func TestATroubledAPIServerRaisesNoFalseAlarm(t *testing.T) {
	hook, api := cluster.NewApp("far-hook", lab.Validating), cluster.NewApp("far-api", lab.APIService)
	hook.Webhooks[0].FailurePolicy, hook.Webhooks[0].TimeoutSeconds = new(registrationv1.Ignore), new(int32(2))
	installWorking(t, hook, api)
	isCall := func(r *http.Request) bool {
		return isProbe(r) || r.Method != http.MethodGet || strings.HasPrefix(r.URL.Path, "/apis/"+api.Domain())
	}

	t.Run("slower than the webhook's timeout", func(t *testing.T) {
		report := plumbInLab(t, "check", argumentFor(hook), "-o", "json", gateway(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
			if isCall(r) {
				time.Sleep(2600 * time.Millisecond)
			}
			apiServer.ServeHTTP(w, r)
		})).ExpectExit(t, 0).Report(t)
		if got := worstFor(t, report, hook); got.Verdict != finding.Healthy {
			t.Error(describe(got))
		}
	})

	t.Run("gone from behind its load balancer after the reads", func(t *testing.T) {
		var gone atomic.Bool
		got := plumbInLab(t, "check", argumentFor(api), gateway(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
			if isCall(r) || gone.Load() {
				gone.Store(true)
				http.Error(w, "no healthy upstream", http.StatusServiceUnavailable)
				return
			}
			apiServer.ServeHTTP(w, r)
		}))
		if got.ExitCode == 1 || !strings.Contains(got.Stdout+got.Stderr, "no healthy upstream") && got.ExitCode != 2 {
			t.Errorf("exit %d\n%s%s", got.ExitCode, got.Stdout, got.Stderr)
		}
	})
}

func TestInterruptNeverReportsSuccess(t *testing.T) {
	app := cluster.NewApp("interrupted", lab.Validating)
	app.Webhooks[0].TimeoutSeconds = new(int32(30))
	replica := app.Replicas[0]
	replica.Handler = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	installApps(t, app)

	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		before := len(replica.Requests())
		check := labtest.Start(t, cluster.Laptop(ctx, plumbBinary, "check", argumentFor(app)))
		must(t, lab.Eventually(ctx, func(context.Context) error {
			if !slices.ContainsFunc(replica.Requests()[before:], func(r lab.Request) bool { return bytes.Contains(r.Body, []byte("plumb-probe")) }) {
				return errors.New("no probe has arrived")
			}
			return nil
		}))
		must(t, check.Cmd.Process.Signal(signal))
		check.Finish().ExpectUnable(t, "interrupted")
	}
}
