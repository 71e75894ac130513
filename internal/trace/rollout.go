package trace

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state"
)

// CheckRollout keeps a wait from passing on replicas that are about to go: those that a rollout will replace,
// and endpoints that have yet to catch up with their Service or pod. It is nil outside a wait.
func (p *Pass) CheckRollout(b *Backend) *Finding {
	name, selector := b.Name(), b.Service.Selector
	if !p.Waiting || len(selector) == 0 {
		return nil
	}
	pods, err := p.State.PodsSelected(name.Namespace, selector)
	if err != nil {
		p.NoteUnread(state.Pods, name.Namespace, err)
		return nil
	}
	byName := make(map[string]*state.Pod, len(pods))
	for _, pod := range pods {
		byName[pod.Name] = pod
	}
	for _, replica := range b.Replicas {
		pod := byName[replica.Pod]
		if replica.Managed && b.outdated(replica, pod) {
			f := Unverified(finding.RolloutUnderWay, "The endpoints of Service %s have yet to catch up with pod %s.", name, replica.Pod)
			return p.Await(f.At("pod " + replica.Pod))
		}
		if f := p.aboutToBeReplaced(b, pod, pods); f != nil {
			return f
		}
	}
	return nil
}

// outdated reports whether the EndpointSlice controller is going to change an endpoint. The pod is nil if it is no longer selected.
func (b *Backend) outdated(replica Replica, pod *state.Pod) bool {
	if pod == nil || pod.Inactive {
		return true
	}
	if replica.Serving && !pod.Ready {
		return true
	}
	if b.Port.Protocol != corev1.ProtocolTCP || b.Ref.AllPorts {
		return false
	}
	port, declared := pod.PortNumber(b.Port.TargetPort)
	return !declared || port != replica.Port
}

// aboutToBeReplaced is nil unless this is a wait, and a rollout will replace the pod. Selected are all of the Service's pods.
func (p *Pass) aboutToBeReplaced(b *Backend, pod *state.Pod, selected []*state.Pod) *Finding {
	if !p.Waiting || pod == nil {
		return nil
	}
	workloads, err := p.workloadsOf(b, pod)
	p.noteUnreadWorkloads(err)
	at := slices.IndexFunc(workloads, func(workload *state.Workload) bool { return workload != nil && workload.RollingOut })
	if at < 0 {
		return nil
	}
	name, workload := b.Name(), workloads[at]
	f := Unverified(finding.RolloutUnderWay, "Service %s still has pods that %s is about to replace.", name, workload)
	if starting := slices.IndexFunc(selected, func(pod *state.Pod) bool { return !pod.Ready && !pod.Inactive }); starting >= 0 {
		f = f.Append("%s: %s.", selected[starting].Name, p.State.WhyNotReady(b.Name().Namespace, selected[starting]))
	}
	f = f.At(workload.String()).WithFix("Follow the rollout", Kubectl(Reads, name.Namespace, "rollout", "status", workload.String()))
	return p.Await(p.markIfStuck(f, workload))
}

// workloadsOf reads a pod's owner by name where it can, so that the cost does not grow with the namespace.
func (p *Pass) workloadsOf(b *Backend, pod *state.Pod) ([]*state.Workload, error) {
	if pod.Owner == "" {
		return p.State.WorkloadsSelected(b.Name().Namespace, b.Service.Selector)
	}
	owner, err := p.State.Owner(b.Name().Namespace, pod)
	return []*state.Workload{owner}, err
}

// markIfStuck tells a wait that a fault will not go away by itself, because the workload's rollout has given up.
func (p *Pass) markIfStuck(f *Finding, workload *state.Workload) *Finding {
	if !p.Waiting || workload == nil || !workload.PastDeadline {
		return f
	}
	f = f.Append("The rollout of %s has exceeded its progress deadline.", workload)
	f.Stuck = true
	return f
}

// markIfOwnersStuck is like markIfStuck for pods that are not ready. All must be stuck, since one that starts would end the fault.
func (p *Pass) markIfOwnersStuck(f *Finding, namespace string, pods []*state.Pod) *Finding {
	if !p.Waiting {
		return f
	}
	var owner *state.Workload
	for _, pod := range pods {
		// A wait can do without this read, so an error only means that it goes on.
		owner, _ = p.State.Owner(namespace, pod)
		if owner == nil || !owner.PastDeadline {
			return f
		}
	}
	return p.markIfStuck(f, owner)
}
