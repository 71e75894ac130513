package trace

import (
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// Unread is what plumb could not read, and the error that it got.
type Unread struct {
	What string
	Err  error
}

// Unreadable is the finding for an object that plumb could not read. Such an object is never taken for missing or healthy.
func (p *Pass) Unreadable(kind *resource.Type, namespace string, err error) *Finding {
	f := Unverified("", "%s", p.NoteUnread(kind, namespace, err))
	f.Unread = &Unread{kind.In(namespace), err}
	if apierrors.IsForbidden(err) {
		return f.WithReason(finding.Forbidden).WithFix("Grant get and list on " + kind.Plural() + ", or run plumb as a user who has them")
	}
	return f
}

// Optional marks a finding about an unread object as one that a wait or an impact can do without.
func (f Finding) Optional() *Finding {
	f.Unread = nil
	return &f
}

// NoteUnread says in the summary what plumb could not read. It returns a sentence for a result's message.
func (p *Pass) NoteUnread(kind *resource.Type, namespace string, err error) string {
	what := kind.In(namespace)
	switch {
	case errors.Is(err, state.ErrUnread):
		return "Reading " + what + "."
	case errors.Is(err, state.ErrNotInDump):
		return "The dump has no " + what + "."
	case apierrors.IsForbidden(err):
		p.Note("Not allowed to get or list %s: results that need them say so.", kind.Plural())
		return "Not allowed to read " + what + "."
	}
	p.Note("Could not read %s: %s.", kind.Plural(), text.Clip(err.Error()))
	return "Could not read " + what + "."
}

func (p *Pass) noteUnreadWorkloads(err error) {
	if err != nil && !errors.Is(err, state.ErrUnread) {
		p.Note("Could not read deployments, statefulsets, daemonsets or replicasets, which show a scale to zero and a rollout.")
	}
}
