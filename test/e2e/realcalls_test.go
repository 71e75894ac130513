package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

func TestDryRunOfACustomResourceWithRequiredFields(t *testing.T) {
	type schema = apiextensionsv1.JSONSchemaProps
	spec := schema{Type: "object", Required: []string{"name", "size", "mode", "parts", "port", "on"}, Properties: map[string]schema{
		"name": {Type: "string", MinLength: new(int64(1)), MaxLength: new(int64(5))},
		"size": {Type: "integer", Minimum: new(10.0), Maximum: new(20.0)},
		"mode": {Type: "string", Enum: []apiextensionsv1.JSON{{Raw: []byte(`"fast"`)}}},
		"port": {XIntOrString: true},
		"on":   {Type: "boolean"},
		"parts": {Type: "array", MinItems: new(int64(1)), Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &schema{
			Type: "object", Required: []string{"id"}, Properties: map[string]schema{"id": {Type: "string"}},
		}}},
	}}
	app := cluster.NewApp("strict", lab.Validating)
	crd := app.CRD.DeepCopy()
	crd.Spec.Conversion, crd.Spec.Versions = nil, crd.Spec.Versions[:1]
	crd.Spec.Versions[0].Schema.OpenAPIV3Schema = &schema{Type: "object", Required: []string{"spec"}, Properties: map[string]schema{"spec": spec}}
	app.Extra = append(app.Extra, crd)
	rule := &app.Webhooks[0].Rules[0]
	rule.APIGroups, rule.Resources = []string{app.Domain()}, []string{"widgets"}
	installApps(t, app)

	must(t, lab.Eventually(t.Context(), func(context.Context) error {
		got := worstFor(t, plumb(t, "check", argumentFor(app), "-o", "json").Report(t), app)
		called := slices.ContainsFunc(app.Replicas[0].Requests(), func(r lab.Request) bool { return r.Header.Get("User-Agent") == "kube-apiserver-admission" })
		if got.Verdict != finding.Healthy || got.Evidence != finding.EndToEnd || !called {
			return fmt.Errorf("called by the API server: %t; %s", called, describe(got))
		}
		return nil
	}))
}

func TestFailOpenWebhookWhoseClusterIPIsDropped(t *testing.T) {
	alone, paired := cluster.NewApp("unrouted", lab.Validating), cluster.NewApp("unrouted-pair", lab.Validating)
	apps := []*lab.App{alone, paired}
	for _, app := range apps {
		app.Webhooks[0].FailurePolicy, app.Webhooks[0].TimeoutSeconds = new(registrationv1.Ignore), new(int32(2))
		app.Replicas[0].NoKeepAlive = true
	}
	// Whichever of two webhooks on one Service stalls a request, that Service does.
	paired.Webhooks = append(paired.Webhooks, paired.Webhooks[0])
	paired.Webhooks[1].Name = "second." + paired.Domain()
	installWorking(t, apps...)
	for _, app := range apps {
		service := &corev1.Service{ObjectMeta: app.Meta(app.Name)}
		must(t, cluster.Get(t.Context(), service))
		must(t, cluster.Block(t.Context(), service.Spec.ClusterIP))
		t.Cleanup(func() { must(t, cluster.Unblock(context.Background(), service.Spec.ClusterIP)) })
	}

	report := plumb(t, "check", "-o", "json").ExpectExit(t, 1).Report(t)
	for _, app := range apps {
		if got := expectResult(t, report, app, finding.Broken, finding.UnreachableFromAPIServer, finding.EndToEnd); !strings.Contains(got.Consequence, "after waiting 2s") {
			t.Errorf("%s: the consequence leaves out the wait: %s", app.Name, got.Consequence)
		}
		if failed, err := app.FailedOpen(t.Context()); err != nil || !failed {
			t.Errorf("%s: the API server counts no failed call (%v)", app.Name, err)
		}
	}
}

func TestABackendsOwnWordsAreNotANetworkFault(t *testing.T) {
	const complaint = "spec.timeout: not a duration"
	app := cluster.NewApp("picky", lab.Conversion)
	app.Replicas[0].Handler = lab.Convert(func(review *apiextensionsv1.ConversionReview) {
		if !strings.Contains(string(review.Request.Objects[0].Raw), "plumb-probe") {
			review.Response.Result = metav1.Status{Status: metav1.StatusFailure, Message: complaint}
		}
	})
	installApps(t, app)
	confirmFailing(t, app, complaint)
	expectResult(t, plumb(t, "check", argumentFor(app), "-o", "json").Report(t), app, finding.Broken, finding.BadResponse, finding.EndToEnd)
}

func TestATerminatingPodThatHasStoppedDoesNotStillAnswer(t *testing.T) {
	app := cluster.NewApp("drained", lab.Validating)
	installWorking(t, app)
	must(t, app.Replicas[0].Terminate(t.Context()))
	app.Replicas[0].Stop()
	must(t, lab.Eventually(t.Context(), func(ctx context.Context) error {
		list, err := cluster.Client.DiscoveryV1().EndpointSlices(app.Name).List(ctx, metav1.ListOptions{})
		if err == nil && !slices.ContainsFunc(list.Items, func(s discoveryv1.EndpointSlice) bool { return *s.Endpoints[0].Conditions.Terminating }) {
			return fmt.Errorf("the endpoint is not terminating: %v", list.Items)
		}
		return err
	}))
	confirmFailing(t, app, "connection refused")

	// This user may probe the pod, and may make no dry run.
	report := checkAs(t, userWith(t, "", shippedRules(t, "probe-call")), argumentFor(app)).Report(t)
	if got := worstFor(t, report, app); got.Verdict != finding.Broken {
		t.Errorf("every call fails, and plumb says: %s", describe(got))
	}
}
