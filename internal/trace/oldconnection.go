package trace

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// The API server keeps its connections to a backend open. A real call that passes may therefore have gone to a pod
// that the Service has since dropped, or through a firewall that now lets no new connection in.

const overOldConnection = "The API server's call still passes, probably over a connection that it opened earlier."

// despitePassingCall judges a fault that every replica's probe shows, when the API server's own call passes.
func despitePassingCall(f *fault) *fault {
	switch {
	case f.reason == finding.CABundleMissing:
		// The API server's host has other roots than this one.
		return nil
	case hopOf(f.reason) == finding.HopAnswer:
		// Any request that finds the old connections busy opens a new one, and fails.
		return f.as(finding.Degraded).also(overOldConnection)
	}
	return f.as(finding.AtRisk).also(overOldConnection)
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
func findFormerReplicas(pods []*state.Pod, selector labels.Set, replicas []Replica) formerReplicas {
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
			return !declaresPorts && hasKeys(pod.Labels, selector)
		}
		return slices.ContainsFunc(pod.Ports, func(port corev1.ContainerPort) bool { return ports.Has(port.ContainerPort) })
	}

	var former formerReplicas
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
	if pod.Leaving {
		return pod.StopsBy != nil
	}
	return !pod.Down && len(pod.Addresses) > 0
}

// mayHaveAnswered adds to the replicas' fault the pod that a passing call may have met.
func mayHaveAnswered(f *fault, pod *state.Pod) *fault {
	return f.also("The API server's call passes, but may have gone to pod %s over a connection that it opened earlier.", pod.Name)
}

func hasKeys(set, keys labels.Set) bool {
	for key := range keys {
		if !set.Has(key) {
			return false
		}
	}
	return true
}

// stillTerminating returns what a wait holds on while a terminating pod may be the one that answers, or nil.
func stillTerminating(service types.NamespacedName, selected []*state.Pod, now time.Time) *fault {
	at := slices.IndexFunc(selected, func(pod *state.Pod) bool { return pod.StopsBy != nil && now.Before(*pod.StopsBy) })
	if at < 0 {
		return nil
	}
	name := selected[at].Name
	f := unverified(finding.RolloutUnderWay, "Pod %s of Service %s is terminating, and may still be the one that answers the API server.", name, service)
	return f.at("pod "+name).fixBy("Let it stop:", text.Kubectl(service.Namespace, "wait", "--for=delete", "pod/"+name))
}
