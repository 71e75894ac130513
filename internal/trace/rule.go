package trace

import (
	"errors"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state"
)

// StopsRequests reports whether a finding makes a request pointless, or is about an object that is still being read and may yet do so.
func (f *Finding) StopsRequests() bool {
	if f != nil && f.Unread != nil {
		return errors.Is(f.Unread.Err, state.ErrUnread)
	}
	return f.Is(finding.Broken)
}

// ReferenceNotFound is the finding for a missing object, other than a Service or a Secret, that a rule needs.
func (p *Pass) ReferenceNotFound(kind, name string) *Finding {
	object := kind + " " + name
	if p.State.Offline() {
		return Unverified(finding.ReferenceNotFound, "%s is not in the files.", object).At(object)
	}
	return Broken(finding.ReferenceNotFound, "%s does not exist.", object).At(object).WithFix("Create it, or correct its name")
}
