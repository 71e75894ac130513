package probe

import (
	"time"

	"github.com/kubeplumb/plumb/internal/refs"
)

// Address is one replica: a pod, or a host that an object names.
type Address struct {
	Namespace, Pod string
	Host           string
	Port           int32
}

// replicaKey holds all that makes two references' probes of a replica differ.
type replicaKey struct {
	Address
	serverName, path, flavour string
	timeout                   time.Duration
}

type endToEndKey struct {
	ref *refs.Reference
	// replicas makes a call that was made before the endpoints changed count for nothing.
	replicas string
}

// Want starts an observation that the trace asked for.
type Want func(*Round)

// View answers the trace's questions from what a round has seen so far. It starts nothing.
type View struct {
	Options
	round *Round
	wants []Want
}

// View starts a pass over the round.
func (r *Round) View() *View { return &View{Options: r.Options, round: r} }

// TakeWants returns what was wanted since the last call.
func (v *View) TakeWants() []Want {
	wants := v.wants
	v.wants = nil
	return wants
}

// Replica returns what was seen of one replica, or nil while that is wanted.
func (v *View) Replica(ref *refs.Reference, at Address) *Replica {
	key := replicaKey{Address: at, serverName: ServerName(ref), path: Path(ref), flavour: flavour(ref.Call), timeout: ref.Call.Timeout}
	v.round.mu.Lock()
	defer v.round.mu.Unlock()
	seen := v.round.replicas[key]
	if seen == nil {
		v.wants = append(v.wants, func(r *Round) {
			observe(r, r.replicas, key, func() *Replica { return r.observeReplica(ref, at) })
		})
	}
	return seen
}

// EndToEnd returns what the API server's calls showed. Webhooks are all of the
// cluster's, since its errors give a webhook's name and several may share one.
func (v *View) EndToEnd(ref *refs.Reference, replicas string, webhooks Webhooks) EndToEnd {
	key := endToEndKey{ref, replicas}
	v.round.mu.Lock()
	defer v.round.mu.Unlock()
	var result EndToEnd
	switch seen := v.round.endToEnds[key]; {
	case seen != nil:
		result = *seen
	case v.Level == Call:
		v.wants = append(v.wants, func(r *Round) {
			observe(r, r.endToEnds, key, func() *EndToEnd { return r.observeEndToEnd(ref, webhooks) })
		})
	}
	if result.Passes+result.Failures > 0 {
		return result
	}
	for _, rejection := range v.round.rejections {
		if rejection.blames(ref, webhooks) {
			return EndToEnd{Failures: 1, Failure: Classify(rejection.cause)}
		}
	}
	return result
}
