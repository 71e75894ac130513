package trace

import (
	"cmp"
	"fmt"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// whyNoEndpoints finds out why a port has no ready endpoint. It looks at the pods first, and then at their workloads.
func (p *Pass) whyNoEndpoints(b *Backend, endpointSlices []*state.Slice) *Finding {
	name, selector := b.Name(), b.Service.Selector
	if len(selector) == 0 {
		return withoutSelector(b, endpointSlices)
	}
	pods, podsErr := p.State.PodsSelected(name.Namespace, selector)
	active := state.ActivePods(pods)
	ready := slices.IndexFunc(active, func(pod *state.Pod) bool { return pod.Ready })

	// Where pods cannot be read, ready endpoints on other ports show that some are ready.
	somePodIsReady := ready >= 0
	if podsErr != nil {
		somePodIsReady = state.AnyReady(endpointSlices)
	}
	if somePodIsReady && b.Port.TargetPort.Type == intstr.String {
		if f := p.targetPortNotFound(b, active); f != nil {
			return f
		}
	}
	if ready >= 0 {
		const format = "Service %s has no ready endpoint, although pod %s matches its selector and is ready."
		return Broken(finding.NoEndpoints, format, name, active[ready].Name).At("no endpoints").
			WithFix("Check that kube-controller-manager runs and may write EndpointSlices", ServiceObject(name).Describe())
	}
	if len(active) > 0 {
		return p.podsNotReady(name, active)
	}

	workloads, workloadsErr := p.State.WorkloadsSelected(name.Namespace, selector)
	wanted := slices.IndexFunc(workloads, func(workload *state.Workload) bool { return workload.Wanted > 0 })
	switch {
	case len(workloads) > 0 && wanted < 0:
		return scaledToZero(b, workloads[0])
	case len(pods) > 0:
		return p.podsNotReady(name, pods)
	case podsErr != nil:
		return noneReady(b).Append("%s", p.NoteUnread(state.Pods, name.Namespace, podsErr))
	case wanted >= 0:
		return p.workloadHasNoPods(name, workloads[wanted])
	case workloadsErr != nil:
		p.noteUnreadWorkloads(workloadsErr)
		return p.selectorMatchesNoPods(b).Append("plumb could not read the workloads, so one may be scaled to zero.")
	}
	return p.selectorMatchesNoPods(b)
}

// withoutSelector is for a Service whose EndpointSlices someone else must write.
func withoutSelector(b *Backend, endpointSlices []*state.Slice) *Finding {
	name := b.Name()
	hasHostNames := slices.ContainsFunc(endpointSlices, func(s *state.Slice) bool { return s.Family == discoveryv1.AddressTypeFQDN })
	switch {
	case hasHostNames && b.Ref.Call == nil:
		return Unverified("", "Service %s has host names for endpoints, which only some controllers follow.", name)
	case len(endpointSlices) == 0 && b.Service.Unapplied:
		return Unverified(finding.NoEndpoints, "Service %s has no selector, so its endpoints arrive at run time.", name)
	case len(b.Endpoints) > 0 || !state.AnyReady(endpointSlices):
		return noneReady(b).Append("It has no selector, so something else must write its EndpointSlices.")
	}
	var names []string
	for _, slice := range endpointSlices {
		for _, port := range slice.Ports {
			otherProtocol := port.Protocol != "" && port.Protocol != b.Port.Protocol
			names = append(names, fmt.Sprintf("%q", port.Name)+text.If(otherProtocol, " for "+string(port.Protocol)))
		}
	}
	slices.Sort(names)
	const format = "Service %s has ready endpoints, but no EndpointSlice has a %s port named %q, as the Service's is."
	f := Broken(finding.TargetPortNotFound, format, name, b.Ref.Protocol(), b.Port.Name)
	if len(names) > 0 {
		f = f.Append("They have %s.", text.And(slices.Compact(names)))
	}
	return f.At("no endpoints on this port").WithFix("Give the port the same name in the Service and in its EndpointSlices", GetSlices(name))
}

// noneReady says what the EndpointSlices alone show.
func noneReady(b *Backend) *Finding {
	f := Broken(finding.NoEndpoints, "Service %s has no endpoints.", b.Name())
	if len(b.Endpoints) > 0 {
		f = Broken(finding.NoEndpoints, "Service %s has %s, and none is ready.", b.Name(), text.Count(len(b.Endpoints), "endpoint"))
		if pod := b.Endpoints[0].Pod; pod != "" {
			f = f.WithReason(finding.PodsNotReady).Append("One is pod %s.", pod)
		}
	}
	return f.At("no ready endpoints").WithFix("Give the Service a ready endpoint. See what it has", GetSlices(b.Name()))
}

// GetSlices returns the command that shows a Service's EndpointSlices.
func GetSlices(service types.NamespacedName) Command {
	return Kubectl(Reads, service.Namespace, "get", "endpointslices", "-l", discoveryv1.LabelServiceName+"="+service.Name, "-o", "yaml")
}

// targetPortNotFound checks a targetPort that is a name. It is nil if a ready pod declares that port.
func (p *Pass) targetPortNotFound(b *Backend, pods []*state.Pod) *Finding {
	name, target := b.Name(), b.Port.TargetPort
	var readyWithout *state.Pod
	var unreadyWith []*state.Pod
	for _, pod := range pods {
		pod = pod.ForProtocol(b.Port.Protocol)
		_, declared := pod.PortNumber(target)
		switch {
		case declared && pod.Ready:
			return nil
		case declared:
			unreadyWith = append(unreadyWith, pod)
		case pod.Ready && readyWithout == nil:
			readyWithout = pod
		}
	}
	// The pods that have the port may only be starting.
	if len(unreadyWith) > 0 {
		return p.podsNotReady(name, unreadyWith).Append("The ready ones lack the port %q.", target.StrVal)
	}
	if rollout := p.aboutToBeReplaced(b, readyWithout, pods); rollout != nil {
		return rollout
	}
	const format = "Service %s sends port %d to the container port named %q, and no ready pod has one."
	f := Broken(finding.TargetPortNotFound, format, name, b.Port.Port, target.StrVal)
	switch {
	case readyWithout == nil:
	case len(readyWithout.Ports) == 0:
		f = f.Append("Pod %s declares no ports.", readyWithout.Name)
	default:
		f = f.Append("Pod %s has %s.", readyWithout.Name, text.And(ContainerPorts(readyWithout)))
	}
	return f.At("no endpoints on this port").
		WithFix("Set the targetPort to a name or number that the container has", ServiceObject(name).Edit())
}

func (p *Pass) podsNotReady(service types.NamespacedName, pods []*state.Pod) *Finding {
	const maxCauses = 3
	var causes, all []string
	podsByCause := map[string][]string{}
	for _, pod := range pods {
		cause := p.State.WhyNotReady(service.Namespace, pod)
		if podsByCause[cause] == nil {
			causes = append(causes, cause)
		}
		podsByCause[cause] = append(podsByCause[cause], pod.Name)
		all = append(all, pod.Name)
	}
	f := Broken(finding.PodsNotReady, "Service %s has no ready pod.", service)
	for _, cause := range causes[:min(maxCauses, len(causes))] {
		f = f.Append("%s: %s.", text.And(podsByCause[cause]), cause)
	}
	f = f.WithReplicas(all).At(fmt.Sprintf("0 of %s ready", text.Count(len(pods), "pod"))).
		WithFix("Fix what keeps the pod from being ready. Its events say more", PodObject(service.Namespace, pods[0].Name).Describe())
	return p.markIfOwnersStuck(f, service.Namespace, pods)
}

// scaledToZero is Idle, unless the API server is the caller: it goes on calling a backend that was scaled down.
func scaledToZero(b *Backend, workload *state.Workload) *Finding {
	name := b.Name()
	f := Broken(finding.ScaledToZero, "Service %s has no pods because %s is scaled to zero.", name, workload).
		At(workload.String() + ", 0 replicas")
	scale := Kubectl(Changes, name.Namespace, "scale", workload.String(), "--replicas=1")
	if b.Ref.Call == nil {
		return f.WithVerdict(finding.Idle).WithFix("If it should be running", scale)
	}
	return f.WithFix("The API server goes on calling it, so scale it up", scale)
}

func (p *Pass) workloadHasNoPods(service types.NamespacedName, workload *state.Workload) *Finding {
	describe := Object{service.Namespace, workload.String()}.Describe()
	fitsNoNode := workload.Kind == "DaemonSet" && workload.MissingPods == 0
	if workload.CreateError == "" && !fitsNoNode {
		// The selector is right and the workload reports no failure, as just after a scale-up from zero.
		f := Broken(finding.PodsNotReady, "Service %s has no ready pod, because %s has not created its pods yet.", service, workload)
		return p.markIfStuck(f.At("no pods yet").WithFix("If this lasts, its events say why", describe), workload)
	}
	const format = "Service %s selects the pods of %s, which is not scaled to zero and has none."
	f := Broken(finding.SelectorMatchesNoPods, format, service, workload)
	if workload.CreateError != "" {
		f = f.Append("It reports: %s", text.Clip(workload.CreateError))
	}
	f = f.At("no pods").WithFix("Find out why it creates no pods", describe)
	return p.markIfStuck(f, workload)
}

func (p *Pass) selectorMatchesNoPods(b *Backend) *Finding {
	name, selector := b.Name(), b.Service.Selector
	pod, found := p.State.SimilarPod(name.Namespace, selector)
	misspelt := found && Misspelt(selector, pod.Labels)
	if b.Service.Unapplied && !misspelt {
		const format = "Service %s selects %s, which no workload in the files has. An operator or another release may make the pods."
		f := Unverified(finding.SelectorMatchesNoPods, format, name, selector).At("no pods")
		if found {
			key := state.Differences(selector, pod.Labels)[0]
			f = f.Append("The nearest is %s, which differs only in the label %s.", cmp.Or(pod.Owner, "pod/"+pod.Name), key)
		}
		return f
	}
	f := Broken(finding.SelectorMatchesNoPods, "Service %s selects %s, and no pod has those labels.", name, selector).At("no pods")
	if !found {
		showLabels := Kubectl(Reads, name.Namespace, "get", "pods", "--show-labels")
		return f.WithFix("Deploy the workload, or make the selector match its pods", showLabels)
	}
	key := state.Differences(selector, pod.Labels)[0]
	if value, has := pod.Labels[key]; has {
		f = f.Append("Pod %s has %s=%s.", pod.Name, key, value)
	} else {
		f = f.Append("Pod %s lacks only the label %s.", pod.Name, key)
	}
	return f.WithFix("If that is the pod meant, make the selector and its labels agree", ServiceObject(name).Edit())
}

// Misspelt takes labels that miss a selector by one key, and reports whether that key's value looks like a typo.
func Misspelt(selector, actual labels.Set) bool {
	key := state.Differences(selector, actual)[0]
	return actual.Has(key) && state.Typo(selector[key], actual[key])
}
