package e2e

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	library "github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

// onWidgets turns an app's webhook on one version of the widgets that a CRD defines in its namespace.
func onWidgets(app, definer *lab.App, version string) *lab.App {
	hook := &app.Webhooks[0]
	hook.NamespaceSelector = nil
	rule := &hook.Rules[0]
	rule.APIGroups, rule.APIVersions, rule.Resources = []string{definer.Domain()}, []string{version}, []string{"widgets"}
	widget := &unstructured.Unstructured{}
	widget.SetAPIVersion(definer.Domain() + "/" + version)
	widget.SetKind("Widget")
	widget.SetNamespace(definer.Name)
	widget.SetName("real")
	app.Sample = widget
	return app
}

// rejectingMadeUp gives requests about a made-up object to another handler than the replica's.
func rejectingMadeUp(app *lab.App, reject http.Handler) *lab.App {
	usual := app.Replicas[0].Handler
	app.Replicas[0].Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		review, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(review))
		if bytes.Contains(review, []byte("plumb-probe")) {
			reject.ServeHTTP(w, r)
		} else {
			usual.ServeHTTP(w, r)
		}
	})
	return app
}

var noSuchAccount = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "no such account", http.StatusInternalServerError)
})

func checkOne(t *testing.T, app *lab.App, flags ...string) *finding.Report {
	t.Helper()
	return plumb(t, append([]string{"check", argumentFor(app), "-o", "json"}, flags...)...).Report(t)
}

func TestAConverterThatRejectsMadeUpObjectsHoldsNoWait(t *testing.T) {
	converter := rejectingMadeUp(cluster.NewApp("timers", lab.Conversion), lab.Convert(func(review *apiextensionsv1.ConversionReview) {
		review.Response.Result = metav1.Status{Status: metav1.StatusFailure, Message: "invalid schedule"}
	}))
	converter.Sample = nil
	current := onWidgets(cluster.NewApp("timers-v1", lab.Mutating), converter, "v1")
	older := onWidgets(cluster.NewApp("timers-v1beta1", lab.Mutating), converter, "v1beta1")
	installWorking(t, converter)
	installWorking(t, current, older)

	for _, app := range []*lab.App{current, older} {
		report := keepsPromise(t, startWait(t, waitArguments(app, "-o", "json", "--timeout=30s")...), app).Report(t)
		expectResult(t, report, app, finding.Healthy, "", finding.Probe)
	}
	keepsPromise(t, startWait(t, waitArguments(converter, "--timeout=30s")...), converter)
}

func TestAWebhookThatFailsOnMadeUpObjectsIsNotBroken(t *testing.T) {
	converter := cluster.NewApp("grants", lab.Conversion)
	converter.Sample = nil
	defaulter := rejectingMadeUp(onWidgets(cluster.NewApp("grants-default", lab.Mutating), converter, "v1"), noSuchAccount)
	validator := onWidgets(cluster.NewApp("grants-validate", lab.Validating), converter, "v1")
	installWorking(t, converter)
	installWorking(t, defaulter, validator)

	report := plumb(t, "check", "-o", "json").ExpectExit(t, 0).Report(t)
	expectResult(t, report, defaulter, finding.Unverified, finding.BadResponse, finding.Probe)
	expectResult(t, report, validator, finding.Healthy, "", finding.Probe)
	for _, app := range []*lab.App{defaulter, validator, converter} {
		keepsPromise(t, startWait(t, waitArguments(app, "--timeout=30s")...), app)
	}

	t.Run("without the right to probe", func(t *testing.T) {
		rules := append(shippedRules(t, "probe-none"), rbacv1.PolicyRule{
			APIGroups: []string{converter.Domain()}, Resources: []string{"widgets"}, Verbs: []string{"create"},
		})
		report := checkAs(t, userWith(t, "", rules), argumentFor(defaulter)).Report(t)
		expectResult(t, report, defaulter, finding.Unverified, finding.BadResponse, finding.Objects)
	})
}

func TestAWaitHoldsOnAnErrorForABuiltInKind(t *testing.T) {
	app := cluster.NewApp("always-500", lab.Validating)
	app.Replicas[0].Handler = noSuchAccount
	installApps(t, app)
	confirmFailing(t, app, "no such account")
	plumb(t, waitArguments(app, "--timeout=0")...).ExpectExit(t, 1).ExpectSaid(t, "no such account")
}

func TestALoopbackURLIsNeverDialled(t *testing.T) {
	// In the lab's own network, plumb and the API server share a loopback, so both could reach this server.
	app := cluster.NewApp("provider", lab.Mutating)
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(app.Handler())
	server.TLS = &tls.Config{Certificates: []tls.Certificate{*app.CA.Issue(lab.For("127.0.0.1"))}}
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	withoutBackend(app).Ref.URL = server.URL + app.Ref.Path
	app.Webhooks[0].FailurePolicy = new(registrationv1.Ignore)
	installWorking(t, app)

	before := connections.Load()
	check := plumbInLab(t, "check", argumentFor(app), "-o", "json", "--kubeconfig", cluster.Kubeconfig, "--dial-external", "--probe=connect")
	expectResult(t, check.ExpectSaid(t, "never dials").Report(t), app, finding.Unverified, "", finding.Objects)
	if made := connections.Load() - before; made > 0 {
		t.Errorf("plumb made %d connections", made)
	}
}

func TestASelectorThatMatchesNoNamespace(t *testing.T) {
	const label = "example.com/opt-in"
	app := cluster.NewApp("opt-in", lab.Validating)
	app.Webhooks[0].NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{label: "on"}}
	app.Replicas[0].Stopped = true
	installApps(t, app)
	setLabel := func(ctx context.Context, value *string) error {
		patch := map[string]map[string]map[string]*string{"metadata": {"labels": {label: value}}}
		return cluster.Patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: app.Name}}, patch)
	}
	t.Cleanup(func() { must(t, setLabel(context.Background(), nil)) })
	if err := app.Call(t.Context()); !errors.Is(err, lab.ErrSkipped) {
		t.Fatalf("the request should pass without the webhook: %v", err)
	}

	t.Run("is Idle, and names the fault", func(t *testing.T) {
		expectResult(t, checkOne(t, app), app, finding.Idle, finding.ConnectionRefused, finding.Probe)
	})
	t.Run("is not Idle for a user who may not list namespaces", func(t *testing.T) {
		report := checkAs(t, userWith(t, "", without(shippedRules(t, "probe-call"), "namespaces")), argumentFor(app)).Report(t)
		expectResult(t, report, app, finding.Broken, finding.ConnectionRefused, finding.Probe)
		expectNote(t, report, "namespaceSelector")
	})
	t.Run("holds a wait until the backend serves", func(t *testing.T) {
		plumb(t, waitArguments(app, "--timeout=0")...).ExpectExit(t, 1).ExpectSaid(t, "ConnectionRefused")
		must(t, app.Replicas[0].Start(t.Context()))
		plumb(t, waitArguments(app)...).ExpectExit(t, 0).ExpectSaid(t, "no namespace matches")
	})
	t.Run("ends when a namespace gets the label", func(t *testing.T) {
		must(t, setLabel(t.Context(), new("on")))
		confirmWorking(t, app)
		expectResult(t, checkOne(t, app), app, finding.Healthy, "", finding.EndToEnd)
	})
}

func TestCertificatesAreJudgedByTheAPIServersClock(t *testing.T) {
	app := cluster.NewApp("skewed", lab.Validating)
	installWorking(t, app)
	// Plain HTTP, since this clock would reject the API server's own certificate too.
	proxy := httptest.NewServer(cluster.APIServer())
	t.Cleanup(proxy.Close)

	// In here the local clock shows the year 2000.
	synctest.Test(t, func(t *testing.T) {
		report, err := library.Check(t.Context(), &rest.Config{Host: proxy.URL}, library.Options{
			Objects: []string{argumentFor(app)}, Probe: library.ProbeNone,
		})
		must(t, err)
		expectResult(t, report, app, finding.Healthy, "", finding.Objects)
	})
}

// reviewsSince counts the reviews that a webhook has received since an earlier count of its requests.
func reviewsSince(app *lab.App, earlier int) (reviews int) {
	for _, request := range app.Replicas[0].Requests()[earlier:] {
		if request.Method == http.MethodPost {
			reviews++
		}
	}
	return reviews
}

func TestWebhooksThatMustGetNoDryRun(t *testing.T) {
	annotateNamespace := func(ctx context.Context, app *lab.App, value *string) error {
		patch := map[string]map[string]map[string]*string{"metadata": {"annotations": {finding.ProbeAnnotation: value}}}
		return cluster.Patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: app.Name}}, patch)
	}
	for i, c := range []struct {
		name, webhook, onReferrer, onNamespace string
		evidence                               finding.Evidence
	}{
		{name: "Kyverno", webhook: "validate.kyverno.svc-fail", evidence: finding.Probe},
		{name: "Connaisseur", webhook: "connaisseur-svc.connaisseur.svc", evidence: finding.Probe},
		{name: "k8s-image-swapper", webhook: "k8s-image-swapper.github.io", evidence: finding.Probe},
		{name: "probe: connect", onReferrer: "connect", evidence: finding.Probe},
		{name: "probe: none", onReferrer: "none", evidence: finding.Objects},
		{name: "Namespace", onNamespace: "connect", evidence: finding.Probe},
	} {
		t.Run(c.name, func(t *testing.T) {
			spared := cluster.NewApp(fmt.Sprint("spared-", i), lab.Mutating)
			spared.Webhooks[0].Name = cmp.Or(c.webhook, spared.Webhooks[0].Name)
			spared.Annotations = map[string]string{finding.ProbeAnnotation: c.onReferrer}
			// The neighbour sees the same requests, and the stranger others.
			neighbour := cluster.NewApp(spared.Name+"-neighbour", lab.Validating)
			neighbour.Webhooks[0].NamespaceSelector = spared.Webhooks[0].NamespaceSelector
			neighbour.Sample.SetNamespace(spared.Name)
			stranger := cluster.NewApp(spared.Name+"-stranger", lab.Validating)
			installWorking(t, spared, neighbour, stranger)
			must(t, annotateNamespace(t.Context(), spared, &c.onNamespace))
			t.Cleanup(func() { must(t, annotateNamespace(context.Background(), spared, nil)) })

			before := len(spared.Replicas[0].Requests())
			report := plumb(t, "check", "-o", "json").ExpectExit(t, 0).Report(t)
			expectResult(t, report, spared, finding.Healthy, "", c.evidence)
			expectResult(t, report, neighbour, finding.Healthy, "", finding.Probe)
			expectResult(t, report, stranger, finding.Healthy, "", finding.EndToEnd)
			expectNote(t, report, c.name)
			plumb(t, waitArguments(neighbour)...).ExpectExit(t, 0).ExpectSaid(t, "would also reach")
			plumb(t, waitArguments(spared)...).ExpectExit(t, 0)

			if reviews := reviewsSince(spared, before); reviews > 0 {
				t.Errorf("the webhook got %d reviews", reviews)
			}
			if requests := len(spared.Replicas[0].Requests()) - before; c.evidence == finding.Objects && requests > 0 {
				t.Errorf("the webhook got %d requests", requests)
			}
		})
	}

	t.Run("the dry run of a conversion", func(t *testing.T) {
		converter := cluster.NewApp("spared-widgets", lab.Conversion)
		converter.Sample = nil
		spared := onWidgets(cluster.NewApp("spared-policy", lab.Validating), converter, "v1")
		spared.Annotations = map[string]string{finding.ProbeAnnotation: "connect"}
		installWorking(t, converter)
		installWorking(t, spared)
		before := len(spared.Replicas[0].Requests())
		expectResult(t, checkOne(t, converter), converter, finding.Healthy, "", finding.Probe)
		if reviews := reviewsSince(spared, before); reviews > 0 {
			t.Errorf("the webhook got %d reviews", reviews)
		}
	})
}
