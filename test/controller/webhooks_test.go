package controller

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/lab"
)

const noFault = "False AsExpected"

// selectingByLabel keeps a webhook in use although its own namespace does not exist, which would make it Idle.
func selectingByLabel(app *lab.App) *lab.App {
	hook := &app.Webhooks[0]
	hook.NamespaceSelector, hook.ObjectSelector = nil, &metav1.LabelSelector{MatchLabels: map[string]string{"for": app.Name}}
	return app
}

// webhookReasons has the validating and conversion conditions to itself.
func webhookReasons(t *testing.T, p *process) {
	ctx := t.Context()
	missing, closed := newApp(t, "z-missing", lab.Validating), newApp(t, "a-closed", lab.Validating)
	install(t, closed)
	awaitWebhooks(t, v1alpha1.ValidatingWebhookError, noFault)

	must(t, selectingByLabel(missing).CreateReferrer(ctx))
	awaitWebhooks(t, v1alpha1.ValidatingWebhookError, "True WebhookServiceNotFound", "z-missing.example.com: [z-missing] ServiceNotFound")
	closed.Replicas[0].Stop()
	awaitWebhooks(t, v1alpha1.ValidatingWebhookError, "True WebhookServiceNotReady", "[a-closed] ConnectionRefused", "[z-missing]")
	table, err := onLaptop(ctx, "kubectl", "get", "referencehealth")
	must(t, err)
	must(t, contains(table, "BROKEN", "WORST", "cluster"))

	p.AwaitMetric(t, 1, "plumb_reference_fault", `name="z-missing"`)
	must(t, missing.Remove(ctx))
	awaitWebhooks(t, v1alpha1.ValidatingWebhookError, "True WebhookServiceConnectionError", "[a-closed]")
	p.AwaitMetric(t, 0, "plumb_", "z-missing")
	must(t, closed.Replicas[0].Start(ctx))
	awaitWebhooks(t, v1alpha1.ValidatingWebhookError, noFault)
	awaitEvents(t, closed.Name, "ConnectionRefused", "Recovered")

	converter := newApp(t, "converter", lab.Conversion)
	converter.Service, converter.Sample = nil, nil
	install(t, converter)
	awaitWebhooks(t, v1alpha1.ConversionWebhookError, "True WebhookServiceNotFound", "widgets.converter.example.com: ServiceNotFound")
}

func webhookFailsOpen(t *testing.T, p *process) {
	app := newApp(t, "open", lab.Validating)
	app.Service, app.Webhooks[0].FailurePolicy = nil, new(admissionregistrationv1.Ignore)
	install(t, app)
	awaitHealth(t, func(status *v1alpha1.ReferenceHealthStatus) error {
		if strings.Contains(fmt.Sprint(status.Conditions), app.Domain()) {
			t.Errorf("it raises a condition: %v", status.Conditions)
		}
		return contains(fmt.Sprint(status.FailingOpen), app.Domain(), "ServiceNotFound")
	})
	awaitEvents(t, app.Name, "ServiceNotFound")
	p.AwaitMetric(t, 1, "plumb_reference_fault", `name="open"`, `fails_open="true"`)
}

// webhookProbes has the mutating condition to itself.
func webhookProbes(t *testing.T, _ *process) {
	hanging := func(name string, timeout int32, hangs func() bool) *lab.App {
		app := newApp(t, name, lab.Mutating)
		app.Webhooks[0].TimeoutSeconds = &timeout
		app.Replicas[0].Handler = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if hangs() {
				<-r.Context().Done()
			}
		})
		return app
	}
	always := func() bool { return true }
	// A probe is two requests: through the API server, and directly.
	var requests atomic.Int32
	blip := hanging("blip", 1, func() bool { return requests.Add(1) <= 2 })
	install(t, blip)
	awaitProbes(t, blip.Replicas[0], 6)

	// The slow webhook would be in the message, before the other or with it, if they waited for each other.
	slow, quick := hanging("slow", 30, always), hanging("quick", 1, always)
	install(t, slow, quick)
	awaitWebhooks(t, v1alpha1.MutatingWebhookError, "True WebhookServiceConnectionError", "[quick] ResponseTimeout")
	awaitEvents(t, blip.Name)
}

func ingressSummary(t *testing.T, p *process) {
	const broken = 3 * v1alpha1.MaxFindings
	app := newApp(t, "shop", lab.Ingress)
	app.Ingress.Spec.TLS = []networkingv1.IngressTLS{{Hosts: []string{app.Domain()}, SecretName: "shop"}}
	install(t, app)
	ingresses := func(check func(v1alpha1.KindSummary) error) {
		awaitHealth(t, func(status *v1alpha1.ReferenceHealthStatus) error {
			for _, kind := range status.Kinds {
				if kind.Kind == string(lab.Ingress) {
					return check(kind)
				}
			}
			return fmt.Errorf("no Ingress in %+v", status.Kinds)
		})
	}
	ingresses(func(kind v1alpha1.KindSummary) error {
		text, _ := json.Marshal(kind)
		return contains(string(text), `"healthy":1`, `"unverified":1`, "Not allowed to read", "secret")
	})

	rules := make([]networkingv1.IngressRule, broken)
	for i := range rules {
		app.Ingress.Spec.Rules[0].DeepCopyInto(&rules[i])
		rules[i].Host, rules[i].HTTP.Paths[0].Backend.Service.Name = fmt.Sprintf("host-%d.example.com", i), "gone"
	}
	must(t, cluster.Patch(t.Context(), app.Ingress, spec(map[string]any{"rules": rules, "tls": nil})))
	ingresses(func(kind v1alpha1.KindSummary) error {
		if kind.Broken != broken || len(kind.Findings) != v1alpha1.MaxFindings || kind.Omitted != broken-v1alpha1.MaxFindings {
			return fmt.Errorf("%+v, with %d findings and %d omitted", kind.Counts, len(kind.Findings), kind.Omitted)
		}
		return nil
	})
	p.AwaitMetric(t, broken, "plumb_faults", `kind="Ingress"`)
	p.AwaitMetric(t, broken, "plumb_reference_fault", `namespace="shop"`, `host="host-`)
	eventually(t, func(ctx context.Context) error {
		reasons, _ := eventReasons(ctx, app.Name)
		return contains(fmt.Sprint(reasons), "ServiceNotFound")
	})
}
