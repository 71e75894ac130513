package trace

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// The checks in this file find an endpoint that gets traffic although its pod may not serve. That happens in two ways:
// the Service publishes pods that are not ready, or the endpoint is hand-written and out of date.
// Their messages are clauses that follow the replica's name; see [Summarize].

// CheckEndpoints checks every replica of a backend by its objects alone.
func (p *Pass) CheckEndpoints(b *Backend) *Finding {
	var broken, unverified []ReplicaFinding
	for _, replica := range b.Replicas {
		f := p.CheckEndpoint(b.Name(), replica)
		if f.Is(finding.Broken) {
			broken = append(broken, ReplicaFinding{replica, f})
		} else if f != nil {
			unverified = append(unverified, ReplicaFinding{replica, f})
		}
	}
	worst := broken
	if len(worst) == 0 {
		worst = unverified
	}
	if len(worst) == 0 {
		return nil
	}
	p.State.ReadAgain(state.EndpointSlices, b.Name())
	return Summarize(b.Ref, worst, len(b.Replicas))
}

// CheckEndpoint checks one replica by its objects alone.
func (p *Pass) CheckEndpoint(service types.NamespacedName, replica Replica) *Finding {
	pod, f := p.podOf(service, replica)
	switch {
	case f != nil:
		return f
	case !replica.Serving && replica.Pod != "":
		return publishedUnready(service, replica, pod)
	case pod != nil && pod.Down:
		// Whatever writes the slice may only be late.
		return Unverified(finding.PodsNotReady, "its endpoint is ready, but the pod does not run: %s.", pod.NotReady.Message).
			WithFix("Fix the pod, or remove its endpoint", GetSlices(service))
	}
	return wrongAddress(service, replica, pod)
}

// CheckEndpointAddress is the part of [Pass.CheckEndpoint] that still applies once a probe has shown that the pod answers.
// Probes go to the pod by name, and traffic goes to the endpoint's address.
func (p *Pass) CheckEndpointAddress(service types.NamespacedName, replica Replica) *Finding {
	pod, f := p.podOf(service, replica)
	if f != nil {
		return f
	}
	return wrongAddress(service, replica, pod)
}

// podOf reads a replica's pod where it may disagree with the endpoint. The pod is nil where there is no need to, or it cannot be read.
func (p *Pass) podOf(service types.NamespacedName, replica Replica) (*state.Pod, *Finding) {
	trusted := replica.Serving && !replica.Unmanaged
	if replica.Pod == "" || trusted {
		return nil, nil
	}
	name := types.NamespacedName{Namespace: service.Namespace, Name: replica.Pod}
	pod, err := p.State.Pod(name)
	switch {
	case err == nil && pod == nil:
		p.State.ReadAgain(state.Pods, name)
		return nil, PodGone(service)
	case err != nil && replica.Serving:
		return nil, p.Unreadable(state.Pods, name.Namespace, err).Optional()
	}
	return pod, nil
}

// publishedUnready is Broken only if the pod is known to be down. Pods behind such a Service often serve before they are ready.
func publishedUnready(service types.NamespacedName, replica Replica, pod *state.Pod) *Finding {
	f := Unverified(finding.PodsNotReady, "not ready, and still given traffic because the Service has publishNotReadyAddresses.")
	if pod != nil && pod.Down {
		f = f.WithVerdict(finding.Broken)
	}
	if pod != nil && !pod.Ready {
		f = f.Append("Its state: %s.", pod.NotReady.Message)
	}
	return f.WithFix("Fix the pod, or take publishNotReadyAddresses off the Service", PodObject(service.Namespace, replica.Pod).Describe())
}

// wrongAddress is only Unverified, since a pod may have a second network.
func wrongAddress(service types.NamespacedName, replica Replica, pod *state.Pod) *Finding {
	if pod == nil || len(pod.Addresses) == 0 || slices.Contains(pod.Addresses, replica.Address) {
		return nil
	}
	return Unverified("", "the endpoint's address %s is not the pod's, which has %s.", replica.Address, text.And(pod.Addresses)).
		WithFix("If the address is out of date, correct it", GetSlices(service))
}

// PodGone is the finding for a ready endpoint whose pod does not exist.
func PodGone(service types.NamespacedName) *Finding {
	return Broken(finding.PodsNotReady, "the pod no longer exists, but its endpoint is still ready.").
		WithFix("Remove the stale endpoint, or repair what writes the EndpointSlice", GetSlices(service))
}
