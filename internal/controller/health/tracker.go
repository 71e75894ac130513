package health

import (
	"errors"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/state/live"
)

const (
	// outageTimeout is how long a broken watch freezes all results, since after an outage the kinds catch up one by one.
	// After that, only the results that depend on the broken watch stay frozen.
	outageTimeout = time.Minute
	// warmUpPeriod is how long after an outage failed probes are ignored: an API server that has just started fails good calls.
	warmUpPeriod = 10 * time.Second
)

// tracker turns the engine's snapshots into reports. It holds back what may be transient or out of date; see debounce.go.
type tracker struct {
	log     logr.Logger
	entries map[key]*entry
	last    *report
	// generation counts the snapshots. An entry with an older one is for a reference that is gone.
	generation int
	// outageSince is zero while the watches work.
	outageSince time.Time
	// warmUntil is the end of the warm-up period after the last outage.
	warmUntil time.Time
	// leaderSince is when this replica last became the leader. Earlier probes confirm no stale result.
	leaderSince time.Time
}

// entry is the tracker's state for one reference.
type entry struct {
	*result
	generation int
	// inconclusiveSince and startingSince are when a new status was first held back for that reason, or zero.
	inconclusiveSince, startingSince time.Time
}

func newTracker(log logr.Logger) *tracker { return &tracker{log: log, entries: map[key]*entry{}} }

// markStale makes every result wait for confirmation, because the previous leader may have written newer ones.
// Call it together with the monitor's Relist and Reprobe.
func (t *tracker) markStale(now time.Time) {
	t.leaderSince, t.last = now, nil
	for _, e := range t.entries {
		stale := *e.result
		stale.stale = true
		e.result = &stale
	}
}

// update returns the new report and the references whose results changed. The report is nil if nothing changed.
func (t *tracker) update(snapshot *engine.Snapshot, now time.Time) (next *report, changed []key) {
	if t.frozen(snapshot.WatchErr, now) {
		return nil, nil
	}
	t.generation++
	next = emptyReport(snapshot)
	kinds := map[string]*resource.Type{}
	for _, kind := range tracedKinds {
		kinds[kind.Kind] = kind
	}
	nearOutage := snapshot.RecentOutage || snapshot.WatchErr != nil
	for _, status := range snapshot.Statuses {
		k := key{kinds[status.Kind], status.Namespace, status.Name, status.ID}
		if t.updateEntry(k, status, nearOutage, now) {
			changed = append(changed, k)
		}
		next.results[k.kind] = append(next.results[k.kind], t.entries[k].result)
	}
	removed := t.removeGone()

	sameResults := len(changed) == 0 && removed == 0
	if sameResults && t.last != nil && t.last.sameKindsAs(next) {
		return nil, nil
	}
	t.last = next
	return next, changed
}

// removeGone removes the entries of references that are not in the latest snapshot, and returns how many those were.
func (t *tracker) removeGone() (removed int) {
	for k, e := range t.entries {
		if e.generation == t.generation {
			continue
		}
		delete(t.entries, k)
		removed++
		if e.alert() != noAlert {
			// A rule that now names another Service is a new reference, so this line closes the old one's fault.
			t.logFor(e.result).Info("A faulty reference was removed or replaced", "reason", e.reason)
		}
	}
	return removed
}

// emptyReport returns a report that has the state of each kind, and no results yet.
func emptyReport(snapshot *engine.Snapshot) *report {
	r := &report{
		results:  map[*resource.Type][]*result{},
		unlisted: sets.New[*resource.Type](), forbidden: sets.New[*resource.Type](),
		behind: sets.New(snapshot.Behind...), notInstalled: sets.New(snapshot.NotInstalled...),
	}
	for selector, err := range snapshot.Unread {
		if errors.Is(err, state.ErrUnread) {
			r.unlisted.Insert(selector.Kind.Type)
		} else {
			r.forbidden.Insert(selector.Kind.Type)
		}
	}
	return r
}

// updateEntry reports whether the reference is new or its result has changed.
func (t *tracker) updateEntry(k key, status *engine.Status, nearOutage bool, now time.Time) bool {
	e, existed := t.entries[k]
	if !existed {
		e = &entry{result: &result{reference: newReference(k, status), pending: true}}
		t.entries[k] = e
	}
	e.generation = t.generation
	if !t.accepts(e, status, nearOutage, now) {
		return !existed
	}
	latest := newResult(k, status)
	latest.expiries = e.expiries.updated(status.Expiries)
	if latest == *e.result {
		return false
	}
	before := e.result
	e.result = new(latest)
	t.logTransition(before, e.result)
	return true
}

// frozen reports whether the watches are in such a state that no result may change.
func (t *tracker) frozen(watchErr error, now time.Time) bool {
	switch {
	case watchErr == nil:
		if !t.outageSince.IsZero() {
			t.outageSince, t.warmUntil = time.Time{}, now.Add(warmUpPeriod)
		}
		return false
	case errors.Is(watchErr, live.ErrRelisting):
		return true
	case t.outageSince.IsZero():
		t.outageSince = now
		t.log.Info("A watch failed; listing again", "why", watchErr.Error())
	}
	return now.Sub(t.outageSince) < outageTimeout
}

func (t *tracker) logFor(r *result) logr.Logger {
	return t.log.WithValues("kind", r.kind.Kind, "namespace", r.namespace, "name", r.name, "subject", r.subject, "verdict", r.verdict)
}

func (t *tracker) logTransition(before, after *result) {
	if before.alert() == after.alert() {
		return
	}
	log := t.logFor(after)
	if after.alert() == noAlert {
		log.Info("Recovered")
		return
	}
	log.Info("Fault", "reason", after.reason, "cause", after.message, "failsOpen", after.failsOpen)
}
