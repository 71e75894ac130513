package trace

import (
	"cmp"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
)

// orRequested lets a request settle a backend that objects cannot.
func (w *walk) orRequested(f *fault) *fault {
	if f.verdict != finding.Unverified || f.reason != "" || w.unread != nil {
		return f
	}
	if failed := w.requested(); failed != nil || w.evidence == finding.EndToEnd {
		return failed
	}
	return f
}

// requested judges a request through the Ingress's address, where the user asked for one.
func (w *walk) requested() *fault {
	if w.from.Entrance == nil || w.from.Entrance.Address == "" || !w.Probes.RequestIngress {
		return nil
	}
	attempt := w.Probes.Entrance(w.ref)
	if attempt == nil {
		return nil
	}
	w.evidence = finding.EndToEnd
	reason := cmp.Or(tlsReasons[attempt.Symptom], finding.BadResponse)
	switch attempt.Symptom {
	case probe.Worked:
		return nil
	case probe.Refused, probe.Unreachable:
		reason = finding.ConnectionRefused
	case probe.TimedOut:
		reason = finding.ResponseTimeout
	}
	return broken(reason, "A request through the address %s fails (%s).", w.from.Entrance.Address, attempt.Text).
		at("a request").fixBy("See what the controller says of the Ingress:", w.onReferrer("describe"))
}
