package probe

import (
	"context"
	"net/url"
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
	// Apps allows probes of the apps behind Ingresses and routes, and of their controllers.
	Apps bool
	// AppRequests adds the requests for those apps to level Connect, which sends webhooks no review.
	AppRequests bool
	// EveryReplica sends each request through all of a controller's replicas. Otherwise requests are spread over them.
	EveryReplica bool
	// RequestIngress sends a request through each Ingress's address, for each host and path.
	RequestIngress bool
	// URL is the one that plumb why was asked about, or nil. It has a path, and no user or password.
	URL *url.URL
	// Retried is for a caller that looks again anyway: a call that fails is not repeated at once.
	Retried bool
	// Thorough is for a caller that needs every outcome more than a quick answer:
	// it waits out throttling, and other webhooks' timeouts.
	Thorough bool
	// Home is the namespace in which the user most likely has rights.
	Home string
}

// AppLevel is the level for the apps behind Ingresses and routes.
func (o Options) AppLevel() Level {
	switch {
	case !o.Apps:
		return None
	case o.Level == Connect && o.AppRequests:
		return Call
	}
	return o.Level
}

// wouldCall reports whether the level gives a backend the API server's request, before any limit on that backend.
func (o Options) wouldCall(ref *refs.Reference) bool {
	if o.Level == Connect {
		return o.Discovery && ref.Call.Aggregation != nil
	}
	return o.Level == Call
}

// Round is one look at the backends. It makes each distinct observation once.
type Round struct {
	Options
	client *kube.Client
	ctx    context.Context
	cancel context.CancelFunc

	*limiter
	// observations counts the goroutines for what the trace wants, and background all others.
	observations sync.WaitGroup
	background   *sync.WaitGroup
	observed     func()

	samples     *sample.Source
	handshakes  memo.Map[handshakeKey, Handshake]
	baselines   memo.Map[baselineKey, baseline]
	dryRuns     memo.Map[dryRunKey, dryRun]
	freshness   memo.Map[int, freshness]
	dials       memo.Map[dialKey, proxied]
	metrics     metricsReader
	appProbes   memo.Map[appProbeKey, AppReplica]
	proxiedApps memo.Map[proxiedKey, Answer]
	proxies     memo.Map[ControllerReplica, *controllerProxy]
	// others returns a round for each further connection on which real calls are repeated.
	others func() []*Round

	mu              sync.Mutex
	replicas        map[replicaKey]*Replica
	endToEnds       map[endToEndKey]*EndToEnd
	ingressRequests map[ingressKey]*Attempt
	services        map[serviceKey]*Handshake
	visits          map[visitKey]*Visited
	rejections      []rejection
	// generations has the webhooks that were called.
	generations    map[webhookKey]generation
	lastGeneration int
}

// NewRound starts a round that calls observed, from any goroutine, each time that an observation is in.
func NewRound(ctx context.Context, client *kube.Client, options Options, observed func()) *Round {
	ctx, cancel := context.WithCancel(ctx)
	r := &Round{
		Options: options, client: client, ctx: ctx, cancel: cancel, observed: observed, background: &sync.WaitGroup{},
		samples:         sample.NewSource(client, options.Home),
		replicas:        map[replicaKey]*Replica{},
		endToEnds:       map[endToEndKey]*EndToEnd{},
		ingressRequests: map[ingressKey]*Attempt{},
		services:        map[serviceKey]*Handshake{},
		visits:          map[visitKey]*Visited{},
		generations:     map[webhookKey]generation{},
	}
	r.others = sync.OnceValue(r.onOtherConnections)
	r.limiter = newLimiter(r)
	return r
}

// Wait returns when every observation that was started is in.
func (r *Round) Wait() { r.observations.Wait() }

// Close ends the round, and returns when nothing of it runs.
func (r *Round) Close() {
	r.cancel()
	r.observations.Wait()
	r.background.Wait()
}

// observe makes an observation in the background, unless the round already has it or is making it.
func observe[K observationKey, V observation](r *Round, results map[K]*V, key K, look func() *V) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, started := results[key]; started {
		return
	}
	results[key] = nil
	r.observations.Go(func() {
		var result *V
		r.runLimited(r.ctx, func() { result = logged(r, key, look) })
		// What a cancelled probe saw is not the backend's doing.
		if r.ctx.Err() == nil {
			r.mu.Lock()
			results[key] = result
			r.mu.Unlock()
			r.observed()
		}
	})
}
