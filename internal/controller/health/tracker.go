package health

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/go-logr/logr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
)

const (
	// outagePatience is how long nothing is concluded while a watch is broken, since kinds catch up one by one.
	// After that, only what rests on the broken kind waits.
	outagePatience = time.Minute
	// settling is how long after that a probe's fault waits, since an API server that has just started fails good calls.
	settling = 10 * time.Second
	// blindPatience is how long a fault stands while probes fail on plumb's side.
	blindPatience = 2 * time.Minute
)

// tracker turns the monitor's snapshots into what may be told: a probe's failure only once it was retried,
// and a recovery only once it was seen.
type tracker struct {
	log     logr.Logger
	entries map[key]*entry
	last    *picture
	pass    int
	// troubleSince is zero while the watches work.
	troubleSince, settledAt time.Time
}

type entry struct {
	*result
	pass       int
	blindSince time.Time
}

func newTracker(log logr.Logger) *tracker { return &tracker{log: log, entries: map[key]*entry{}} }

// update returns nil if nothing that is believed has changed.
func (t *tracker) update(snapshot *engine.Snapshot, now time.Time) (next *picture, changed []key) {
	if t.waitsForWatches(snapshot.Trouble, now) {
		return nil, nil
	}
	t.pass++
	next = &picture{results: map[*refs.Kind][]*result{}, unread: map[*refs.Kind]error{}, refused: map[*refs.Kind]error{}, notInstalled: snapshot.NotInstalled}
	kinds := map[string]*refs.Kind{}
	for _, kind := range refs.Kinds() {
		kinds[kind.Kind] = kind
	}
	for _, status := range snapshot.Statuses {
		k := key{kinds[status.Kind], status.Namespace, status.Name, status.Subject, status.Field}
		if status.Ref != nil && status.Ref.Call != nil {
			// Webhooks from before v1 may share a name. All but the first keep their field.
			if k.field = ""; t.entries[k] != nil && t.entries[k].pass == t.pass {
				k.field = status.Field
			}
		}
		e := t.entries[k]
		if e == nil {
			e = &entry{result: &result{key: k}}
			t.entries[k], changed = e, append(changed, k)
		}
		unsettled := e.known && !e.faulty() && !status.ProbedAt.IsZero() && status.Fails(finding.Degraded) && status.ProbedAt.Before(t.settledAt)
		if e.pass = t.pass; !unsettled && e.believes(status, snapshot.Shaken || snapshot.Trouble != nil, now) {
			if seen := newResult(k, status); seen != *e.result {
				before := e.result
				e.result, changed = new(seen), append(changed, k)
				t.logChange(before, e.result)
			}
		}
		next.results[k.kind] = append(next.results[k.kind], e.result)
	}
	size := len(t.entries)
	maps.DeleteFunc(t.entries, func(_ key, e *entry) bool { return e.pass != t.pass })

	for pick, err := range snapshot.Unread {
		if errors.Is(err, state.ErrUnread) {
			next.unread[pick.Kind] = err
		} else {
			next.refused[pick.Kind] = err
		}
	}
	if t.last != nil && len(changed) == 0 && size == len(t.entries) && t.last.knowsSameKinds(next) {
		return nil, nil
	}
	t.last = next
	return next, changed
}

func (t *tracker) waitsForWatches(trouble error, now time.Time) bool {
	switch {
	case trouble == nil:
		if !t.troubleSince.IsZero() {
			t.troubleSince, t.settledAt = time.Time{}, now.Add(settling)
		}
		return false
	case t.troubleSince.IsZero():
		t.troubleSince = now
		t.log.Info("Reading the cluster again", "why", trouble.Error())
	}
	return now.Sub(t.troubleSince) < outagePatience
}

// believes reports whether a status may replace the entry's result. Shaken is set around an outage of the API server.
func (e *entry) believes(status *engine.Status, shaken bool, now time.Time) bool {
	probed := !status.ProbedAt.IsZero()
	if status.Pending || status.Behind || probed && status.Verdict.AtLeast(finding.Degraded) && status.Failing < controller.ProbeAttempts {
		return false
	}
	// A probe that saw less than the last one must pass neither for a repair nor for a new doubt.
	repaired := e.faulty() && !status.Verdict.AtLeast(finding.Degraded)
	sawLess := blind(status) && (!e.blind || repaired) || shaken && hindered(status)
	// After a restart, the last probe is the previous process's.
	compared := e.probed || !e.known && (status.SkipReason.Throttled() || status.NoCall.Throttled())
	worse := status.Verdict.AtLeast(finding.AtRisk) && status.Verdict.Compare(e.verdict) > 0
	if !probed || !compared || !sawLess || worse {
		e.blindSince = time.Time{}
		return true
	}
	if e.blindSince.IsZero() || shaken {
		e.blindSince = now
	}
	return now.Sub(e.blindSince) > blindPatience
}

func blind(status *engine.Status) bool {
	return status.SkipReason.Symptom == probe.ClientError || status.NoCall.Symptom == probe.ClientError
}

func hindered(status *engine.Status) bool {
	return status.SkipReason.Symptom != probe.NotTried || status.NoCall.Symptom != probe.NotTried
}

func (t *tracker) logChange(before, after *result) {
	if before.alarm() == after.alarm() {
		return
	}
	values := []any{"kind", after.kind.Kind, "namespace", after.namespace, "name", after.name, "subject", after.subject, "verdict", after.verdict}
	if after.alarm() == (alarm{}) {
		t.log.Info("Recovered", values...)
		return
	}
	t.log.Info("Fault", slices.Concat(values, []any{"reason", after.reason, "cause", after.message, "failsOpen", after.failsOpen})...)
}
