package health

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/trace"
)

// report holds the results of every reference at one time. It is immutable, so goroutines can share it.
type report struct {
	results map[*resource.Type][]*result
	// These are the kinds that have not been listed yet, that RBAC forbids, whose watch is broken, and whose CRD is missing.
	unlisted, forbidden, behind, notInstalled sets.Set[*resource.Type]
}

func (r *report) sameKindsAs(other *report) bool {
	return r.unlisted.Equal(other.unlisted) && r.forbidden.Equal(other.forbidden) &&
		r.behind.Equal(other.behind) && r.notInstalled.Equal(other.notInstalled)
}

// withoutStale returns the part of the report that the leader may write.
// A stale result becomes pending, and a kind whose watch is broken becomes unlisted.
func (r *report) withoutStale() *report {
	fresh := *r
	fresh.unlisted = r.unlisted.Union(r.behind)
	fresh.results = map[*resource.Type][]*result{}
	for kind, results := range r.results {
		if fresh.unlisted.Has(kind) {
			continue
		}
		kept := make([]*result, len(results))
		for i, result := range results {
			kept[i] = result
			if result.stale {
				kept[i] = result.asPending()
			}
		}
		fresh.results[kind] = kept
	}
	return &fresh
}

// key identifies a reference in the cluster.
type key struct {
	kind                *resource.Type
	namespace, name, id string
}

// object identifies a referrer.
type object struct {
	kind            *resource.Type
	namespace, name string
}

func (k key) object() object { return object{k.kind, k.namespace, k.name} }

// reference is what the referring object itself says of a reference, so it is known before the verdict is.
type reference struct {
	key
	uid     types.UID
	subject string
	host    string
	// failsOpen is set for a webhook with failurePolicy: Ignore.
	failsOpen bool
	// local is set for an APIService that names no Service.
	local bool
}

func newReference(k key, status *engine.Status) reference {
	r := reference{key: k, uid: status.UID, subject: status.Subject, host: status.Host}
	if status.Ref == nil {
		return r
	}
	call := status.Ref.Call
	r.local = call == nil && !status.Ref.HasService()
	r.failsOpen = call != nil && call.Admission != nil && call.Admission.FailsOpen
	return r
}

// result is the controller's verdict on one reference. It is immutable.
type result struct {
	reference
	// pending is set until the first verdict is in, retries included. The fields below are empty until then.
	pending bool
	// stale is set for a result from before this replica became the leader, until it has been confirmed.
	stale bool

	verdict finding.Verdict
	reason  finding.Reason
	message string
	stop    trace.Stop
	ignored bool
	// probed is set when the verdict rests on probes, and clientError when one of them failed on plumb's side.
	probed, clientError bool
	expiries            *expiries
}

// expiries is held by a pointer, which is nil for none, so that results can be compared.
type expiries []trace.Expiry

// updated returns the same pointer if nothing has changed.
func (e *expiries) updated(latest expiries) *expiries {
	switch {
	case len(latest) == 0:
		return nil
	case e != nil && slices.Equal(*e, latest):
		return e
	}
	return new(slices.Clone(latest))
}

func newResult(k key, status *engine.Status) result {
	return result{
		reference: newReference(k, status),
		verdict:   status.Verdict, reason: status.Reason, message: status.Message, stop: status.Stop, ignored: status.Ignored,
		probed: wasProbed(status), clientError: hasClientError(status),
	}
}

func (r *result) asPending() *result { return &result{reference: r.reference, pending: true} }

// failing reports whether requests fail, and the referrer's annotation does not ignore that.
func (r *result) failing() bool {
	return !r.pending && !r.ignored && r.verdict.AtLeast(finding.Degraded)
}

func (r *result) cause() string { return controller.Cause(r.reason, r.message) }

// alert is the part of a result whose change is worth an event and a log line.
type alert struct {
	verdict finding.Verdict
	reason  finding.Reason
}

// noAlert is the alert of a result that needs no attention.
var noAlert alert

func (r *result) alert() alert {
	if r.pending || r.ignored || !r.verdict.AtLeast(finding.AtRisk) {
		return noAlert
	}
	return alert{r.verdict, r.reason}
}

func wasProbed(status *engine.Status) bool { return !status.ProbedAt.IsZero() }

// hasClientError reports whether a probe failed on plumb's side, and so says nothing of the backend.
func hasClientError(status *engine.Status) bool {
	return status.Skipped.Replica.Symptom == probe.ClientError || status.Skipped.RealCall.Symptom == probe.ClientError
}

// hasSkippedProbe reports whether a probe could not be made, for any reason.
func hasSkippedProbe(status *engine.Status) bool {
	return status.Skipped.Replica.Symptom != probe.NotTried || status.Skipped.RealCall.Symptom != probe.NotTried
}

func wasThrottled(status *engine.Status) bool {
	return status.Skipped.Replica.Throttled() || status.Skipped.RealCall.Throttled()
}
