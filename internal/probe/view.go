package probe

import (
	"time"

	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/internal/refs"
)

// Address is one replica: a pod, a host to dial from here, or both.
type Address struct {
	Namespace, Pod string
	Host           string
	Port           int32
	// clusterIP is set when Host is a Service's.
	clusterIP bool
	// plainHTTP makes pods/proxy speak no TLS.
	plainHTTP bool
}

// replicaKey holds all that makes two references' probes of a replica differ.
type replicaKey struct {
	Address
	serverName, path, variant string
	timeout                   time.Duration
}

type endToEndKey struct {
	ref *refs.Reference
	// replicas makes a call that was made before the endpoints changed count for nothing.
	replicas string
}

type serviceKey struct {
	Address
	replicas string
}

// Want is an observation that the trace asked for. It can be made in any round.
type Want struct {
	start func(*Round)
	stage func(*Round) Stage
}

// Stage is how far a round has got with some wants.
type Stage int

// The stages, in order.
const (
	Unstarted Stage = iota
	Started
	Done
)

// Start makes the observations that the round is not making already.
func (r *Round) Start(wants []Want) {
	for _, want := range wants {
		want.start(r)
	}
}

// Stage is that of the want that is furthest behind.
func (r *Round) Stage(wants []Want) Stage {
	r.mu.Lock()
	defer r.mu.Unlock()
	stage := Done
	for _, want := range wants {
		stage = min(stage, want.stage(r))
	}
	return stage
}

// ask returns an observation of the view's round, or wants it. The caller holds the round's lock.
func ask[K observationKey, V observation](v *View, results func(*Round) map[K]*V, key K, look func(*Round) *V) *V {
	if seen := results(v.round)[key]; seen != nil {
		return seen
	}
	v.wants = append(v.wants, Want{
		start: func(r *Round) { observe(r, results(r), key, func() *V { return look(r) }) },
		stage: func(r *Round) Stage {
			seen, started := results(r)[key]
			switch {
			case seen != nil:
				return Done
			case started:
				return Started
			}
			return Unstarted
		},
	})
	return nil
}

// View answers the trace's questions from what a round has seen so far. It starts nothing.
type View struct {
	Options
	round *Round
	wants []Want
}

// View starts a pass over the round.
func (r *Round) View() *View { return &View{Options: r.Options, round: r} }

// Settings says which probes are allowed.
func (v *View) Settings() Options { return v.Options }

// TakeWants returns what was wanted since the last call.
func (v *View) TakeWants() []Want {
	wants := v.wants
	v.wants = nil
	return wants
}

// Replica returns what was seen of one replica, or nil while that is wanted.
func (v *View) Replica(ref *refs.Reference, at Address) *Replica {
	key := replicaKey{Address: at, serverName: ServerName(ref), path: Path(ref), timeout: ref.Call.Timeout}
	if v.calls(ref) {
		key.variant = requestVariant(ref.Call)
	}
	v.round.mu.Lock()
	defer v.round.mu.Unlock()
	results := func(r *Round) map[replicaKey]*Replica { return r.replicas }
	return ask(v, results, key, func(r *Round) *Replica { return r.observeReplica(ref, at) })
}

// Service returns how a handshake from here with a Service's cluster IP went while it had these replicas, or nil while that is wanted.
func (v *View) Service(ref *refs.Reference, clusterIP, replicas string) *Handshake {
	at := Address{Host: clusterIP, Port: ref.Port.IntVal, clusterIP: true}
	look := func(r *Round) *Handshake {
		handshake, _ := r.viaTunnel(r.ctx, ref, at, call{})
		return &handshake
	}
	v.round.mu.Lock()
	defer v.round.mu.Unlock()
	return ask(v, func(r *Round) map[serviceKey]*Handshake { return r.services }, serviceKey{at, replicas}, look)
}

// EndToEnd returns what the API server's calls showed. Webhooks are all of the
// cluster's, since its errors give a webhook's name and several may share one.
func (v *View) EndToEnd(ref *refs.Reference, replicas string, webhooks Webhooks) EndToEnd {
	key := endToEndKey{ref, replicas}
	v.round.mu.Lock()
	defer v.round.mu.Unlock()
	var result EndToEnd
	if v.calls(ref) {
		look := func(r *Round) *EndToEnd { return r.observeEndToEnd(ref, webhooks) }
		result = ptr.Deref(ask(v, func(r *Round) map[endToEndKey]*EndToEnd { return r.endToEnds }, key, look), result)
	}
	if result.Passes+result.Failures > 0 {
		return result
	}
	for _, rejection := range v.round.rejections[v.round.generations[keyOf(ref)].rejections:] {
		if rejection.blames(ref, webhooks) {
			return EndToEnd{Failures: 1, Failure: Classify(rejection.cause)}.withOrigin(rejection.origin)
		}
	}
	return result
}
