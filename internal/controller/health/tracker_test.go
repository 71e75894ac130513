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

// moment is one snapshot of one reference, and what should be believed after it.
type moment struct {
	second                          int
	seen                            finding.Verdict
	failing                         int
	objects, blind, trouble, behind bool
	want                            finding.Verdict
}

func TestWhatIsBelieved(t *testing.T) {
	const healthy, broken = finding.Healthy, finding.Broken
	for name, moments := range map[string][]moment{
		"objects count at once":  {{seen: broken, objects: true, want: broken}},
		"a probe counts thrice":  {{seen: broken, failing: 1}, {seen: broken, failing: 2}, {seen: broken, failing: 3, want: broken}, {seen: healthy, want: healthy}},
		"a blip counts for none": {{seen: healthy, want: healthy}, {seen: broken, failing: 2, want: healthy}},
		"a blind probe is no repair, for a time": {
			{seen: broken, failing: 3, want: broken}, {second: 1, seen: healthy, blind: true, want: broken}, {second: 200, seen: healthy, blind: true, want: healthy},
		},
		"nor is it in a long outage": {
			{seen: broken, failing: 3, want: broken}, {second: 1, seen: healthy, blind: true, trouble: true, want: broken},
			{second: 100, seen: healthy, blind: true, trouble: true, want: broken}, {second: 900, seen: healthy, blind: true, trouble: true, want: broken},
		},
		"a fault that blinds probes is not repaired by a blind one": {
			{seen: broken, failing: 3, blind: true, want: broken}, {second: 1, seen: healthy, blind: true, want: broken}, {second: 2, seen: healthy, want: healthy},
		},
		"a kind that stays behind holds only what rests on it": {
			{seen: healthy, want: healthy}, {second: 1, seen: broken, objects: true, trouble: true, behind: true, want: healthy},
			{second: 900, seen: broken, objects: true, trouble: true, behind: true, want: healthy}, {second: 901, seen: broken, objects: true, trouble: true, want: broken},
		},
		"an API server may settle": {
			{seen: healthy, want: healthy}, {second: 1, seen: broken, objects: true, trouble: true, want: healthy},
			{second: 5, seen: broken, failing: 3, want: healthy}, {second: 20, seen: broken, failing: 4, want: broken},
		},
	} {
		tracker := newTracker(logr.Discard())
		for i, m := range moments {
			now := time.Unix(int64(1000+m.second), 0)
			status := engine.Status{Failing: m.failing, Behind: m.behind}
			status.Kind, status.Verdict = refs.ValidatingWebhooks.Kind, m.seen
			if !m.objects {
				status.ProbedAt = now
			}
			if m.blind {
				status.SkipReason.Symptom = probe.ClientError
			}
			snapshot := &engine.Snapshot{Statuses: []*engine.Status{&status}}
			if m.trouble {
				snapshot.Trouble = errors.New("connection refused")
			}
			tracker.update(snapshot, now)
			if got := tracker.last.results[refs.ValidatingWebhooks][0].verdict; got != m.want {
				t.Errorf("%s, moment %d: believes %q, not %q", name, i, got, m.want)
			}
		}
	}
}
