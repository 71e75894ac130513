package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

// installApps installs apps side by side, until the test ends.
func installApps(t *testing.T, apps ...*lab.App) {
	t.Helper()
	var group errgroup.Group
	for _, app := range apps {
		removeAfter(t, app)
		group.Go(func() error { return app.Install(t.Context()) })
	}
	must(t, group.Wait())
}

// confirmWorking returns when a real request to each app has passed.
func confirmWorking(t *testing.T, apps ...*lab.App) {
	t.Helper()
	for _, app := range apps {
		must(t, lab.Eventually(t.Context(), app.Call))
	}
}

// confirmFailing returns when a real request to the app fails with the words.
func confirmFailing(t *testing.T, app *lab.App, words string) {
	t.Helper()
	must(t, lab.Eventually(t.Context(), func(ctx context.Context) error {
		if err := app.Call(ctx); err == nil || !strings.Contains(err.Error(), words) {
			return errors.Join(fmt.Errorf("the call does not fail with %q", words), err)
		}
		return nil
	}))
}

func installWorking(t *testing.T, apps ...*lab.App) {
	t.Helper()
	installApps(t, apps...)
	confirmWorking(t, apps...)
}

// oneOfEachKind plans a working app of every referring kind. The Ingress is last, and has a TLS Secret.
func oneOfEachKind(prefix string) []*lab.App {
	return []*lab.App{
		cluster.NewApp(prefix+"-validating", lab.Validating),
		cluster.NewApp(prefix+"-mutating", lab.Mutating),
		cluster.NewApp(prefix+"-api", lab.APIService),
		cluster.NewApp(prefix+"-converter", lab.Conversion),
		withTLSSecret(cluster.NewApp(prefix+"-site", lab.Ingress)),
	}
}

func withTLSSecret(app *lab.App, options ...lab.CertOption) *lab.App {
	certificate := app.CA.Issue(append(options, lab.For(app.Domain()))...)
	app.Ingress.Spec.TLS = []networkingv1.IngressTLS{{Hosts: []string{app.Domain()}, SecretName: "tls"}}
	app.Extra = append(app.Extra, &corev1.Secret{ObjectMeta: app.Meta("tls"), Type: corev1.SecretTypeTLS, Data: map[string][]byte{
		corev1.TLSCertKey: lab.CertificatePEM(certificate), corev1.TLSPrivateKeyKey: lab.KeyPEM(certificate),
	}})
	return app
}

func withoutBackend(app *lab.App) *lab.App {
	app.Service, app.Replicas = nil, nil
	return app
}

// argumentFor is the KIND/NAME of an app's referrer.
func argumentFor(app *lab.App) string { return string(app.Kind) + "/" + app.Referrer().GetName() }

// worstFor returns the worst result of an app's referrer.
func worstFor(t *testing.T, report *finding.Report, app *lab.App) finding.Result {
	t.Helper()
	results := slices.DeleteFunc(slices.Clone(report.Results), func(r finding.Result) bool {
		return r.Kind != string(app.Kind) || r.Name != app.Referrer().GetName()
	})
	if len(results) == 0 {
		t.Fatalf("the report has no result for %s; notes: %q", argumentFor(app), report.Summary.Notes)
	}
	return worst(results)
}

func expectResult(t *testing.T, report *finding.Report, app *lab.App, verdict finding.Verdict, reason finding.Reason, evidence finding.Evidence) finding.Result {
	t.Helper()
	got := worstFor(t, report, app)
	if got.Verdict != verdict || got.Reason != reason || got.Evidence != evidence {
		t.Errorf("%s: want %s %s (%s), got %s\nnotes: %q", app.Name, verdict, reason, evidence, describe(got), report.Summary.Notes)
	}
	return got
}

func expectNote(t *testing.T, report *finding.Report, words string) {
	t.Helper()
	if !slices.ContainsFunc(report.Summary.Notes, func(note string) bool { return strings.Contains(note, words) }) {
		t.Errorf("no note says %q: %q", words, report.Summary.Notes)
	}
}

func (r run) expectExit(t *testing.T, code int) run {
	t.Helper()
	if r.exitCode != code {
		t.Errorf("exit %d, want %d\nstdout: %s\nstderr: %s", r.exitCode, code, r.stdout, r.stderr)
	}
	return r
}

// expectUnable wants exit 2, no report, and one line that holds the words.
func (r run) expectUnable(t *testing.T, words string) {
	t.Helper()
	if r.exitCode != 2 || r.stdout != "" || strings.Count(r.stderr, "\n") != 1 || !strings.HasPrefix(r.stderr, "plumb: ") || !strings.Contains(r.stderr, words) {
		t.Errorf("want exit 2 and one line with %q, got exit %d\nstdout: %s\nstderr: %s", words, r.exitCode, r.stdout, r.stderr)
	}
}

// plumbInLab runs plumb with no kubeconfig, where it can reach the servers that a test starts.
func plumbInLab(t *testing.T, args ...string) run {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, plumbBinary, args...)
	cmd.Env = []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + os.DevNull}
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil || !cmd.ProcessState.Exited() {
		t.Fatalf("plumb %s did not finish: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return run{stdout: stdout.String(), stderr: stderr.String(), exitCode: cmd.ProcessState.ExitCode()}
}

// gateway starts a proxy in front of the API server, as some platforms have, and returns
// the flag that sends plumbInLab through it. What handle passes on goes as an administrator.
func gateway(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, apiServer http.Handler)) string {
	t.Helper()
	apiServer := cluster.APIServer()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, apiServer) }))
	t.Cleanup(server.Close)
	return "--server=" + server.URL
}
