package health

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/trace"
)

// picture is everything that is believed at one time. It never changes once made.
type picture struct {
	results map[*refs.Kind][]*result
	// unread holds the kinds that have yet to be listed, and refused those that may not be.
	unread, refused map[*refs.Kind]error
	notInstalled    []*refs.Kind
}

func (p *picture) knowsSameKinds(other *picture) bool {
	anyError := func(error, error) bool { return true }
	return maps.EqualFunc(p.unread, other.unread, anyError) && maps.EqualFunc(p.refused, other.refused, anyError) && slices.Equal(p.notInstalled, other.notInstalled)
}

// key names a reference across changes. A webhook's has no field, so that it may move in its list.
type key struct {
	kind                            *refs.Kind
	namespace, name, subject, field string
}

// result is what is believed of a reference. It never changes once made.
type result struct {
	key
	// known is false until the first verdict, retries included. Only the key is set then.
	known bool
	uid   types.UID

	verdict finding.Verdict
	reason  finding.Reason
	message string
	stop    trace.Stop

	ignored, failsOpen bool
	// local is set for an APIService that names no Service.
	local bool
	// probed is set when probes decided, and blind when one of them failed on plumb's side.
	probed, blind bool
}

func newResult(k key, status *engine.Status) result {
	r := result{
		key: k, known: true, uid: status.UID,
		verdict: status.Verdict, reason: status.Reason, message: status.Message, stop: status.Stop,
		ignored: status.Ignored, probed: !status.ProbedAt.IsZero(), blind: blind(status),
	}
	if ref := status.Ref; ref != nil {
		r.local = ref.Call == nil && !ref.HasService()
		r.failsOpen = ref.Call != nil && ref.Call.Admission != nil && ref.Call.Admission.FailsOpen
	}
	return r
}

// faulty reports whether requests fail, and nobody has asked to ignore that.
func (r *result) faulty() bool { return r.known && !r.ignored && r.verdict.AtLeast(finding.Degraded) }

func (r *result) cause() string { return controller.Cause(r.reason, r.message) }

// alarm is what must differ for a change to be a transition. It is empty while there is nothing to tell.
type alarm struct {
	verdict finding.Verdict
	reason  finding.Reason
}

func (r *result) alarm() alarm {
	if !r.known || r.ignored || !r.verdict.AtLeast(finding.AtRisk) {
		return alarm{}
	}
	return alarm{r.verdict, r.reason}
}

// label starts a webhook's line: its name, as upstream's does, and then its configuration's.
func (k key) label() string {
	if k.subject == "" {
		return k.name + ": "
	}
	return k.subject + ": [" + k.name + "] "
}
