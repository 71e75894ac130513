package trace

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// findEndpoints returns the ready replicas. With none, it returns those that are draining beside the fault.
func (w *walk) findEndpoints(port corev1.ServicePort) ([]Replica, *fault) {
	name := w.ref.Service
	from, err := w.State.Slices(name)
	if err != nil {
		w.stop = SlicesUnread
		return nil, w.unreadable(state.EndpointSlices, name.Namespace, err)
	}
	all := Resolve(w.service, port, from)
	w.recordEndpoints(all)
	if slices.ContainsFunc(all, func(r Replica) bool { return r.Ready }) {
		return slices.DeleteFunc(all, func(r Replica) bool { return !r.Ready }), nil
	}
	w.State.ReadAgain(state.EndpointSlices, name)
	if w.stop = NoneReady; len(from) == 0 {
		w.stop = SlicesMissing
	}
	if f := w.endpointsRemoved(all); f != nil {
		return nil, f
	}
	f := w.whyNoEndpoints(port, from, all)
	return slices.DeleteFunc(all, func(r Replica) bool { return !r.Serving || !r.Terminating }), f
}

// routed judges replicas that plumb does not call, by their objects.
func (w *walk) routed(replicas []Replica) *fault {
	var failed, doubted []failure
	for _, replica := range replicas {
		switch f := w.unfit(replica); {
		case f == nil:
		case f.verdict == finding.Broken:
			failed = append(failed, failure{replica, f})
		default:
			doubted = append(doubted, failure{replica, f})
		}
	}
	if len(failed) == 0 {
		failed = doubted
	}
	if len(failed) == 0 {
		return nil
	}
	w.State.ReadAgain(state.EndpointSlices, w.ref.Service)
	return w.failing(failed, len(replicas))
}

// unfit finds a replica that gets traffic although its objects say that it may not serve.
func (w *walk) unfit(replica Replica) *fault {
	if replica.Pod == "" || replica.Serving && !replica.Unmanaged {
		return nil
	}
	name := types.NamespacedName{Namespace: w.ref.Service.Namespace, Name: replica.Pod}
	pod, err := w.State.Pod(name)
	if err == nil && pod == nil {
		w.State.ReadAgain(state.Pods, name)
		return w.podGone()
	}
	switch {
	case !replica.Serving:
	case err != nil:
		f := w.unreadable(state.Pods, name.Namespace, err)
		// A wait can do without the right to read pods.
		w.unread = nil
		return f
	case pod.Down:
		// What writes the slice may only be late.
		return unverified(finding.PodsNotReady, "its endpoint is ready, but the pod does not run: %s.", pod.Trouble).
			fixBy("Mend the pod, or remove its endpoint:", w.getSlices())
	default:
		return w.misaddressed(replica, pod)
	}
	f := broken(finding.PodsNotReady, "not ready, and still given traffic because the Service has publishNotReadyAddresses.")
	// A Service that asks for this may well have pods that serve before they are ready.
	if pod == nil || !pod.Down {
		f.verdict = finding.Unverified
	}
	if pod != nil && !pod.Ready {
		f.also("Its state: %s.", pod.Trouble)
	}
	return f.fixBy("Mend the pod, or take publishNotReadyAddresses off the Service:", text.Kubectl(name.Namespace, "describe", "pod/"+name.Name))
}

// misaddressed is only a doubt, since a pod may have a second network. Probes go to the pod, and traffic to the address.
func (w *walk) misaddressed(replica Replica, pod *state.Pod) *fault {
	if len(pod.Addresses) == 0 || slices.Contains(pod.Addresses, replica.Address) {
		return nil
	}
	return unverified("", "the endpoint's address %s is not the pod's, which has %s.", replica.Address, text.And(pod.Addresses)).
		fixBy("If the address is out of date, correct it:", w.getSlices())
}

func (w *walk) podGone() *fault {
	return broken(finding.PodsNotReady, "the pod no longer exists, but its endpoint is still ready.").fixBy(
		"Remove the stale endpoint, or repair what writes the EndpointSlice:", w.getSlices())
}

func (w *walk) getSlices() string {
	return text.Kubectl(w.ref.Service.Namespace, "get", "endpointslices", "-l", discoveryv1.LabelServiceName+"="+w.ref.Service.Name, "-o", "yaml")
}
