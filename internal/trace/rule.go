package trace

import (
	"errors"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
)

// CheckTrafficAfter is [Pass.CheckTraffic] for a reference whose rule has been checked first. That finding may be nil.
func (p *Pass) CheckTrafficAfter(ref *refs.Reference, rule *Finding) Result {
	if rule == nil || ref.Unused != "" {
		return p.CheckTraffic(ref)
	}
	if rule.StopsRequests() {
		defer p.SuspendProbes()()
		result := p.CheckTraffic(ref)
		result.Finding = rule
		return result
	}
	result := p.CheckTraffic(ref)
	if Worse(result.Finding, rule) == rule {
		result.Finding, result.Evidence = rule, finding.Objects
	}
	return result
}

// StopsRequests reports whether a finding makes a request pointless, or is about an object that is still being read and may yet do so.
func (f *Finding) StopsRequests() bool {
	if f != nil && f.Unread != nil {
		return errors.Is(f.Unread.Err, state.ErrUnread)
	}
	return f.Is(finding.Broken)
}

// SuspendProbes lowers the probe level to none, until resume is called.
func (p *Pass) SuspendProbes() (resume func()) {
	allowed := p.Probes
	p.Probes = noProbes{allowed}
	return func() { p.Probes = allowed }
}

// noProbes allows none of the probes that it wraps.
type noProbes struct{ Probes }

func (noProbes) Settings() probe.Options { return probe.Options{Level: probe.None} }

// ReferenceNotFound is the finding for a missing object, other than a Service or a Secret, that a rule needs.
func (p *Pass) ReferenceNotFound(kind, name string) *Finding {
	object := kind + " " + name
	if p.State.Offline() {
		return Unverified(finding.ReferenceNotFound, "%s is not in the files.", object).At(object)
	}
	return Broken(finding.ReferenceNotFound, "%s does not exist.", object).At(object).WithFix("Create it, or correct its name")
}
