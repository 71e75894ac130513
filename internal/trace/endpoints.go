package trace

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// Replica is an endpoint on one of a Service's ports.
type Replica struct {
	state.Endpoint
	Port int32
	// Managed is set when Kubernetes writes the endpoint, and Unmanaged when nothing would remove it if its pod went.
	Managed, Unmanaged bool
}

// Name is the pod's, or else the address.
func (r Replica) Name() string { return cmp.Or(r.Pod, r.Address) }

// Resolve returns every endpoint of a Service's port, ready or not, once each and by name.
func Resolve(service *state.Service, port corev1.ServicePort, from []*state.Slice) []Replica {
	// Dual stack lists each pod twice.
	primary := slices.ContainsFunc(from, func(s *state.Slice) bool { return s.Family == service.Family && len(s.Endpoints) > 0 })
	// Whoever writes all the slices of a Service that has a selector stands in for the controller.
	kept := len(service.Selector) > 0 && !slices.ContainsFunc(from, func(s *state.Slice) bool { return s.Managed })
	var replicas []Replica
	for _, slice := range from {
		at := slices.IndexFunc(slice.Ports, func(p state.SlicePort) bool {
			return p.Name == port.Name && (p.Protocol == "" || p.Protocol == cmp.Or(port.Protocol, corev1.ProtocolTCP))
		})
		if at < 0 || slice.Family == discoveryv1.AddressTypeFQDN || primary && slice.Family != service.Family {
			continue
		}
		replicas = slices.Grow(replicas, len(slice.Endpoints))
		for _, endpoint := range slice.Endpoints {
			replicas = append(replicas, Replica{Endpoint: endpoint, Port: slice.Ports[at].Number, Managed: slice.Managed, Unmanaged: !slice.Managed && !kept})
		}
	}
	// An address can be in two slices, or pass from a terminating pod to a new one. The liveliest counts.
	slices.SortFunc(replicas, func(a, b Replica) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Port, b.Port), cmp.Compare(liveliness(b), liveliness(a)), cmp.Compare(a.Pod, b.Pod))
	})
	replicas = slices.CompactFunc(replicas, func(a, b Replica) bool { return a.Address == b.Address && a.Port == b.Port })
	slices.SortStableFunc(replicas, func(a, b Replica) int { return cmp.Compare(a.Name(), b.Name()) })
	return replicas
}

func liveliness(r Replica) int {
	switch {
	case r.Terminating:
		return 0
	case !r.Ready:
		return 1
	}
	return 2
}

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
	if replica.Serving {
		return nil
	}
	f := broken(finding.PodsNotReady, "not ready, and still given traffic because the Service has publishNotReadyAddresses.")
	// A Service that asks for this may well have pods that serve before they are ready.
	if pod == nil || !pod.Down {
		f.verdict = finding.Unverified
	}
	if pod != nil && !pod.Ready {
		f.also("Its state: %s.", pod.Trouble)
	}
	return f.fixBy("Mend the pod, or take publishNotReadyAddresses off the Service:", kubectl(name.Namespace, "describe", "pod/"+name.Name))
}

func (w *walk) podGone() *fault {
	return broken(finding.PodsNotReady, "the pod no longer exists, but its endpoint is still ready.").fixBy(
		"Remove the stale endpoint, or repair what writes the EndpointSlice:", w.getSlices())
}

func (w *walk) getSlices() string {
	return kubectl(w.ref.Service.Namespace, "get", "endpointslices", "-l", discoveryv1.LabelServiceName+"="+w.ref.Service.Name, "-o", "yaml")
}

// failure is a replica's fault. The message is a clause that follows the replica's name.
type failure struct {
	Replica
	*fault
}

// failing turns the faults of some replicas into the Service's. The commonest one is the cause.
func (w *walk) failing(failed []failure, total int) *fault {
	counts := map[finding.Reason]int{}
	first := failed[0]
	for _, f := range failed {
		if counts[f.reason]++; counts[f.reason] > counts[first.reason] {
			first = f
		}
	}
	result := *first.fault
	var same, others []string
	for _, f := range failed {
		result.replicas = append(result.replicas, f.Name())
		result.stalls = result.stalls || f.stalls
		if f.reason == first.reason {
			same = append(same, f.Name())
		} else {
			others = append(others, fmt.Sprintf("%s (%s)", f.Name(), f.reason))
		}
	}
	result.hop = fmt.Sprintf("%s port %d", replicaNames(first.Replica, same), first.Port)
	result.message = fmt.Sprintf("%s%s%s: %s", capitalized(replicaNames(first.Replica, same)),
		ifSo(w.ref.HasService(), " of Service "+w.ref.Service.String()), share(len(same), total), first.message)
	if len(others) > 0 {
		result.also("Also failing: %s.", text.And(others))
	}
	if len(failed) < total && result.verdict == finding.Broken {
		result.verdict = finding.Degraded
	}
	return &result
}

func replicaNames(first Replica, names []string) string {
	noun := "pod"
	if first.Pod == "" {
		noun = "endpoint"
	}
	if len(names) > 1 {
		noun += "s"
	}
	return noun + " " + text.And(names)
}

func share(some, total int) string {
	if total == 1 {
		return ""
	}
	return fmt.Sprintf(" (%d of %d replicas)", some, total)
}
