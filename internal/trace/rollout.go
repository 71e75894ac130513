package trace

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// await marks a doubt as one that time may remove.
func (w *walk) await(f *fault) *fault {
	if w.Rollouts && w.awaited == nil {
		w.awaited = f
	}
	return f
}

// orAwaited returns what a wait should hear of: a fault that fails requests, or else what it has yet to see.
func (w *walk) orAwaited(f *fault) *fault {
	if !w.Rollouts || f != nil && f.verdict.AtLeast(finding.Degraded) {
		return f
	}
	if w.from.Unsettled != "" {
		w.awaited = unverified(finding.ObjectNotFound, "%s %s %s.", w.from.Kind.Kind, w.from.Name, w.from.Unsettled)
	} else if w.service != nil && w.service.Terminating {
		w.awaited = unverified(finding.ServiceNotFound, "Service %s is being deleted.", w.ref.Service)
	}
	return cmp.Or(w.awaited, f)
}

// rollout finds ready replicas that are about to be replaced, or whose endpoints are of an earlier Service or pod.
func (w *walk) rollout(replicas []Replica) *fault {
	name, selector := w.ref.Service, w.service.Selector
	if !w.Rollouts || len(selector) == 0 {
		return nil
	}
	pods, err := w.State.PodsSelected(name.Namespace, selector)
	if err != nil {
		w.noteUnread(state.Pods, name.Namespace, err)
		return nil
	}
	byName := make(map[string]*state.Pod, len(pods))
	for _, pod := range pods {
		byName[pod.Name] = pod
	}
	for _, replica := range replicas {
		pod := byName[replica.Pod]
		if replica.Managed && w.outdated(replica, pod) {
			return w.await(unverified(finding.RolloutUnderWay, "The endpoints of Service %s have yet to catch up with pod %s.", name, replica.Pod).at("pod " + replica.Pod))
		}
		if f := w.replacementOf(pod, pods); f != nil {
			return f
		}
	}
	return nil
}

func (w *walk) outdated(replica Replica, pod *state.Pod) bool {
	if pod == nil || pod.Leaving || !pod.Ready && replica.Serving {
		return true
	}
	port, has := pod.PortNumber(w.port.TargetPort)
	return w.port.Protocol == corev1.ProtocolTCP && (!has || port != replica.Port)
}

// replacementOf is nil unless a wait has found a rollout that will replace the pod.
func (w *walk) replacementOf(pod *state.Pod, pods []*state.Pod) *fault {
	if !w.Rollouts || pod == nil {
		return nil
	}
	workloads, err := w.makers(pod)
	if err != nil {
		w.noteUnreadWorkloads(err)
	}
	if at := slices.IndexFunc(workloads, func(workload *state.Workload) bool { return workload != nil && workload.Replacing }); at >= 0 {
		return w.await(w.replacing(workloads[at], pods))
	}
	return nil
}

// makers reads a pod's owner by name where it can, so that the cost does not grow with the namespace.
func (w *walk) makers(pod *state.Pod) ([]*state.Workload, error) {
	if pod.Owner == "" {
		return w.State.WorkloadsSelected(w.ref.Service.Namespace, w.service.Selector)
	}
	owner, err := w.State.Owner(w.ref.Service.Namespace, pod)
	return []*state.Workload{owner}, err
}

func (w *walk) replacing(workload *state.Workload, pods []*state.Pod) *fault {
	f := unverified(finding.RolloutUnderWay, "Service %s still has pods that %s is about to replace.", w.ref.Service, workload)
	if at := slices.IndexFunc(pods, func(pod *state.Pod) bool { return !pod.Ready && !pod.Leaving }); at >= 0 {
		f.also("%s: %s.", pods[at].Name, pods[at].Trouble)
	}
	return f.at(workload.String()).fixBy("Follow the rollout:", text.Kubectl(w.ref.Service.Namespace, "rollout", "status", workload.String()))
}
