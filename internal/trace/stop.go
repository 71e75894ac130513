package trace

import (
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
)

// Stop is where the objects ended a walk short of a ready endpoint. The aggregator tells these apart, whatever their cause.
type Stop int

// The stops, in the order of the hops.
const (
	NoStop Stop = iota
	ServiceUnread
	ServiceMissing
	ServiceExternal
	PortMissing
	SlicesUnread
	SlicesMissing
	NoneReady
)

// Backend follows a reference to a Service as far as its endpoints, and no further.
func Backend(view *state.View, ref *refs.Reference) Outcome {
	w := &walk{Input: Input{State: view}, from: ref.From, ref: ref}
	_, f := w.replicas()
	return w.outcome(ref.Field, ref.Subject, f)
}
