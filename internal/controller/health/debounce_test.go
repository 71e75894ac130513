package health

import (
	"errors"
	"testing"
	"time"

	"github.com/go-logr/logr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/kinds/ingress"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/trace"
)

func TestABackendThatIsStartingKeepsItsResultForAMinute(t *testing.T) {
	type step struct {
		second     int64
		seen, want finding.Reason
	}
	const zero, notReady, noEndpoints = finding.ScaledToZero, finding.PodsNotReady, finding.NoEndpoints
	for name, steps := range map[string][]step{
		"from zero":         {{0, zero, zero}, {1, notReady, zero}, {30, noEndpoints, zero}, {62, notReady, notReady}},
		"cannot create":     {{0, zero, zero}, {1, finding.SelectorMatchesNoPods, finding.SelectorMatchesNoPods}},
		"the slice is late": {{0, notReady, notReady}, {1, noEndpoints, notReady}, {62, noEndpoints, noEndpoints}},
	} {
		tracker := newTracker(logr.Discard())
		for _, s := range steps {
			status := &engine.Status{}
			status.Kind, status.Stop, status.Verdict, status.Reason = ingress.Type.Kind, trace.NoneReady, finding.Broken, s.seen
			if s.seen == zero {
				status.Verdict = finding.Idle
			}
			tracker.update(&engine.Snapshot{Statuses: []*engine.Status{status}}, time.Unix(s.second, 0))
			if got := tracker.last.results[ingress.Type][0].reason; got != s.want {
				t.Errorf("%s, after %d s: %s, want %s", name, s.second, got, s.want)
			}
		}
	}
}

func TestANewLeaderWritesNoKindWhoseWatchStaysBroken(t *testing.T) {
	tracker, start := newTracker(logr.Discard()), time.Unix(0, 0)
	hook, api := &engine.Status{}, &engine.Status{}
	hook.Kind, api.Kind = refs.ValidatingWebhooks.Kind, refs.APIServices.Kind
	snapshot := &engine.Snapshot{Statuses: []*engine.Status{hook, api}}
	tracker.update(snapshot, start)

	tracker.markStale(start)
	snapshot.WatchErr, snapshot.Behind, hook.Behind = errors.New("bad gateway"), []*resource.Type{refs.ValidatingWebhooks}, true
	if next, _ := tracker.update(snapshot, start); next != nil {
		t.Fatal("there is a report at the start of an outage")
	}
	next, _ := tracker.update(snapshot, start.Add(time.Hour))
	writable := next.withoutStale()
	if !writable.unlisted.Has(refs.ValidatingWebhooks) || writable.results[refs.APIServices][0].pending {
		t.Errorf("only the APIService may be written, but the report is %+v", writable)
	}
}
