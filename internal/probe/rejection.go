package probe

import (
	"net/url"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/internal/probe/sample"
	"github.com/kubeplumb/plumb/internal/refs"
)

// rejection is the API server's word that it failed to call a webhook, whichever request met it.
type rejection struct {
	webhook, cause string
	// request is nil for a probe's CONNECT.
	request *refs.Request
	origin  sample.Origin
}

var callError = regexp.MustCompile(`(?s)^Internal error occurred: (?:Internal error occurred: )?(?:failed calling webhook|admission webhook) "([^"]+)":? (.*)`)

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

func (j rejection) blames(ref *refs.Reference, webhooks Webhooks) bool {
	hook := ref.Call.Admission
	if hook == nil || hook.Name != j.webhook || hook.FailsOpen || j.request != nil && !hook.MaySee(*j.request) {
		return false
	}
	if parts := transportError.FindStringSubmatch(j.cause); parts != nil {
		called, err := url.Parse(parts[1])
		return err == nil && called.Host == baseURL(ref).Host && called.Path == Path(ref)
	}
	return !webhooks.namesake(ref, j.request)
}

// epoch sets what a round sees of a webhook that has changed apart from what it saw before. All first calls share the zero epoch.
type epoch struct {
	number int
	// rejections counts those that came before.
	rejections int
}

func (r *Round) beginEpoch(ref *refs.Reference) epoch {
	r.mu.Lock()
	defer r.mu.Unlock()
	var begun epoch
	if _, called := r.epochs[keyOf(ref)]; called {
		r.lastEpoch++
		begun = epoch{r.lastEpoch, len(r.rejections)}
	}
	r.epochs[keyOf(ref)] = begun
	return begun
}
