package trace

import (
	"slices"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state"
)

// rollout finds ready replicas that are about to be replaced.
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
		if pod == nil {
			continue
		}
		if pod.Leaving {
			return unverified(finding.RolloutUnderWay, "Pod %s of Service %s is going, and still gets traffic.", pod.Name, name).at("pod " + pod.Name)
		}
		workloads, err := w.makers(pod)
		if err != nil {
			w.noteUnreadWorkloads(err)
		}
		if at := slices.IndexFunc(workloads, func(workload *state.Workload) bool { return workload != nil && workload.Replacing }); at >= 0 {
			return w.replacing(workloads[at], pods)
		}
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
	return f.at(workload.String()).fixBy("Follow the rollout:", kubectl(w.ref.Service.Namespace, "rollout", "status", workload.String()))
}
