package trace

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// whyNoEndpoints looks behind a port that has no ready endpoint. Listed are the endpoints that it does have.
func (w *walk) whyNoEndpoints(port corev1.ServicePort, from []*state.Slice, listed []Replica) *fault {
	name, selector := w.ref.Service, w.service.Selector
	if len(selector) == 0 {
		return w.whyNoOwnEndpoints(port, from, listed)
	}
	pods, err := w.State.PodsSelected(name.Namespace, selector)
	staying := staying(pods)
	ready := slices.IndexFunc(staying, func(pod *state.Pod) bool { return pod.Ready })

	if port.TargetPort.Type == intstr.String && (ready >= 0 || err != nil && readyOnOtherPorts(from)) {
		if f := w.targetPortNotFound(port, staying); f != nil {
			return f
		}
	}
	if ready >= 0 {
		return broken(finding.NoEndpoints, "Service %s has no ready endpoint, although pod %s matches its selector and is ready.", name, staying[ready].Name).
			at("no endpoints").fixBy("Check that kube-controller-manager runs and may write EndpointSlices:", w.onService("describe"))
	}
	if len(staying) > 0 {
		return w.podsNotReady(staying)
	}

	workloads, workloadsErr := w.State.WorkloadsSelected(name.Namespace, selector)
	running := slices.IndexFunc(workloads, func(workload *state.Workload) bool { return workload.Wanted > 0 })
	switch {
	case len(workloads) > 0 && running < 0:
		return w.scaledToZero(workloads[0])
	case len(pods) > 0:
		return w.podsNotReady(pods)
	case err != nil:
		return w.noneReady(listed).also("%s", w.noteUnread(state.Pods, name.Namespace, err))
	case running >= 0:
		return w.workloadHasNoPods(workloads[running])
	}
	f := w.selectorMatchesNoPods()
	if workloadsErr != nil {
		f.also("plumb could not read the workloads, so one may be scaled to zero.")
		w.noteUnreadWorkloads(workloadsErr)
	}
	return f
}

func (w *walk) noteUnreadWorkloads(err error) {
	if !errors.Is(err, state.ErrUnread) {
		w.note("Could not read deployments, statefulsets, daemonsets or replicasets, which show a scale to zero and a rollout.")
	}
}

func readyOnOtherPorts(from []*state.Slice) bool {
	return slices.ContainsFunc(from, func(slice *state.Slice) bool {
		return slices.ContainsFunc(slice.Endpoints, func(e state.Endpoint) bool { return e.Ready })
	})
}

// whyNoOwnEndpoints is for a Service whose slices someone else writes.
func (w *walk) whyNoOwnEndpoints(port corev1.ServicePort, from []*state.Slice, listed []Replica) *fault {
	name := w.ref.Service
	if slices.ContainsFunc(from, func(slice *state.Slice) bool { return slice.Family == discoveryv1.AddressTypeFQDN }) && w.ref.Call == nil {
		return unverified("", "Service %s has host names for endpoints, which only some controllers follow.", name)
	}
	if len(from) == 0 && w.service.Unapplied {
		return unverified(finding.NoEndpoints, "Service %s has no selector, so its endpoints arrive at run time.", name)
	}
	if len(listed) > 0 || !readyOnOtherPorts(from) {
		return w.noneReady(listed).also("It has no selector, so something else must write its EndpointSlices.")
	}
	var names []string
	for _, slice := range from {
		for _, p := range slice.Ports {
			names = append(names, fmt.Sprintf("%q", p.Name)+ifSo(p.Protocol != "" && p.Protocol != port.Protocol, " for "+string(p.Protocol)))
		}
	}
	slices.Sort(names)
	f := broken(finding.TargetPortNotFound, "Service %s has ready endpoints, but no EndpointSlice has a %s port named %q, as the Service's is.", name, w.ref.Protocol(), port.Name)
	if len(names) > 0 {
		f.also("They have %s.", text.And(slices.Compact(names)))
	}
	return f.at("no endpoints on this port").fixBy("Give the port the same name in the Service and in its EndpointSlices:", w.getSlices())
}

// noneReady says what the slices alone show.
func (w *walk) noneReady(listed []Replica) *fault {
	f := broken(finding.NoEndpoints, "Service %s has no endpoints.", w.ref.Service)
	if len(listed) > 0 {
		f = broken(finding.NoEndpoints, "Service %s has %s, and none is ready.", w.ref.Service, text.Count(len(listed), "endpoint"))
		if listed[0].Pod != "" {
			f.reason = finding.PodsNotReady
			f.also("One is pod %s.", listed[0].Pod)
		}
	}
	return f.at("no ready endpoints").fixBy("Give the Service a ready endpoint. See what it has:", w.getSlices())
}

// targetPortNotFound is nil if a ready pod does have the port.
func (w *walk) targetPortNotFound(port corev1.ServicePort, pods []*state.Pod) *fault {
	var example *state.Pod
	var coming []*state.Pod
	for _, pod := range pods {
		pod = pod.Over(port.Protocol)
		switch _, has := pod.PortNumber(port.TargetPort); {
		case has && pod.Ready:
			return nil
		case has:
			coming = append(coming, pod)
		case pod.Ready && example == nil:
			example = pod
		}
	}
	// The pods that have the port may only be starting.
	if len(coming) > 0 {
		return w.podsNotReady(coming).also("The ready ones lack the port %q.", port.TargetPort.StrVal)
	}
	if rollout := w.replacementOf(example, pods); rollout != nil {
		return rollout
	}
	f := broken(finding.TargetPortNotFound, "Service %s sends port %d to the container port named %q, and no ready pod has one.", w.ref.Service, port.Port, port.TargetPort.StrVal)
	switch {
	case example == nil:
	case len(example.Ports) == 0:
		f.also("Pod %s declares no ports.", example.Name)
	default:
		f.also("Pod %s has %s.", example.Name, text.And(containerPorts(example)))
	}
	return f.at("no endpoints on this port").fixBy("Set the targetPort to a name or number that the container has:", w.onService("edit"))
}

func (w *walk) podsNotReady(pods []*state.Pod) *fault {
	name := w.ref.Service
	f := broken(finding.PodsNotReady, "Service %s has no ready pod.", name)
	var troubles []string
	names := map[string][]string{}
	for _, pod := range pods {
		if names[pod.Trouble] == nil {
			troubles = append(troubles, pod.Trouble)
		}
		names[pod.Trouble] = append(names[pod.Trouble], pod.Name)
		f.replicas = append(f.replicas, pod.Name)
	}
	for _, trouble := range troubles[:min(3, len(troubles))] {
		f.also("%s: %s.", text.And(names[trouble]), trouble)
	}
	return f.at(fmt.Sprintf("0 of %s ready", text.Count(len(pods), "pod"))).
		fixBy("Mend what keeps the pod from being ready. Its events say more:", text.Kubectl(name.Namespace, "describe", "pod/"+pods[0].Name))
}

func (w *walk) scaledToZero(workload *state.Workload) *fault {
	name := w.ref.Service
	f := broken(finding.ScaledToZero, "Service %s has no pods because %s is scaled to zero.", name, workload).at(workload.String() + ", 0 replicas")
	scale := text.Kubectl(name.Namespace, "scale", workload.String(), "--replicas=1")
	if w.ref.Call == nil {
		return f.as(finding.Idle).fixBy("If it should be running:", scale)
	}
	return f.fixBy("The API server goes on calling it, so scale it up:", scale)
}

func (w *walk) workloadHasNoPods(workload *state.Workload) *fault {
	name := w.ref.Service
	fitsNoNode := workload.Kind == "DaemonSet" && workload.Lacking == 0
	if workload.Trouble == "" && !fitsNoNode {
		// The selector is right and the workload reports no failure, as just after a scale-up from zero.
		return broken(finding.PodsNotReady, "Service %s has no ready pod, because %s has not created its pods yet.", name, workload).
			at("no pods yet").fixBy("If this lasts, its events say why:", text.Kubectl(name.Namespace, "describe", workload.String()))
	}
	f := broken(finding.SelectorMatchesNoPods, "Service %s selects the pods of %s, which is not scaled to zero and has none.", name, workload)
	if workload.Trouble != "" {
		f.also("It reports: %s", text.Clip(workload.Trouble))
	}
	return f.at("no pods").fixBy("Find out why it makes no pods:", text.Kubectl(name.Namespace, "describe", workload.String()))
}

func (w *walk) selectorMatchesNoPods() *fault {
	name, selector := w.ref.Service, w.service.Selector
	f := broken(finding.SelectorMatchesNoPods, "Service %s selects %s, and no pod has those labels.", name, selector).at("no pods")
	pod, near := w.State.PodNear(name.Namespace, selector)
	if w.service.Unapplied && (!near || !misspelt(selector, pod.Labels)) {
		return unverified(finding.SelectorMatchesNoPods, "Service %s selects %s, which no workload in the files has. An operator or another release may make the pods.", name, selector).at("no pods")
	}
	if !near {
		return f.fixBy("Deploy the workload, or make the selector match its pods:", text.Kubectl(name.Namespace, "get", "pods", "--show-labels"))
	}
	key := state.Differences(selector, pod.Labels)[0]
	if value, has := pod.Labels[key]; has {
		f.also("Pod %s has %s=%s.", pod.Name, key, value)
	} else {
		f.also("Pod %s lacks only the label %s.", pod.Name, key)
	}
	return f.fixBy("If that is the pod meant, make the selector and its labels agree:", w.onService("edit"))
}

// misspelt reports whether the one label in which a selector misses is there, with a value that is a typo away.
func misspelt(selector, actual labels.Set) bool {
	key := state.Differences(selector, actual)[0]
	return actual.Has(key) && state.Typo(selector[key], actual[key])
}
