package probe

import (
	"iter"
	"regexp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/internal/refs"
)

// Webhooks are a cluster's admission webhooks.
type Webhooks struct {
	All []*refs.Reference
	// Complete is false when plumb may not list them all.
	Complete bool
	// Limited are those that no dry run may reach.
	Limited []*refs.Reference
}

// overlapping yields the other webhooks that may see a request, or all others if it is nil.
func (w Webhooks) overlapping(ref *refs.Reference, request *refs.Request) iter.Seq[*refs.Reference] {
	return func(yield func(*refs.Reference) bool) {
		for _, other := range w.All {
			maySee := request == nil || other.Call.Admission.MaySee(*request)
			if maySee && !sameWebhook(ref, other) && !yield(other) {
				return
			}
		}
	}
}

// anyOverlapping reports whether one of the overlapping webhooks passes a test.
func (w Webhooks) anyOverlapping(ref *refs.Reference, request *refs.Request, test func(*refs.Reference) bool) bool {
	for other := range w.overlapping(ref, request) {
		if test(other) {
			return true
		}
	}
	return false
}

// sharesName reports whether an overlapping webhook has the same name, so that the API server's errors could be about either.
func (w Webhooks) sharesName(ref *refs.Reference, request *refs.Request) bool {
	return w.anyOverlapping(ref, request, func(other *refs.Reference) bool { return other.Subject == ref.Subject })
}

// denial matches the API server's message for a request that a webhook denied, and captures the webhook's name.
var denial = regexp.MustCompile(`^admission webhook "([^"]+)" denied the request`)

// deniedAfter reports whether a request got past a mutating webhook before it was denied. That is so if a validating
// webhook denied it, since those are called last. A made-up object is often denied, and cert-manager gives its two webhooks one name.
func (w Webhooks) deniedAfter(ref *refs.Reference, status metav1.Status, request *refs.Request) bool {
	denier := denial.FindStringSubmatch(status.Message)
	if denier == nil || !ref.Call.Admission.Mutating || !w.Complete {
		return false
	}
	mayBeDenier := func(mutating bool) bool {
		return w.anyOverlapping(ref, request, func(other *refs.Reference) bool {
			return other.Subject == denier[1] && other.Call.Admission.Mutating == mutating
		})
	}
	return mayBeDenier(false) && !mayBeDenier(true)
}

// addedDelay is the time that overlapping webhooks add to a request, if each takes as long as delayOf says.
// The API server calls mutating webhooks one by one, and validating ones side by side.
func (w Webhooks) addedDelay(ref *refs.Reference, request refs.Request, delayOf func(*refs.Call) time.Duration) time.Duration {
	var mutating, validating time.Duration
	for other := range w.overlapping(ref, &request) {
		if other.Call.Admission.Mutating {
			mutating += delayOf(other.Call)
		} else {
			validating = max(validating, delayOf(other.Call))
		}
	}
	return mutating + validating
}

// promptDelay is the most that a webhook which answers promptly adds to a request that is stalled by another.
func promptDelay(call *refs.Call) time.Duration {
	if call.Admission.Mutating {
		return slow
	}
	return 0
}

// failOpenDelay is the most that a webhook which does not answer adds to a request that still passes.
func failOpenDelay(call *refs.Call) time.Duration {
	if call.Admission.FailsOpen {
		return call.Timeout
	}
	return 0
}

// webhookKey identifies a webhook across changes to its configuration.
type webhookKey struct{ kind, name, field string }

func keyOf(ref *refs.Reference) webhookKey {
	return webhookKey{ref.From.Kind.Kind, ref.From.Name, ref.Field}
}

func sameWebhook(a, b *refs.Reference) bool { return keyOf(a) == keyOf(b) }
