package trace

import (
	"fmt"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/text"
)

// ReplicaFinding is a finding about one replica. Its message is a clause that follows the replica's name.
type ReplicaFinding struct {
	Replica
	*Finding
}

// Summarize turns findings about some of a backend's replicas into one finding about the reference.
// The most common reason is given as the cause. Broken becomes Degraded if not every replica fails.
func Summarize(ref *refs.Reference, findings []ReplicaFinding, total int) *Finding {
	cause := MostCommon(findings)
	summary := *cause.Finding
	var same, others []string
	for _, f := range findings {
		summary.Replicas = append(summary.Replicas, f.Name())
		summary.Hangs = summary.Hangs || f.Hangs
		if f.Reason == cause.Reason {
			same = append(same, f.Name())
		} else {
			others = append(others, fmt.Sprintf("%s (%s)", f.Name(), f.Reason))
		}
	}
	names := replicaNames(cause.Replica, same)
	summary.Location = fmt.Sprintf("%s port %d", names, cause.Port)
	summary.Message = text.Capitalize(names) +
		text.If(ref.HasService(), " of Service "+ref.Service.String()) +
		text.If(total > 1, fmt.Sprintf(" (%d of %d replicas)", len(same), total)) + ": " + cause.Message
	if len(findings) < total && summary.Verdict == finding.Broken {
		summary.Verdict = finding.Degraded
	}
	if len(others) > 0 {
		return summary.Append("Also failing: %s.", text.And(others))
	}
	return &summary
}

// MostCommon returns the first finding of the reason that most replicas have.
func MostCommon(findings []ReplicaFinding) ReplicaFinding {
	counts, firsts := map[finding.Reason]int{}, map[finding.Reason]ReplicaFinding{}
	most := findings[0].Reason
	for _, f := range findings {
		if counts[f.Reason] == 0 {
			firsts[f.Reason] = f
		}
		counts[f.Reason]++
		if counts[f.Reason] > counts[most] {
			most = f.Reason
		}
	}
	return firsts[most]
}

// replicaNames is "pods a and b", or "endpoint 10.0.0.1" for a replica that is no pod.
func replicaNames(first Replica, names []string) string {
	noun := "pod"
	if first.Pod == "" {
		noun = "endpoint"
	}
	return noun + text.If(len(names) > 1, "s") + " " + text.And(names)
}
