package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

func deploymentOf(app *lab.App, replicas int32) *appsv1.Deployment {
	labels := app.Service.Spec.Selector
	return &appsv1.Deployment{ObjectMeta: app.Meta(app.Name), Spec: appsv1.DeploymentSpec{
		Replicas: &replicas,
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "server", Image: "example.invalid/server"}}},
		},
	}}
}

func setStatus[T any](ctx context.Context, object lab.Object, status T) error {
	return cluster.Patch(ctx, object, map[string]T{"status": status}, "status")
}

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

// gateway starts a proxy in front of the API server, as some platforms have, and returns
// the flag that sends plumbInLab through it. What handle passes on goes as an administrator.
func gateway(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, apiServer http.Handler)) string {
	t.Helper()
	apiServer := cluster.APIServer()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, apiServer) }))
	t.Cleanup(server.Close)
	return "--server=" + server.URL
}
