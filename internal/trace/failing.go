package trace

import (
	"fmt"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/text"
)

// failure is a replica's fault. The message is a clause that follows the replica's name.
type failure struct {
	Replica
	*fault
}

// failing turns the faults of some replicas into the Service's. The commonest one is the cause.
func (w *walk) failing(failed []failure, total int) *fault {
	counts := map[finding.Reason]int{}
	first := failed[0]
	for _, f := range failed {
		if counts[f.reason]++; counts[f.reason] > counts[first.reason] {
			first = f
		}
	}
	result := *first.fault
	var same, others []string
	for _, f := range failed {
		result.replicas = append(result.replicas, f.Name())
		result.stalls = result.stalls || f.stalls
		if f.reason == first.reason {
			same = append(same, f.Name())
		} else {
			others = append(others, fmt.Sprintf("%s (%s)", f.Name(), f.reason))
		}
	}
	result.hop = fmt.Sprintf("%s port %d", replicaNames(first.Replica, same), first.Port)
	result.message = fmt.Sprintf("%s%s%s: %s", capitalized(replicaNames(first.Replica, same)),
		ifSo(w.ref.HasService(), " of Service "+w.ref.Service.String()), share(len(same), total), first.message)
	if len(others) > 0 {
		result.also("Also failing: %s.", text.And(others))
	}
	if len(failed) < total && result.verdict == finding.Broken {
		result.verdict = finding.Degraded
	}
	return &result
}

func replicaNames(first Replica, names []string) string {
	noun := "pod"
	if first.Pod == "" {
		noun = "endpoint"
	}
	if len(names) > 1 {
		noun += "s"
	}
	return noun + " " + text.And(names)
}

func share(some, total int) string {
	if total == 1 {
		return ""
	}
	return fmt.Sprintf(" (%d of %d replicas)", some, total)
}
