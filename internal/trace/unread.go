package trace

import (
	"errors"
	"fmt"
	"slices"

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

// unreadable is the verdict on an object that plumb does not know.
func (w *walk) unreadable(kind *resource.Type, namespace string, err error) *fault {
	why := w.noteUnread(kind, namespace, err)
	w.unread = &Unread{kind.In(namespace), err}
	if apierrors.IsForbidden(err) {
		return unverified(finding.Forbidden, "%s", why).fixBy("Grant get and list on " + kind.Plural() + ", or run plumb as a user who has them.")
	}
	return unverified("", "%s", why)
}

// noteUnread says, in the summary too, what plumb could not read.
func (w *walk) noteUnread(kind *resource.Type, namespace string, err error) string {
	what := kind.In(namespace)
	switch {
	case errors.Is(err, state.ErrUnread):
		return "Reading " + what + "."
	case apierrors.IsForbidden(err):
		w.note("Not allowed to get or list %s: results that need them say so.", kind.Plural())
		return "Not allowed to read " + what + "."
	}
	w.note("Could not read %s: %s.", kind.Plural(), text.Clip(err.Error()))
	return "Could not read " + what + "."
}

func (w *walk) note(format string, args ...any) {
	if note := text.Printable(fmt.Sprintf(format, args...)); !slices.Contains(w.notes, note) {
		w.notes = append(w.notes, note)
	}
}
