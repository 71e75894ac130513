package controller

import (
	"net/http"
	"testing"

	"github.com/kubeplumb/plumb/internal/lab"
)

func TestRequestProbesReachAppsAndSendWebhooksNoReview(t *testing.T) {
	isolate(t)
	app, hook := newApp(t, "visited", lab.Ingress), newApp(t, "unreviewed", lab.Validating)
	install(t, app, hook)
	p := startRelease(t, "probing", "requestProbes=true,probeInterval=1s")
	awaitProbes(t, app.Replicas[0], 2)
	p.AwaitMetric(t, 1, "plumb_references", `kind="ValidatingWebhookConfiguration"`, "Healthy")
	app.Replicas[0].Stop()
	p.AwaitMetric(t, 1, "plumb_reference_fault", `name="visited"`, "ConnectionRefused")
	must(t, app.Replicas[0].Start(t.Context()))
	awaitEvents(t, app.Name, "ConnectionRefused", "Recovered")
	for _, request := range hook.Replicas[0].Requests() {
		if request.Method == http.MethodPost {
			t.Errorf("the webhook got %+v", request)
		}
	}
}
