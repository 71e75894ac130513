package ingress

import (
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kubeplumb/plumb/internal/kinds/conflict"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/trace"
)

// This file is for controllers with pathsInOrder, under which a wide path can hide a narrower one.

// maxOrderedRules is above what any such load balancer takes. It bounds the comparison of each path with the others.
const maxOrderedRules = 500

func (r *rule) isSpecific() bool {
	return r.pathType != networkingv1.PathTypeExact && r.pathType != networkingv1.PathTypePrefix
}

// orderRank is higher for a path that is tried earlier.
func (r *rule) orderRank() []int {
	if r.isSpecific() {
		return []int{0, -r.order}
	}
	return []int{1 + trace.RankOf(r.pathType == networkingv1.PathTypeExact), len(r.path)}
}

// hides reports whether a path is tried before an ImplementationSpecific one, and matches all that the other does.
func (r *rule) hides(other *rule) bool {
	if r.pathType == networkingv1.PathTypePrefix {
		return trace.HasPathPrefix(other.path, r.path)
	}
	prefix, isWildcard := strings.CutSuffix(r.path, "*")
	return r.isSpecific() && isWildcard && r.order < other.order && strings.HasPrefix(other.path, prefix)
}

// checkOrder finds a path of the same entry in spec.rules that takes all of a rule's requests.
func checkOrder(p *trace.Pass, ref *refs.Reference) *trace.Finding {
	match, all := ruleOf(ref), p.Referrer.References
	if !match.isSpecific() || !competes(ref) || len(all) > maxOrderedRules {
		return nil
	}
	entry, _, _ := strings.Cut(ref.Field, ".http")
	var first *refs.Reference
	for _, other := range all {
		if !strings.HasPrefix(other.Field, entry) || !competes(other) || !ruleOf(other).hides(match) {
			continue
		}
		if first == nil || slices.Compare(ruleOf(other).orderRank(), ruleOf(first).orderRank()) > 0 {
			first = other
		}
	}
	if first == nil || first.Service == ref.Service {
		return nil
	}
	controller := identify(p)
	if !controller.pathsInOrder {
		return controller.stillReading(p)
	}
	hidden := conflict.Conflict{
		Own: conflict.Claim{From: p.Referrer}, Other: conflict.Claim{From: p.Referrer, Field: ruleField(first)}, Lost: true,
	}
	return hidden.Finding(p, ref.Subject).WithFix("Give both paths the type Prefix, so that the longer one wins", p.EditReferrer())
}
