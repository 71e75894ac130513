// Package trace follows a reference, and stops at the first hop that fails:
//
//	reference → Service → port → endpoints → connection → TLS → answer
//
// It does no I/O. It asks views of the state and of the probes, which note what
// they lack; a result is final once a pass over its referrer lacked nothing.
package trace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// Input is all that a trace depends on.
type Input struct {
	State  *state.View
	Probes *probe.View
	Now    time.Time
	// Rollouts makes replicas that are about to be replaced count for nothing.
	Rollouts bool
	// Hops makes each result carry its Trace.
	Hops bool
}

// Outcome is a result, with what its callers need beside it.
type Outcome struct {
	finding.Result
	// From is nil for an object that could not be read.
	From *refs.Referrer
	// Ref is nil for a result about the referrer as a whole.
	Ref *refs.Reference
	// Notes say what plumb could not see on the way.
	Notes []string
	// Obstacle is what kept a probe from a replica, and NoCall what kept the API server from making a telling call.
	Obstacle, NoCall probe.Attempt
	Stop             Stop
	// UID is the referrer's.
	UID types.UID
	// Awaited is set for a doubt that time may remove.
	Awaited bool
	// Unread is set when the verdict is Unverified for want of an object.
	Unread *Unread
	// LooksWide is set when the verdict may turn on objects outside the namespaces of the referrer and its Service.
	LooksWide bool

	// stalls is set when calls to the backend wait out their timeout.
	stalls bool
}

// Unread is what plumb could not read, and the error that it got.
type Unread struct {
	What string
	Err  error
}

// Referrer traces the references of an object that are in scope. It gives at least one outcome.
func Referrer(in Input, referrer *refs.Referrer, inScope func(*refs.Reference) bool) []Outcome {
	if referrer.NEGs != nil {
		return negs(in, referrer)
	}
	if referrer.Route != nil {
		return route(in, referrer, inScope)
	}
	outcomes := make([]Outcome, 0, len(referrer.References))
	for _, ref := range referrer.References {
		if inScope(ref) {
			w := &walk{Input: in, from: referrer, ref: ref}
			outcomes = append(outcomes, w.outcome(ref.Field, ref.Subject, w.reference()))
		}
	}
	if referrer.Entrance != nil {
		outcomes = append(outcomes, entrance(in, referrer)...)
		recordEntrance(outcomes)
	}
	if len(outcomes) > 0 {
		return outcomes
	}
	w := &walk{Input: in, from: referrer}
	if referrer.Unused != "" {
		return []Outcome{w.outcome("webhooks", "", &fault{verdict: finding.Idle, message: "Never called: " + referrer.Unused + "."})}
	}
	return []Outcome{w.outcome("spec", "", &fault{verdict: finding.Healthy, message: "It names no Service."})}
}

// walk is one reference on its way through the hops.
type walk struct {
	Input
	from *refs.Referrer
	ref  *refs.Reference

	// What the hops so far have found.
	service          *state.Service
	evidence         finding.Evidence
	notes            []string
	obstacle, noCall probe.Attempt
	stop             Stop
	unread           *Unread
	port             corev1.ServicePort
	// awaited is the first doubt that time may remove. For a wait it outranks a mere risk.
	awaited   *fault
	looksWide bool
	trail     *trail
}

// fault is why a walk ended other than plainly Healthy.
type fault struct {
	verdict finding.Verdict
	reason  finding.Reason
	// message must not name the referrer, so that references which share the cause share it.
	message string
	fix     string
	// hop is the end of the path, past the Service.
	hop string
	// consequence is set where the kind's usual one does not apply.
	consequence string
	replicas    []string
	stalls      bool
}

func broken(reason finding.Reason, format string, args ...any) *fault {
	return &fault{verdict: finding.Broken, reason: reason, message: fmt.Sprintf(format, args...)}
}

func unverified(reason finding.Reason, format string, args ...any) *fault {
	return broken(reason, format, args...).as(finding.Unverified)
}

func (f *fault) as(verdict finding.Verdict) *fault {
	changed := *f
	changed.verdict = verdict
	return &changed
}

func (f *fault) at(hop string) *fault {
	f.hop = hop
	return f
}

// also adds a sentence to the message.
func (f *fault) also(format string, args ...any) *fault {
	f.message += " " + fmt.Sprintf(format, args...)
	return f
}

// fixBy sets the fix: a line of advice, and then a line for each command.
func (f *fault) fixBy(advice string, commands ...string) *fault {
	lines := slices.Concat([]string{advice}, commands)
	for i := range lines {
		lines[i] = text.Printable(lines[i])
	}
	f.fix = strings.Join(lines, "\n")
	return f
}

func worse(a, b *fault) *fault {
	if a == nil || b != nil && b.verdict.Compare(a.verdict) > 0 {
		return b
	}
	return a
}

func (w *walk) reference() *fault {
	ref := w.ref
	switch {
	case ref.Opaque != "":
		return w.orRequested(unverified("", "%s", ref.Opaque))
	case ref.Call == nil && !ref.HasService():
		return &fault{verdict: finding.Healthy, message: "The API server serves it itself."}
	case ref.Unused != "":
		return w.unused()
	case ref.Call != nil:
		return w.called()
	}
	replicas, f := w.replicas()
	if f != nil {
		return w.orRequested(f)
	}
	if f := w.rollout(replicas); f != nil {
		return f
	}
	if f := w.routed(replicas); f != nil {
		return f
	}
	return w.requested()
}

// unused still names a fault, which would show as soon as the reference is used.
func (w *walk) unused() *fault {
	idle := &fault{verdict: finding.Idle, message: "Never called: " + w.ref.Unused + "."}
	if !w.ref.HasService() {
		return idle
	}
	if _, f := w.replicas(); f != nil && f.verdict == finding.Broken {
		idle.reason, idle.hop = f.reason, f.hop
		idle.also("%s", f.message)
	}
	return idle
}

func (w *walk) outcome(field, subject string, f *fault) Outcome {
	from := w.from
	f = w.orAwaited(f)
	out := Outcome{Awaited: f != nil && f == w.awaited, From: from, Ref: w.ref, Notes: w.notes, Obstacle: w.obstacle, NoCall: w.noCall, Stop: w.stop, UID: from.UID, Unread: w.unread, Result: finding.Result{
		Kind: from.Kind.Kind, Namespace: from.Namespace, Name: from.Name, Field: field, Subject: text.Printable(subject),
		Target: w.target(), Verdict: finding.Healthy, Evidence: cmp.Or(w.evidence, finding.Objects), Trace: w.account(f),
	}}
	if out.LooksWide = w.looksWide; f == nil {
		return out
	}
	out.Verdict, out.Reason, out.Message, out.Fix = f.verdict, f.reason, text.Printable(f.message), f.fix
	if f.verdict == finding.Healthy {
		return out
	}
	// No command on a cluster mends a file.
	if advice, _, commands := strings.Cut(f.fix, "\n"); commands && (w.unapplied() || w.service != nil && w.service.Source != nil) {
		out.Fix = strings.TrimSuffix(advice, ":") + "."
	}
	out.stalls = f.stalls
	out.Consequence = text.Printable(cmp.Or(f.consequence, w.consequence(f)))
	for _, hop := range []string{w.backendHop(), f.hop} {
		if hop != "" {
			out.Path = append(out.Path, text.Printable(hop))
		}
	}
	for _, replica := range f.replicas {
		out.FailingReplicas = append(out.FailingReplicas, text.Printable(replica))
	}
	out.Ignored = w.ignores(cmp.Or(f.reason, finding.Reason(f.verdict)))
	return out
}

func (w *walk) target() *finding.Target {
	switch ref := w.ref; {
	case ref == nil:
	case ref.HasService():
		return &finding.Target{Namespace: text.Printable(ref.Service.Namespace), Name: text.Printable(ref.Service.Name), Port: text.Printable(ref.Port.String())}
	case ref.URL != "":
		return &finding.Target{URL: text.Printable(ref.URL)}
	}
	return nil
}

func (w *walk) backendHop() string {
	switch {
	case w.ref == nil:
		return ""
	case w.ref.HasService():
		return "Service " + w.ref.Service.String() + ":" + w.ref.Port.String()
	}
	return w.ref.URL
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
