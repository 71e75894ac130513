package trace

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/text"
)

// Outcome is a result, with what its callers need beside it.
type Outcome struct {
	finding.Result
	// From is nil for an object that could not be read.
	From *refs.Referrer
	// Ref is nil for a result about the referrer as a whole.
	Ref *refs.Reference
	// Notes say what plumb could not see on the way.
	Notes []string
	// SkipReason is what kept a probe from a replica, and NoCall what kept the API server from making a telling call.
	SkipReason, NoCall probe.Attempt
	Stop               Stop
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
	// reported is set for a fault that a controller has written in a status.
	reported bool
	// parent is set for a result about a route's way in.
	parent *refs.Object
}

func (w *walk) outcome(field, subject string, f *fault) Outcome {
	from := w.from
	f = w.orAwaited(f)
	out := Outcome{
		From: from, UID: from.UID, Ref: w.ref, Stop: w.stop, Awaited: f != nil && f == w.awaited, LooksWide: w.looksWide,
		Notes: w.notes, SkipReason: w.obstacle, NoCall: w.noCall, Unread: w.unread,
		Result: finding.Result{
			Kind: from.Kind.Kind, Namespace: text.Printable(from.Namespace), Name: text.Printable(from.Name), Field: field, Subject: text.Printable(subject),
			Target: w.target(), Verdict: finding.Healthy, Evidence: cmp.Or(w.evidence, finding.Objects), Trace: w.account(f),
		},
	}
	if w.ref != nil {
		out.ID = w.ref.ID
	} else {
		out.ID = refs.FieldID(field, subject)
	}
	if f == nil {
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
	out.stalls, out.reported = f.stalls, f.reported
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

func (w *walk) ignores(reason finding.Reason) bool {
	return slices.ContainsFunc(w.from.Ignore, func(listed string) bool { return strings.EqualFold(listed, string(reason)) })
}
