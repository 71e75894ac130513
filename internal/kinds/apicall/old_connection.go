package apicall

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// The API server keeps its connections to a backend open. A real call that passes may therefore have gone to a pod
// that the Service has since dropped, or through a firewall that now lets no new connection in.

// callPassesDespite is the finding for a real call that passes although every replica failed its probe.
func (c call) callPassesDespite(failed []probedReplica, calls realCalls) *trace.Finding {
	const overOldConnection = "The API server's call still passes, probably over a connection that it opened earlier."
	f := c.summarize(failed, len(failed))
	differ := slices.ContainsFunc(failed, func(r probedReplica) bool { return r.finding.Reason != f.Reason })
	switch {
	case calls.Failures > 0 || differ:
		return withSplit(f.WithVerdict(finding.Degraded), calls)
	case f.Reason == finding.CABundleMissing:
		// The API server's host has other roots than this one.
		return nil
	case f.Reason.Stage() == finding.StageAnswer:
		// Any request that finds the old connections busy opens a new one, and fails.
		return f.WithVerdict(finding.Degraded).Append(overOldConnection)
	}
	return f.WithVerdict(finding.AtRisk).Append(overOldConnection)
}

// checkOldConnections is for replicas that all fail plumb's review, when a real call passes.
// It is nil if only one of them can have answered that call, which shows that the review was at fault.
func (c call) checkOldConnections(replicas []probedReplica, calls realCalls) *trace.Finding {
	// A backend that failed the API server's made-up object too behaves as these replicas do.
	if replicas[0].finding.Reason != finding.BadResponse || replicas[0].Pod == "" || calls.NeededExistingObject {
		return nil
	}
	f := c.summarize(replicas, len(replicas))
	pods, err := c.State.PodsSelected(c.ref.Service.Namespace, nil)
	if err != nil {
		return c.Await(f.Append("The API server's call passes, but without the namespace's pods plumb cannot tell which one answered."))
	}
	former := findFormerReplicas(pods, c.backend.Service.Selector, c.backend.Replicas)
	isAdmission := c.ref.Call.Admission != nil
	switch {
	case len(former.deselected) > 0 && isAdmission:
		return mayHaveAnswered(f.WithVerdict(finding.Degraded), former.deselected[0])
	case len(former.deselected) > 0:
		// A converter's real call is about another object than the review, so its pass is no contradiction.
		return c.Await(mayHaveAnswered(f, former.deselected[0]))
	case len(former.selected) > 0 && c.Waiting:
		return c.Await(mayHaveAnswered(f, former.selected[0]))
	}
	if compared := c.compareWithOldPods(f, former.selected, replicas[0].Port); compared != nil {
		return compared
	}
	if len(former.samePort) > 0 && isAdmission {
		return mayHaveAnswered(f, former.samePort[0])
	}
	return nil
}

// compareWithOldPods sends the review that the replicas fail to the pods that they replace, which are still endpoints.
// It is nil if those fail it too, since the rollout has then changed nothing.
func (c call) compareWithOldPods(f *trace.Finding, old []*state.Pod, port int32) *trace.Finding {
	var unseen *state.Pod
	for _, pod := range old {
		seen := c.Probes.Replica(c.ref, probe.Address{Namespace: c.ref.Service.Namespace, Pod: pod.Name, Port: port})
		switch {
		case seen == nil:
			unseen = pod
		case answersWell(seen):
			return mayHaveAnswered(f.WithVerdict(finding.Degraded), pod)
		case !seen.Gone && !answer(seen).Symptom.Conclusive():
			unseen = pod
		}
	}
	if unseen == nil {
		return nil
	}
	return mayHaveAnswered(f, unseen)
}

func mayHaveAnswered(f *trace.Finding, pod *state.Pod) *trace.Finding {
	return f.Append("The API server's call passes, but may have gone to pod %s over a connection that it opened earlier.", pod.Name)
}

// formerReplicas are running pods that get no new connections from a Service, and may still have old ones.
type formerReplicas struct {
	// selected still match the Service's selector, as in a rollout.
	selected []*state.Pod
	// deselected have the replicas' port and Secrets, as when the Service was switched away from them.
	deselected []*state.Pod
	// samePort have the port and other Secrets. They are more likely another app: many operators listen on 9443.
	samePort []*state.Pod
}

// findFormerReplicas looks among the pods of a Service's namespace.
func findFormerReplicas(pods []*state.Pod, selector labels.Set, replicas []trace.Replica) (former formerReplicas) {
	names, ports, secrets := sets.New[string](), sets.New[int32](), sets.New[string]()
	for _, replica := range replicas {
		names.Insert(replica.Pod)
		ports.Insert(replica.Port)
	}
	declaresPorts := true
	for _, pod := range pods {
		if names.Has(pod.Name) {
			secrets.Insert(pod.Secrets...)
			declaresPorts = declaresPorts && len(pod.Ports) > 0
		}
	}
	mayHavePort := func(pod *state.Pod) bool {
		// Where no ports are declared, as in both halves of a blue-green pair, only the labels tell.
		if len(pod.Ports) == 0 {
			return !declaresPorts && sets.KeySet(pod.Labels).IsSuperset(sets.KeySet(selector))
		}
		return slices.ContainsFunc(pod.Ports, func(port corev1.ContainerPort) bool { return ports.Has(port.ContainerPort) })
	}
	for _, pod := range pods {
		switch {
		case names.Has(pod.Name) || !mayRun(pod):
		case len(selector) > 0 && selector.AsSelector().Matches(pod.Labels):
			former.selected = append(former.selected, pod)
		case !mayHavePort(pod):
		case secrets.HasAny(pod.Secrets...) || len(secrets)+len(pod.Secrets) == 0:
			former.deselected = append(former.deselected, pod)
		default:
			former.samePort = append(former.samePort, pod)
		}
	}
	return former
}

func mayRun(pod *state.Pod) bool {
	if pod.Inactive {
		return pod.StopsBy != nil
	}
	return !pod.Down && len(pod.Addresses) > 0
}

// checkTerminatingPods makes a wait hold while a terminating pod may be the one that answers, until its deletionTimestamp passes.
func (c call) checkTerminatingPods() *trace.Finding {
	name, service := c.ref.Service, c.service()
	if !c.Waiting || service == nil || len(service.Selector) == 0 {
		return nil
	}
	// CheckRollout has said so if the pods cannot be read.
	pods, _ := c.State.PodsSelected(name.Namespace, service.Selector)
	at := slices.IndexFunc(pods, func(pod *state.Pod) bool { return pod.StopsBy != nil && c.Now.Before(*pod.StopsBy) })
	if at < 0 {
		return nil
	}
	const format = "Pod %s of Service %s is terminating, and may still be the one that answers the API server."
	pod := pods[at].Name
	return c.Await(trace.Unverified(finding.RolloutUnderWay, format, pod, name).At("pod "+pod).
		WithFix("Let it stop", trace.Kubectl(trace.Reads, name.Namespace, "wait", "--for=delete", "pod/"+pod)))
}
