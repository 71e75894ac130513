package engine

import (
	"slices"
	"time"

	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/trace"
)

// Snapshot is the state of everything that is selected.
type Snapshot struct {
	// Statuses belong to the monitor, and are valid only until its next snapshot.
	Statuses []*Status
	// Unread holds the selectors whose objects have not been read, with state.ErrUnread or the API server's refusal.
	Unread map[ObjectSelector]error
	// Empty lists the selectors that were read and match nothing.
	Empty []ObjectSelector
	// NotInstalled lists the selected kinds that the cluster does not serve, which read as empty.
	NotInstalled []*resource.Type
	// Behind lists the selected kinds whose objects may have come or gone unseen.
	Behind []*resource.Type
	// WatchErr is set while a watch is broken, so that the snapshot may be behind the cluster.
	WatchErr error
	// Connected is set once the API server has answered. RecentOutage is set for a while after a watch broke.
	Connected, RecentOutage bool
}

func (s *Snapshot) setEmpty(selectors []ObjectSelector) {
	s.Empty = slices.DeleteFunc(slices.Clone(selectors), func(selector ObjectSelector) bool { return s.Unread[selector] != nil })
}

// Status is the latest state of one result.
type Status struct {
	trace.Outcome
	// Pending is set while reads or probes of the present objects are outstanding.
	// The outcome is then the previous one, or, if Unknown is set too, no verdict at all.
	Pending, Unknown bool
	// Behind is set while the watch of a kind that the outcome rests on is broken.
	Behind bool
	// Probing is set when what is outstanding is probes.
	Probing bool
	// ProbedAt is when the probes behind the outcome started. It is zero for an outcome of objects alone.
	ProbedAt time.Time
	// Failing counts the rounds of probes in a row that were Degraded or worse.
	Failing int
	// InFlight counts the rounds under way. It is set only for [Schedule.Interval].
	InFlight int
}
