package probe

import (
	"fmt"

	"github.com/kubeplumb/plumb/internal/refs"
)

// calls reports whether a backend gets the API server's request, and not only a connection.
func (o Options) calls(ref *refs.Reference) bool {
	return o.wouldCall(ref) && ref.Limit.Restriction == refs.Unrestricted
}

// Lowers returns the level that a limit sets, and whether that is less than the run would do.
func (o Options) Lowers(ref *refs.Reference, limit refs.ProbeLimit) (Level, bool) {
	switch limit.Restriction {
	case refs.ConnectOnly:
		return Connect, o.wouldCall(ref)
	case refs.NoProbes:
		return None, o.Level != None
	}
	return o.Level, false
}

// limitedFor returns a webhook that a dry run of the request may reach and must not, or nil.
func (w Webhooks) limitedFor(request refs.Request) *refs.Reference {
	for _, limited := range w.Limited {
		if limited.Call.Admission.MaySee(request) {
			return limited
		}
	}
	return nil
}

// skippedFor is the outcome of a dry run that was left out to spare a limited webhook.
func skippedFor(limited *refs.Reference) Attempt {
	return Attempt{Symptom: Inconclusive, Text: fmt.Sprintf("a dry run would also reach the webhook %q, which must get none", limited.Subject)}
}
