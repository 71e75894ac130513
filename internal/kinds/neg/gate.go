package neg

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/negspec"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// checkGate finds pods that are not ready only because the NEG readiness gate is closed.
func checkGate(p *trace.Pass, endpoints []trace.Replica) *trace.Finding {
	name := p.Referrer.Key()
	held := map[string]*state.Pod{}
	for _, endpoint := range endpoints {
		if endpoint.Serving || endpoint.Pod == "" {
			continue
		}
		pod, err := p.State.Pod(types.NamespacedName{Namespace: name.Namespace, Name: endpoint.Pod})
		if err != nil {
			p.NoteUnread(state.Pods, name.Namespace, err)
		}
		if pod != nil && pod.NotReady.Gate == negspec.Gate {
			held[pod.Name] = pod
		}
	}
	if len(held) == 0 {
		return nil
	}
	names := slices.Sorted(maps.Keys(held))
	first := held[names[0]]
	const format = "Service %s has %s whose containers are ready: %s. Pod %s is %s."
	count := text.Count(len(names), "held pod")
	f := trace.Broken(finding.PodsNotReady, format, name, count, text.And(names), first.Name, first.NotReady.Message).
		WithReplicas(names).At("readiness gate").
		WithFix("Check that a NEG controller runs, and that the load balancer's health check reaches the pod",
			trace.PodObject(name.Namespace, first.Name).Describe())
	if slices.ContainsFunc(endpoints, func(r trace.Replica) bool { return r.Serving }) {
		return f.WithVerdict(finding.AtRisk).WithConsequence("A rollout waits until the gate opens.")
	}
	return f.WithConsequence("The Service has no ready pod.")
}
