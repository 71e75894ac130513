package neg

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/text"
)

// The reasons of the gate's condition, which are ingress-gce's.
const (
	gateReady         = "LoadBalancerNegReady"
	gateNoHealthCheck = "LoadBalancerNegWithoutHealthCheck"
	gateTimedOut      = "LoadBalancerNegTimeout"
	gateNotReady      = "LoadBalancerNegNotReady"
)

// gateGrace is how long a new pod waits for a Service, an Ingress or an attach that may be about to happen.
const gateGrace = 10 * time.Second

// gateDecision is the reason and message to give a gate's condition.
type gateDecision struct{ reason, message string }

// undecided leaves the condition as it is.
var undecided gateDecision

func openGate(reason, format string, args ...any) gateDecision {
	return gateDecision{reason, text.Printable(fmt.Sprintf(format, args...))}
}

func keepWaiting(format string, args ...any) gateDecision {
	return gateDecision{gateNotReady, text.Printable(fmt.Sprintf(format, args...))}
}

func (d gateDecision) opens() bool { return d != undecided && d.reason != gateNotReady }

// withTimeout opens the gate of a pod that is older than the timeout. Zero means no timeout.
func (d gateDecision) withTimeout(pod *corev1.Pod, timeout time.Duration) gateDecision {
	expired := timeout > 0 && time.Since(pod.CreationTimestamp.Time) > timeout
	if d.opens() || !expired {
		return d
	}
	return openGate(gateTimedOut, "Not seen healthy within the gate's timeout of %s.", timeout)
}

// loadBalancers is what the gate needs to know from the cloud. Each method returns nil while it has no recent result.
type loadBalancers interface {
	health(*waitingPod, plan.Ref) *pollResult[endpointHealth]
	backendServices(*waitingPod) *pollResult[backendsByNEG]
}

// decideGate opens a pod's gate when a load balancer sees the pod as healthy, or when surely none will check it.
func decideGate(w *waitingPod, m podMembership, cloud loadBalancers) gateDecision {
	nothingKnown := m.incomplete && m.waitReason == "" && len(m.attached) == 0
	if nothingKnown {
		return undecided
	}
	if key := fmt.Sprint(m.negs, m.attached); key != w.membershipKey {
		w.membershipKey, w.membershipChanged = key, time.Now()
	}
	health := checkHealth(w, m.attached, cloud)
	isNew := time.Since(w.firstSeen) < gateGrace
	mayStillAttach := m.incomplete || isNew || len(w.pod.Status.PodIPs) == 0
	switch {
	case health.checked:
		return health.decision
	case m.waitReason != "" && mayStillAttach:
		return keepWaiting("%s", m.waitReason)
	case m.incomplete || health.pending:
		return undecided
	case len(m.negs) == 0 && isNew:
		return keepWaiting("No Service with a NEG selects the pod yet.")
	case len(m.negs) == 0:
		return openGate(gateReady, "No Service with a NEG selects the pod.")
	}
	return decideByBackendServices(m, health, cloud.backendServices(w))
}

// decideByBackendServices decides for a pod whose NEGs show no health state. That alone does not prove that no load balancer uses them.
func decideByBackendServices(m podMembership, health podHealth, list *pollResult[backendsByNEG]) gateDecision {
	if list == nil {
		return undecided
	}
	if list.err != nil {
		return keepWaiting(
			"No load balancer reports on the pod, and a complete list of backend services is needed to tell whether one will: %s", list.err)
	}
	backends := list.value
	used := slices.IndexFunc(m.negs, func(ref plan.Ref) bool { return backends[ref] != "" })
	if used < 0 {
		return openGate(gateNoHealthCheck,
			"No backend service uses NEG %s, so no load balancer sends the pod traffic.", text.Or(namesOf(m.negs)))
	}
	for _, placement := range m.attached {
		backend := backends[placement.Ref]
		if backend == "" {
			continue
		}
		if health.decision != undecided {
			return health.decision
		}
		return keepWaiting("Backend service %s uses NEG %s, and has not reported on the pod's health yet.", backend, placement.Ref)
	}
	if m.waitReason != "" {
		return keepWaiting("%s", m.waitReason)
	}
	other := m.negs[used]
	return keepWaiting("Backend service %s uses NEG %s, but no NEG in the pod's zone: add that one to it.", backends[other], other)
}

// podHealth is what the health states in a pod's NEGs show.
type podHealth struct {
	decision gateDecision
	// checked is set when a load balancer checks one of the NEGs.
	checked bool
	// pending is set while a NEG has no recent poll result.
	pending bool
}

func checkHealth(w *waitingPod, attached []plan.Placement, cloud loadBalancers) podHealth {
	var health podHealth
	for _, placement := range attached {
		ref := placement.Ref
		result := cloud.health(w, ref)
		if result == nil {
			health.pending = true
			continue
		}
		state := result.value[placement.Endpoint]
		switch {
		case state == gce.Healthy:
			return podHealth{decision: openGate(gateReady, "The load balancer sees the pod as healthy in NEG %s.", ref), checked: true}
		case state != "":
			health.decision = keepWaiting("The load balancer sees the pod as %s in NEG %s.", state, ref)
			health.checked = true
		case health.checked:
			// An earlier NEG's message says more than the two below.
		case result.err != nil:
			health.decision = keepWaiting("The pod's health in NEG %s cannot be read: %s", ref, result.err)
		case len(result.value) > 0:
			// The health of other endpoints is the only sign of a backend service in another project.
			health.decision = keepWaiting("A load balancer checks NEG %s, and has not reported on the pod's health yet.", ref)
			health.checked = true
		}
	}
	return health
}

func namesOf(refs []plan.Ref) []string {
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = ref.Name
	}
	return slices.Compact(names)
}
