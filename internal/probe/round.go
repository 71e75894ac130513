package probe

import (
	"context"
	"sync"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/memo"
	"github.com/kubeplumb/plumb/internal/probe/sample"
	"github.com/kubeplumb/plumb/internal/refs"
)

// Level says how far probes go.
type Level string

// The levels, each of which includes the one before.
const (
	None    Level = "none"
	Connect Level = "connect"
	Call    Level = "call"
)

// Options are the same for every round of a run.
type Options struct {
	Level Level
	// DialExternal allows connections from here to hosts that objects name.
	DialExternal bool
	// Direct is for a process in a pod: it dials replicas itself in place of port-forward.
	Direct bool
	// Discovery adds the calls to aggregated APIs to level Connect.
	Discovery bool
	// RequestIngress sends a request through each Ingress's address, for each host and path.
	RequestIngress bool
	// Retried is for a caller that looks again anyway: a call that fails is not repeated at once.
	Retried bool
	// Thorough is for a caller that needs every outcome more than a quick answer: it waits out throttling, and other webhooks' timeouts.
	Thorough bool
	// Home is the namespace in which the user most likely has rights.
	Home string
}

func (o Options) wouldCall(ref *refs.Reference) bool {
	return o.Level == Call || o.Level == Connect && o.Discovery && ref.Call.Aggregation != nil
}

// Round is one look at the backends. It makes each distinct observation once.
type Round struct {
	Options
	client *kube.Client
	ctx    context.Context
	cancel context.CancelFunc

	*crowd
	// asked counts the observations that the trace wants, and helpers all else that runs.
	asked    sync.WaitGroup
	helpers  *sync.WaitGroup
	observed func()

	samples    *sample.Source
	handshakes memo.Map[handshakeKey, Handshake]
	controls   memo.Map[controlKey, control]
	dryRuns    memo.Map[dryRunKey, dryRun]
	freshness  memo.Map[int, freshness]
	dials      memo.Map[dialKey, proxied]
	metrics    metricsReader
	// others returns a round for each further connection on which real calls are repeated.
	others func() []*Round

	mu         sync.Mutex
	replicas   map[replicaKey]*Replica
	endToEnds  map[endToEndKey]*EndToEnd
	entrances  map[visitKey]*Attempt
	services   map[serviceKey]*Handshake
	rejections []rejection
	// epochs has the webhooks that were called.
	epochs    map[webhookKey]epoch
	lastEpoch int
}

// NewRound starts a round that calls observed, from any goroutine, each time that an observation is in.
func NewRound(ctx context.Context, client *kube.Client, options Options, observed func()) *Round {
	ctx, cancel := context.WithCancel(ctx)
	r := &Round{
		Options: options, client: client, ctx: ctx, cancel: cancel, observed: observed, helpers: &sync.WaitGroup{},
		samples:  sample.NewSource(client, options.Home),
		replicas: map[replicaKey]*Replica{}, endToEnds: map[endToEndKey]*EndToEnd{}, entrances: map[visitKey]*Attempt{},
		epochs: map[webhookKey]epoch{}, services: map[serviceKey]*Handshake{},
	}
	r.others = sync.OnceValue(r.onOtherConnections)
	r.crowd = newCrowd(r)
	return r
}

// Wait returns when every observation that was started is in.
func (r *Round) Wait() { r.asked.Wait() }

// Close ends the round, and returns when nothing of it runs.
func (r *Round) Close() {
	r.cancel()
	r.asked.Wait()
	r.helpers.Wait()
}

// observe makes an observation in the background, unless the round already has it or is making it.
func observe[K comparable, V any](r *Round, results map[K]*V, key K, look func() *V) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, started := results[key]; started {
		return
	}
	results[key] = nil
	r.asked.Go(func() {
		var result *V
		r.admit(r.ctx, func() { result = look() })
		// What a cancelled probe saw is not the backend's doing.
		if r.ctx.Err() == nil {
			r.mu.Lock()
			results[key] = result
			r.mu.Unlock()
			r.observed()
		}
	})
}
