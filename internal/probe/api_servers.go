package probe

import (
	"math"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeplumb/plumb/internal/refs"
)

const (
	// missChance is how often a load balancer that picks at random may leave one API server untested.
	missChance     = 0.01
	maxConnections = 16
)

// observeEndToEnd makes the real call. Each API server has its own route to the pods, so where
// there are several, the call is made on enough connections to meet them all.
func (r *Round) observeEndToEnd(ref *refs.Reference, webhooks Webhooks) *EndToEnd {
	var first *EndToEnd
	var calling sync.WaitGroup
	calling.Go(func() { first = r.realCall(ref, webhooks) })
	others := r.others()
	rest := make([]*EndToEnd, len(others))
	for i, other := range others {
		calling.Go(func() { rest[i] = other.realCall(ref, webhooks) })
	}
	calling.Wait()
	return merge(first, rest)
}

// merge adds the calls on other connections to those on the first.
func merge(first *EndToEnd, rest []*EndToEnd) *EndToEnd {
	if len(rest) == 0 {
		return first
	}
	all := append([]*EndToEnd{first}, rest...)
	// Failures that a made-up object may explain count only if no connection showed more.
	if slices.ContainsFunc(all, outweighsMadeUpObject) {
		all = slices.DeleteFunc(all, func(calls *EndToEnd) bool { return calls.FailedOn.MadeUp() })
	}
	total := *all[0]
	for _, next := range all[1:] {
		firstFailure := total.Failures == 0 && next.Failures > 0
		leftUntested := total.Failure.Symptom == NotTried && next.Failure.Symptom == ClientError
		if firstFailure || leftUntested {
			total.Failure, total.FailedOn = next.Failure, next.FailedOn
		}
		total.Passes += next.Passes
		total.Failures += next.Failures
	}
	onlyFails := func(calls *EndToEnd) bool { return calls.Failures > 0 && calls.Passes == 0 }
	getsThrough := func(calls *EndToEnd) bool { return calls.Passes > 0 || (calls.Reached && calls.Failures == 0) }
	total.Split = slices.ContainsFunc(all, onlyFails) && slices.ContainsFunc(all, getsThrough)
	return &total
}

// outweighsMadeUpObject reports whether calls passed, or failed in a way that their object does not explain.
func outweighsMadeUpObject(calls *EndToEnd) bool {
	return calls.Passes+calls.Failures > 0 && !calls.FailedOn.MadeUp()
}

// connectionsFor is how many connections it takes to meet any one of so many API servers.
func connectionsFor(apiServers int) int {
	if apiServers < 2 {
		return 1
	}
	needed := math.Log(missChance) / math.Log(1-1/float64(apiServers))
	return min(int(math.Ceil(needed)), maxConnections)
}

// onOtherConnections returns rounds that only make real calls, and end with this one.
func (r *Round) onOtherConnections() []*Round {
	if r.Level != Call {
		return nil
	}
	clients, err := r.client.Spares(connectionsFor(r.countAPIServers()) - 1)
	if err != nil {
		return nil
	}
	others := make([]*Round, len(clients))
	for i, client := range clients {
		others[i] = &Round{
			Options: r.Options, client: client, ctx: r.ctx, limiter: r.limiter, background: r.background, samples: r.samples,
			generations: map[webhookKey]generation{}, metrics: metricsReader{off: true},
		}
	}
	return others
}

// countAPIServers returns zero if they cannot be counted now.
func (r *Round) countAPIServers() int {
	if known := r.apiServers.Load(); known > 0 {
		return int(known)
	}
	ctx, cancel := r.withTimeout(requestMargin)
	defer cancel()
	count, err := r.client.APIServers(ctx)
	if err == nil || apierrors.IsForbidden(err) {
		r.apiServers.Store(int32(max(count, 1)))
	}
	return count
}
