package apiservices

import (
	"cmp"
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/kinds/apicall"
	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/sleep"
)

// discoveryChecker periodically requests the discovery document of each registered API, through the API server.
// It runs outside of reconciles, so that an API which hangs delays no other.
type discoveryChecker struct {
	ctx        context.Context
	cluster    *kube.Client
	trigger    *controller.Trigger
	interval   time.Duration
	nearOutage func() bool

	mu     sync.Mutex
	checks map[checkKey]*check
}

type checkKey struct{ set, api string }

// check is the running check of one APIService. A change to the spec starts a new one, with no result.
type check struct {
	api     *apiregistrationv1.APIService
	stop    context.CancelFunc
	known   bool
	failure string
}

// result returns an APIService's latest result, and starts its check if there is none. The set is enqueued when the result changes.
func (d *discoveryChecker) result(set string, api *apiregistrationv1.APIService) (failure string, known bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	key := checkKey{set, api.Name}
	if c := d.checks[key]; c != nil {
		if c.api.UID == api.UID && equality.Semantic.DeepEqual(c.api.Spec, api.Spec) {
			return c.failure, c.known
		}
		c.stop()
	}
	ctx, stop := context.WithCancel(d.ctx)
	d.checks[key] = &check{api: api, stop: stop}
	go d.run(ctx, set, d.checks[key])
	return "", false
}

// keepOnly stops the set's checks of all but the named APIServices.
func (d *discoveryChecker) keepOnly(set string, names sets.Set[string]) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for key, c := range d.checks {
		if key.set == set && !names.Has(key.api) {
			c.stop()
			delete(d.checks, key)
		}
	}
}

// run probes until the check is stopped. It records a failure only after several in a row.
func (d *discoveryChecker) run(ctx context.Context, set string, c *check) {
	for failures := 0; ; {
		calls := d.probe(ctx, discoveryReference(c.api))
		pause := controller.ProbeRetry
		switch {
		case ctx.Err() != nil:
			return
		case inconclusive(calls):
		case calls.Passes > 0:
			failures, pause = 0, d.interval
			d.record(set, c, "")
		case d.nearOutage():
			// An API server that is down or starting says nothing about the backend.
			failures = 0
		default:
			failures++
			if failures >= controller.ProbeAttempts {
				pause = min(d.interval, controller.FaultyProbeInterval)
				d.record(set, c, describe(calls.Failure))
			}
		}
		if !sleep.For(ctx, wait.Jitter(pause*3/4, 1.0/3)) {
			return
		}
	}
}

// discoveryReference returns the reference to probe. For a local APIService, the backend is the API server itself.
func discoveryReference(api *apiregistrationv1.APIService) *refs.Reference {
	if api.Spec.Service == nil {
		api = api.DeepCopy()
		api.Spec.Service = &apiregistrationv1.ServiceReference{Namespace: "default", Name: "kubernetes"}
	}
	return apicall.APIServices.Referrer(api).References[0]
}

func (d *discoveryChecker) probe(ctx context.Context, ref *refs.Reference) probe.EndToEnd {
	round := probe.NewRound(ctx, d.cluster, probe.Options{Level: probe.Call}, func() {})
	defer round.Close()
	view := round.View()
	view.EndToEnd(ref, "", probe.Webhooks{})
	round.Start(view.TakeWants())
	round.Wait()
	return view.EndToEnd(ref, "", probe.Webhooks{})
}

// inconclusive reports whether the API server did not let the probe finish, so that it shows neither a fault nor a recovery.
func inconclusive(calls probe.EndToEnd) bool {
	if calls.Failure.Throttled() {
		return true
	}
	return calls.Passes > 0 && calls.Failure.Symptom == probe.ClientError
}

func describe(failure probe.Attempt) string {
	switch failure.Symptom {
	case probe.Stale:
		return "aggregated discovery lists it as stale"
	case probe.Denied:
		return "not allowed to " + failure.Text
	}
	return cmp.Or(failure.Text, "service unavailable")
}

func (d *discoveryChecker) record(set string, c *check, failure string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !c.known || c.failure != failure {
		c.known, c.failure = true, failure
		d.trigger.Enqueue(set)
	}
}
