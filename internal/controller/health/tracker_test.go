package health

import (
	"errors"
	"testing"
	"time"

	"github.com/go-logr/logr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
)

// step is one snapshot of one reference, and the verdict that should be reported after it.
type step struct {
	second  int
	seen    finding.Verdict
	failing int
	// unprobed is a verdict from objects alone, and clientError a probe that failed on plumb's side.
	unprobed, clientError bool
	// watchBroken is any broken watch, and behind one that this reference depends on.
	watchBroken, behind bool
	want                finding.Verdict
}

func (s step) snapshot(now time.Time) *engine.Snapshot {
	status := &engine.Status{Failing: s.failing, Behind: s.behind}
	status.Kind, status.Verdict = refs.ValidatingWebhooks.Kind, s.seen
	if !s.unprobed {
		status.ProbedAt = now
	}
	if s.clientError {
		status.Skipped.Replica.Symptom = probe.ClientError
	}
	snapshot := &engine.Snapshot{Statuses: []*engine.Status{status}}
	if s.watchBroken {
		snapshot.WatchErr = errors.New("connection refused")
	}
	return snapshot
}

func TestDebouncing(t *testing.T) {
	const healthy, broken = finding.Healthy, finding.Broken
	for name, steps := range map[string][]step{
		"a fault in objects shows at once": {{seen: broken, unprobed: true, want: broken}},
		"a probe must fail three times": {
			{seen: broken, failing: 1},
			{seen: broken, failing: 2},
			{seen: broken, failing: 3, want: broken},
			{seen: healthy, want: healthy},
		},
		"two failures change nothing": {{seen: healthy, want: healthy}, {seen: broken, failing: 2, want: healthy}},
		"a client-side error is no recovery until it has lasted": {
			{seen: broken, failing: 3, want: broken},
			{second: 1, seen: healthy, clientError: true, want: broken},
			{second: 200, seen: healthy, clientError: true, want: healthy},
		},
		"a client-side error during an outage is never a recovery": {
			{seen: broken, failing: 3, want: broken},
			{second: 1, seen: healthy, clientError: true, watchBroken: true, want: broken},
			{second: 100, seen: healthy, clientError: true, watchBroken: true, want: broken},
			{second: 900, seen: healthy, clientError: true, watchBroken: true, want: broken},
		},
		"a fault that causes client-side errors needs a clean probe to recover": {
			{seen: broken, failing: 3, clientError: true, want: broken},
			{second: 1, seen: healthy, clientError: true, want: broken},
			{second: 2, seen: healthy, want: healthy},
		},
		"a watch that stays broken freezes only what depends on it": {
			{seen: healthy, want: healthy},
			{second: 1, seen: broken, unprobed: true, watchBroken: true, behind: true, want: healthy},
			{second: 900, seen: broken, unprobed: true, watchBroken: true, behind: true, want: healthy},
			{second: 901, seen: broken, unprobed: true, watchBroken: true, want: broken},
		},
		"probes that fail just after an outage are ignored": {
			{seen: healthy, want: healthy},
			{second: 1, seen: broken, unprobed: true, watchBroken: true, want: healthy},
			{second: 5, seen: broken, failing: 3, want: healthy},
			{second: 20, seen: broken, failing: 4, want: broken},
		},
	} {
		tracker := newTracker(logr.Discard())
		for i, s := range steps {
			now := time.Unix(int64(1000+s.second), 0)
			tracker.update(s.snapshot(now), now)
			if got := tracker.last.results[refs.ValidatingWebhooks][0].verdict; got != s.want {
				t.Errorf("%s, step %d: reports %q, not %q", name, i, got, s.want)
			}
		}
	}
}
