package trace

import (
	"cmp"
	"slices"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// ProbedReplica is a replica in a [Trail], with what its probes found.
type ProbedReplica struct {
	Replica
	Finding *Finding
	// Hops is empty if no probe was made after all.
	Hops []finding.Hop
}

// replicaTrail lists every replica, whether or not it gets traffic. It asks the state for nothing that the check did not.
func (p *Pass) replicaTrail(b *Backend, probed []ProbedReplica) (replicas []finding.Replica) {
	if b == nil || len(b.Endpoints) == 0 {
		// A host outside the cluster is probed without being an endpoint.
		for _, replica := range probed {
			replicas = append(replicas, replica.describe())
		}
	}
	if b == nil {
		return replicas
	}
	type socket struct {
		address string
		port    int32
	}
	probedAt := make(map[socket]ProbedReplica, len(probed))
	for _, replica := range probed {
		probedAt[socket{replica.Address, replica.Port}] = replica
	}
	for _, endpoint := range b.Endpoints {
		if replica, found := probedAt[socket{endpoint.Address, endpoint.Port}]; found {
			replicas = append(replicas, replica.describe())
		} else {
			replicas = append(replicas, p.describeUnprobed(b, endpoint))
		}
	}
	if b.HasNoReadyEndpoint() {
		return p.withUnreadyPods(b, replicas)
	}
	return replicas
}

// withUnreadyPods is for a Service without a ready endpoint. It says why each pod is not one, and adds the pods that no slice lists.
func (p *Pass) withUnreadyPods(b *Backend, replicas []finding.Replica) []finding.Replica {
	var pods []*state.Pod
	if len(b.Service.Selector) > 0 {
		pods, _ = p.State.PodsSelected(b.Name().Namespace, b.Service.Selector)
	}
	causes := map[string]string{}
	for _, pod := range pods {
		causes[pod.Name] = text.Printable(cmp.Or(p.State.WhyNotReady(b.Name().Namespace, pod), "ready, but not an endpoint of this port"))
	}
	for i, replica := range replicas {
		if len(replica.Hops) == 0 {
			replicas[i].State, replicas[i].Detail = finding.Failed, cmp.Or(causes[replica.Pod], replica.Detail)
		}
		delete(causes, replica.Pod)
	}
	for _, pod := range pods {
		if cause, unlisted := causes[pod.Name]; unlisted {
			replicas = append(replicas, finding.Replica{Pod: text.Printable(pod.Name), State: finding.Failed, Detail: cause})
		}
	}
	return replicas
}

func (p *Pass) describeUnprobed(b *Backend, endpoint Replica) finding.Replica {
	replica := endpoint.describe(nil)
	switch {
	case endpoint.Terminating && !endpoint.Ready:
		replica.State, replica.Detail = finding.Skipped, "terminating, so it gets no new traffic"
	case !endpoint.Ready:
		replica.State, replica.Detail = finding.Skipped, "not ready, so it gets no traffic"
	case b.Ref.Call == nil && b.Ref.Unused == "":
		return endpoint.describe(p.CheckEndpoint(b.Name(), endpoint))
	}
	return replica
}

func (r ProbedReplica) describe() finding.Replica {
	replica := r.Replica.describe(r.Finding)
	replica.Hops = r.Hops
	if r.Terminating && !explainsReadiness(r.Finding) {
		replica.Detail = "terminating"
	}
	anyPassed := slices.ContainsFunc(r.Hops, func(h finding.Hop) bool { return h.State == finding.Passed })
	if r.Finding == nil && len(r.Hops) > 0 && !anyPassed {
		replica.State = finding.Unseen
	}
	return replica
}

func (r Replica) describe(f *Finding) finding.Replica {
	replica := finding.Replica{
		Pod: text.Printable(r.Pod), Address: text.Printable(r.Address), Port: r.Port, Node: text.Printable(r.Node),
		State: finding.Passed, Detail: "ready",
	}
	if f != nil {
		replica.State = hopStates[f.Verdict]
	}
	if explainsReadiness(f) {
		replica.Detail = text.Printable(f.Message)
	}
	return replica
}

func explainsReadiness(f *Finding) bool { return f != nil && f.Reason == finding.PodsNotReady }
