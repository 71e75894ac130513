package trace

import (
	"fmt"

	"github.com/kubeplumb/plumb/finding"
)

// Finding is what a hop has to report. A nil Finding means that the hop passed.
// Its methods return a changed copy, so one finding can be shared by several results.
type Finding struct {
	Verdict finding.Verdict
	Reason  finding.Reason
	// Message names the cause. It must not name the referrer, so that references with one cause share one message.
	Message string
	Fix     Fix
	// Location is the last step of the path that the report shows, such as "no such port".
	Location string
	// Consequence replaces the kind's usual one.
	Consequence string
	// Replicas names the pods or addresses that fail.
	Replicas []string

	// Hangs is set where callers wait until their timeout.
	Hangs bool
	// Awaited makes a wait keep waiting on an Idle or Unverified finding, because time may resolve it.
	Awaited bool
	// Stuck is set where the reason usually goes away by itself, but is known not to here.
	Stuck bool
	// FromStatus is set where the finding only relays what a controller wrote in a status.
	FromStatus bool
	// Unread is set where the verdict is Unverified because an object could not be read.
	Unread *Unread
}

func newFinding(verdict finding.Verdict, reason finding.Reason, format string, args []any) *Finding {
	return &Finding{Verdict: verdict, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Broken is a finding that requests fail.
func Broken(reason finding.Reason, format string, args ...any) *Finding {
	return newFinding(finding.Broken, reason, format, args)
}

// Unverified is a finding that plumb cannot tell. The reason may be empty.
func Unverified(reason finding.Reason, format string, args ...any) *Finding {
	return newFinding(finding.Unverified, reason, format, args)
}

// Idle is a finding that nothing uses the backend.
func Idle(format string, args ...any) *Finding { return newFinding(finding.Idle, "", format, args) }

// Healthy is for a result that passes and needs a message.
func Healthy(format string, args ...any) *Finding {
	return newFinding(finding.Healthy, "", format, args)
}

// Is reports whether there is a finding with this verdict.
func (f *Finding) Is(verdict finding.Verdict) bool { return f != nil && f.Verdict == verdict }

// AtLeast reports whether there is a finding with this verdict or a worse one.
func (f *Finding) AtLeast(verdict finding.Verdict) bool {
	return f != nil && f.Verdict.AtLeast(verdict)
}

// WithVerdict changes the verdict.
func (f Finding) WithVerdict(verdict finding.Verdict) *Finding {
	f.Verdict = verdict
	return &f
}

// WithReason changes the reason.
func (f Finding) WithReason(reason finding.Reason) *Finding {
	f.Reason = reason
	return &f
}

// WithMessage replaces the message.
func (f Finding) WithMessage(message string) *Finding {
	f.Message = message
	return &f
}

// Append adds a sentence to the message.
func (f Finding) Append(format string, args ...any) *Finding {
	f.Message += " " + fmt.Sprintf(format, args...)
	return &f
}

// At sets the location.
func (f Finding) At(location string) *Finding {
	f.Location = location
	return &f
}

// WithFix sets the fix. See [Fix] for the form of the advice.
func (f Finding) WithFix(advice string, commands ...Command) *Finding {
	f.Fix = Fix{advice, commands}
	return &f
}

// WithFixOf takes the fix of another finding.
func (f Finding) WithFixOf(other *Finding) *Finding {
	f.Fix = other.Fix
	return &f
}

// WithConsequence sets the consequence, which is a whole sentence.
func (f Finding) WithConsequence(consequence string) *Finding {
	f.Consequence = consequence
	return &f
}

// WithReplicas names the replicas that fail.
func (f Finding) WithReplicas(names []string) *Finding {
	f.Replicas = names
	return &f
}

// Hanging marks a finding as one under which callers wait until their timeout.
func (f Finding) Hanging() *Finding {
	f.Hangs = true
	return &f
}

// Relayed marks a finding as one that comes from a controller's status.
func (f Finding) Relayed() *Finding {
	f.FromStatus = true
	return &f
}

// Await marks a finding as one that time may resolve. It changes nothing outside a wait.
func (p *Pass) Await(f *Finding) *Finding {
	if !p.Waiting {
		return f
	}
	awaited := *f
	awaited.Awaited = true
	return &awaited
}

// Worse returns the finding that matters more, or the first if they matter alike. Either may be nil.
// A finding that is awaited matters more than any under which requests still work.
func Worse(a, b *Finding) *Finding {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	case a.Awaited && !b.AtLeast(finding.Degraded):
		return a
	case b.Awaited && !a.AtLeast(finding.Degraded):
		return b
	case b.Verdict.Compare(a.Verdict) > 0:
		return b
	}
	return a
}
