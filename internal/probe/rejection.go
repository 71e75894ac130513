package probe

import (
	"net/url"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/internal/probe/sample"
	"github.com/kubeplumb/plumb/internal/refs"
)

// rejection is the API server's report that it failed to call a webhook. Any of the round's requests may have got it.
type rejection struct {
	webhook, cause string
	// request is nil for a probe's CONNECT.
	request *refs.Request
	origin  sample.Origin
}

// callError matches that report, and captures the webhook's name and the cause.
var callError = regexp.MustCompile(`(?s)^Internal error occurred: (?:Internal error occurred: )?` +
	`(?:failed calling webhook|admission webhook) "([^"]+)":? (.*)`)

// noteRejection records a status if it is a rejection, as evidence about that webhook. The trial is nil for a probe.
func (r *Round) noteRejection(status metav1.Status, trial *sample.Trial) (rejection, bool) {
	parts := callError.FindStringSubmatch(status.Message)
	if parts == nil {
		return rejection{}, false
	}
	found := rejection{webhook: parts[1], cause: parts[2]}
	if trial != nil {
		found.request, found.origin = &trial.Request, trial.Origin
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rejections = append(r.rejections, found)
	return found, true
}

// blames reports whether the rejection is certainly about this webhook, and not about another of its name.
func (j rejection) blames(ref *refs.Reference, webhooks Webhooks) bool {
	hook := ref.Call.Admission
	if hook == nil || hook.Name != j.webhook || hook.FailsOpen {
		return false
	}
	if j.request != nil && !hook.MaySee(*j.request) {
		return false
	}
	if parts := transportError.FindStringSubmatch(j.cause); parts != nil {
		called, err := url.Parse(parts[1])
		return err == nil && called.Host == baseURL(ref).Host && called.Path == Path(ref)
	}
	return !webhooks.sharesName(ref, j.request)
}

// generation keeps what a round saw before a webhook or its endpoints changed from counting afterwards.
// The first calls to all webhooks share the zero generation, and so can share their dry runs.
type generation struct {
	number int
	// rejections counts those that came before.
	rejections int
}

// beginGeneration returns a new generation if the round has called the webhook before, and else the zero one.
func (r *Round) beginGeneration(ref *refs.Reference) generation {
	r.mu.Lock()
	defer r.mu.Unlock()
	var begun generation
	if _, called := r.generations[keyOf(ref)]; called {
		r.lastGeneration++
		begun = generation{r.lastGeneration, len(r.rejections)}
	}
	r.generations[keyOf(ref)] = begun
	return begun
}
