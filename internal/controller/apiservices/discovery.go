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
	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/sleep"
)

// discovery keeps asking each registered API through the API server, apart from reconciles, so that one which hangs delays nothing.
type discovery struct {
	ctx      context.Context
	cluster  *kube.Client
	trigger  *controller.Trigger
	interval time.Duration
	shaken   func() bool

	mu     sync.Mutex
	checks map[checkKey]*check
}

type checkKey struct{ set, api string }

// check is of one spec: what an earlier one answered counts for nothing.
type check struct {
	api     *apiregistrationv1.APIService
	stop    context.CancelFunc
	known   bool
	failure string
}

// result starts to check an APIService if need be. The set is reconciled when the result changes.
func (d *discovery) result(set string, api *apiregistrationv1.APIService) (failure string, known bool) {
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

// keep ends the set's other checks.
func (d *discovery) keep(set string, names sets.Set[string]) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for key, c := range d.checks {
		if key.set == set && !names.Has(key.api) {
			c.stop()
			delete(d.checks, key)
		}
	}
}

func (d *discovery) run(ctx context.Context, set string, c *check) {
	for failures := 0; ; {
		calls := d.ask(ctx, discoveryOf(c.api))
		pause := controller.ProbeRetry
		switch {
		case ctx.Err() != nil:
			return
		case calls.Failure.Throttled(), calls.Passes > 0 && calls.Failure.Symptom == probe.ClientError:
			// A test that the API server did not let finish shows neither a fault nor a repair.
		case calls.Passes > 0:
			failures, pause = 0, d.interval
			d.record(set, c, "")
		case d.shaken():
			// An API server that is away or starting says nothing of the backend.
			failures = 0
		default:
			if failures++; failures >= controller.ProbeAttempts {
				pause = min(d.interval, controller.FaultyProbeInterval)
				d.record(set, c, describe(calls.Failure))
			}
		}
		if !sleep.For(ctx, wait.Jitter(pause*3/4, 1.0/3)) {
			return
		}
	}
}

// discoveryOf takes a local APIService as one whose backend is the API server.
func discoveryOf(api *apiregistrationv1.APIService) *refs.Reference {
	if api.Spec.Service == nil {
		api = api.DeepCopy()
		api.Spec.Service = &apiregistrationv1.ServiceReference{Namespace: "default", Name: "kubernetes"}
	}
	return refs.APIServices.Referrer(api).References[0]
}

func (d *discovery) ask(ctx context.Context, ref *refs.Reference) probe.EndToEnd {
	round := probe.NewRound(ctx, d.cluster, probe.Options{Level: probe.Call}, func() {})
	defer round.Close()
	view := round.View()
	view.EndToEnd(ref, "", probe.Webhooks{})
	round.Start(view.TakeWants())
	round.Wait()
	return view.EndToEnd(ref, "", probe.Webhooks{})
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

func (d *discovery) record(set string, c *check, failure string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !c.known || c.failure != failure {
		c.known, c.failure = true, failure
		d.trigger.Enqueue(set)
	}
}
