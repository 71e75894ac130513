package controller

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

func spec(fields map[string]any) map[string]any { return map[string]any{"spec": fields} }

func setPort(ctx context.Context, app *lab.App, port int) error {
	return cluster.Patch(ctx, app.Referrer(), spec(map[string]any{"service": map[string]any{"port": port}}))
}

func servingReasons(t *testing.T, _ *process) {
	ctx, app := t.Context(), newApp(t, "reasons", lab.APIService)
	name, selector := app.APIService.Name, app.Service.Spec.Selector
	awaitServing(t, "v1.apps", "True Local")

	must(t, app.CreateReferrer(ctx))
	awaitServing(t, name, "False ServiceNotFound", "reasons/reasons does not exist")
	app.Service.Spec.Selector = nil
	must(t, app.CreateService(ctx))
	awaitServing(t, name, "False EndpointsNotFound", "no selector")
	must(t, setPort(ctx, app, 444))
	awaitServing(t, name, "False ServicePortError", "It has 443")
	must(t, setPort(ctx, app, 443))
	must(t, cluster.Patch(ctx, app.Service, spec(map[string]any{"selector": selector})))
	awaitServing(t, name, "False MissingEndpoints", "SelectorMatchesNoPods")
	app.Replicas[0].Handler = http.NotFoundHandler()
	must(t, app.CreateReplicas(ctx))
	awaitServing(t, name, "False FailedDiscoveryCheck", "404")

	must(t, cluster.Patch(ctx, app.Referrer(), spec(map[string]any{"service": nil, "caBundle": nil})))
	awaitServing(t, name, "True Local")
}

func servingWithoutObjectChanges(t *testing.T, p *process) {
	app := newApp(t, "unseen", lab.APIService)
	second := app.AddReplica()
	install(t, app)
	awaitServing(t, app.APIService.Name, "True Passed", "All checks passed")

	second.SetCertificate(app.CA.Issue(lab.For(app.Host()), lab.Valid(-300*lab.Day, lab.Day)))
	awaitServing(t, app.APIService.Name, "True Passed", "AtRisk: CertificateExpiring")
	second.Stop()
	p.AwaitMetric(t, 1, "plumb_reference_fault", app.APIService.Name, "ConnectionRefused")
	eventually(t, func(ctx context.Context) error {
		api, _ := getAPIService(ctx, app.APIService.Name)
		return contains(conditionOf(api, "Serving").Message, "ConnectionRefused", second.Pod.Name)
	})
}

// servingAgrees is the differential test. Each history is seeded by its number.
func servingAgrees(t *testing.T, _ *process) {
	const histories, steps = 8, 12
	var running sync.WaitGroup
	for seed := range uint64(histories) {
		running.Go(func() {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				h := &history{App: newApp(t, fmt.Sprintf("history-%d", seed), lab.APIService), faults: map[string]bool{}}
				install(t, h.App)
				random := rand.New(rand.NewPCG(seed, 4))
				for range steps {
					must(t, h.step(t.Context(), random))
					t.Log(h.faults)
					eventually(t, h.agrees)
				}
			})
		})
	}
	running.Wait()
}

type history struct {
	*lab.App
	faults map[string]bool
}

func pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// step makes or mends one fault. It leans towards mending, or the first hops would hide the later ones.
func (h *history) step(ctx context.Context, random *rand.Rand) error {
	all := []string{"service", "port", "selector", "ready", "listener", "answer", "bundle"}
	fault := all[random.IntN(len(all))]
	for _, present := range all {
		if h.faults[present] && random.IntN(2) == 0 {
			fault = present
		}
	}
	on, replica := !h.faults[fault], h.Replicas[0]
	if h.faults[fault] = true; !on {
		delete(h.faults, fault)
	}
	h.Service.Spec.Selector = map[string]string{"app": pick(h.faults["selector"], "other", h.Name)}
	switch fault {
	case "service":
		if !on {
			return cluster.Create(ctx, h.Service)
		}
		if err := cluster.Delete(ctx, h.Service); err != nil {
			return err
		}
		// The garbage collector is slow while discovery is broken.
		return admin.DeleteAllOf(ctx, &discoveryv1.EndpointSlice{}, client.InNamespace(h.Name))
	case "port":
		return setPort(ctx, h.App, pick(on, 444, 443))
	case "selector":
		return client.IgnoreNotFound(cluster.Patch(ctx, h.Service, spec(map[string]any{"selector": h.Service.Spec.Selector})))
	case "ready":
		return replica.SetReady(ctx, !on)
	case "bundle":
		return cluster.Patch(ctx, h.Referrer(), spec(map[string]any{"caBundle": pick(on, lab.NewCA("other"), h.CA).PEM()}))
	}
	replica.Stop()
	if replica.Handler = pick(h.faults["answer"], http.NotFoundHandler(), h.Handler()); h.faults["listener"] {
		return nil
	}
	if err := replica.Start(ctx); err != nil {
		return err
	}
	// Otherwise the aggregator would take up to 30 s to look again.
	labels := map[string]string{"step": fmt.Sprint(random.Uint32())}
	return cluster.Patch(ctx, h.Referrer(), map[string]any{"metadata": map[string]any{"labels": labels}})
}

// agrees is true once Serving shows the step's effect, and either equals Available or is borne out by a real request.
func (h *history) agrees(ctx context.Context) error {
	api, err := getAPIService(ctx, h.APIService.Name)
	if err != nil {
		return err
	}
	ours, theirs := conditionOf(api, "Serving"), conditionOf(api, apiregistrationv1.Available)
	want := "Passed"
	switch f := h.faults; {
	case f["service"]:
		want = "ServiceNotFound"
	case f["port"]:
		want = "ServicePortError"
	case f["selector"] || f["ready"]:
		want = "MissingEndpoints"
	case len(f) > 0:
		want = "FailedDiscoveryCheck"
	}
	switch {
	case ours.Reason != want:
		return fmt.Errorf("with %v, Serving is %+v", h.faults, ours)
	case ours.Status == theirs.Status && ours.Reason == theirs.Reason:
		return nil
	case ours.Status != theirs.Status && (h.Call(ctx) == nil) == (ours.Status == apiregistrationv1.ConditionTrue):
		return nil
	}
	return fmt.Errorf("with %v, Serving is %+v and Available is %+v", h.faults, ours, theirs)
}

// TestWithAKubeconfig runs on the laptop, which reaches no pod.
func TestWithAKubeconfig(t *testing.T) {
	isolate(t)
	app := newApp(t, "laptop", lab.APIService)
	hook := newApp(t, "laptop-hook", lab.Validating)
	hook.Replicas[0].SetCertificate(lab.NewCA("other").Issue(lab.For(hook.Host())))
	ingress := newApp(t, "laptop-ingress", lab.Ingress)
	ingress.Ingress.Spec.TLS = []networkingv1.IngressTLS{{Hosts: []string{ingress.Domain()}, SecretName: "tls"}}
	install(t, app, hook, ingress)
	set := newSet(t, "laptop", v1alpha1.Managed, entryFor(newApp(t, "laptop-set", lab.APIService)))

	t.Run("no other flag", func(t *testing.T) {
		labtest.StartDaemon(t, cluster.Laptop(context.Background(), binary))
		awaitServing(t, app.APIService.Name, "True Passed")
		awaitWebhooks(t, v1alpha1.ValidatingWebhookError, "True WebhookServiceConnectionError", "CertificateUntrusted")

		// An administrator may read Secrets.
		awaitHealth(t, func(status *v1alpha1.ReferenceHealthStatus) error {
			return contains(fmt.Sprint(status.Kinds), "SecretNotFound")
		})
		certificate := ingress.CA.Issue(lab.For(ingress.Domain()), lab.Valid(-2*lab.Day, -lab.Day))
		must(t, ingress.Create(t.Context(), &corev1.Secret{ObjectMeta: ingress.Meta("tls"), Type: corev1.SecretTypeTLS, Data: map[string][]byte{
			corev1.TLSCertKey: lab.CertificatePEM(certificate), corev1.TLSPrivateKeyKey: lab.KeyPEM(certificate),
		}}))
		awaitHealth(t, func(status *v1alpha1.ReferenceHealthStatus) error {
			return contains(status.Worst, "ingress/laptop-ingress/laptop-ingress: CertificateExpired")
		})
	})

	rule := func(group string, resources ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{Verbs: []string{"*"}, APIGroups: []string{group}, Resources: resources}
	}
	for reason, readable := range map[string]rbacv1.PolicyRule{
		"ServiceAccessError":   rule(discoveryv1.GroupName, "endpointslices"),
		"EndpointsAccessError": rule(corev1.GroupName, "services"),
	} {
		t.Run(reason, func(t *testing.T) {
			user, err := cluster.NewUser(t.Context(), "partial", lab.Grant{Rules: []rbacv1.PolicyRule{
				readable, rule(apiregistrationv1.GroupName, "*"), rule(v1alpha1.GroupVersion.Group, "*"),
			}})
			must(t, err)
			labtest.StartDaemon(t, cluster.Laptop(context.Background(), binary,
				"--kubeconfig", user.Kubeconfig, "--leader-elect=false", "--controllers=health,apiservices"))
			awaitServing(t, app.APIService.Name, "Unknown "+reason, "Not allowed")
			awaitWebhooks(t, v1alpha1.ValidatingWebhookError, "Unknown Unverified", "Not allowed")
			if reason == "ServiceAccessError" {
				awaitSet(t, set, "False ErrorCheckingPrecondition", "Not allowed")
			}
		})
	}
}
