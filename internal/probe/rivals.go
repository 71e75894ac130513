package probe

import (
	"regexp"
	"slices"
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

// rivals reports whether another webhook that passes test may see the request, or any request if that is nil.
func (w Webhooks) rivals(ref *refs.Reference, request *refs.Request, test func(*refs.Reference) bool) bool {
	return slices.ContainsFunc(w.All, func(other *refs.Reference) bool {
		return !sameWebhook(ref, other) && test(other) && (request == nil || other.Call.Admission.MaySee(*request))
	})
}

func (w Webhooks) namesake(ref *refs.Reference, request *refs.Request) bool {
	return w.rivals(ref, request, func(other *refs.Reference) bool { return other.Subject == ref.Subject })
}

var denial = regexp.MustCompile(`^admission webhook "([^"]+)" denied the request`)

// deniedAfter reports whether a request was denied only once a mutating webhook had had its turn: by itself, or by a validating
// one, which all come later. A made-up object is often denied, and cert-manager gives its two webhooks one name.
func (w Webhooks) deniedAfter(ref *refs.Reference, status metav1.Status, request *refs.Request) bool {
	by := denial.FindStringSubmatch(status.Message)
	named := func(mutating bool) bool {
		return w.rivals(ref, request, func(other *refs.Reference) bool {
			return other.Subject == by[1] && other.Call.Admission.Mutating == mutating
		})
	}
	return by != nil && ref.Call.Admission.Mutating && w.Complete && named(false) && !named(true)
}

// inTurn is the time that other webhooks may add to a request while all of them answer promptly. Only mutating ones are called one by one.
func (w Webhooks) inTurn(ref *refs.Reference, request refs.Request) (total time.Duration) {
	for _, other := range w.All {
		if hook := other.Call.Admission; !sameWebhook(ref, other) && hook.Mutating && hook.MaySee(request) {
			total += slow
		}
	}
	return total
}

// atWorst is the time that other webhooks may add to a request which still passes: those that fail open may each take their timeout.
func (w Webhooks) atWorst(ref *refs.Reference, request refs.Request) time.Duration {
	var oneByOne, together time.Duration
	for _, other := range w.All {
		switch hook := other.Call.Admission; {
		case !hook.FailsOpen || sameWebhook(ref, other) || !hook.MaySee(request):
		case hook.Mutating:
			oneByOne += other.Call.Timeout
		default:
			together = max(together, other.Call.Timeout)
		}
	}
	return oneByOne + together
}

type webhookKey struct{ kind, name, field string }

func keyOf(ref *refs.Reference) webhookKey {
	return webhookKey{ref.From.Kind.Kind, ref.From.Name, ref.Field}
}

func sameWebhook(a, b *refs.Reference) bool { return keyOf(a) == keyOf(b) }
