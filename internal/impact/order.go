package impact

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// Breaking reports whether a removal would make a reference to a Service fail.
func Breaking(outcome trace.Outcome) bool {
	return outcome.Change == finding.Introduced && outcome.Fails(finding.Degraded) && outcome.Ref != nil
}

// Order returns the steps of a removal that leaves nothing broken, and makes those that concern a reference its fix.
// A node has none: what runs on it moves, and is not removed.
func Order(removal *state.Removal, outcomes []trace.Outcome, held map[*refs.Reference][]Held) []string {
	if removal.Type == state.Nodes || !slices.ContainsFunc(outcomes, Breaking) {
		return nil
	}
	breaking := map[*refs.Referrer]int{}
	for _, outcome := range outcomes {
		if Breaking(outcome) {
			breaking[outcome.From]++
		}
	}
	last := step{"Only then remove " + removal.String(), text.Kubectl(removal.Namespace, "delete", removal.Singular()+"/"+removal.Name)}
	var first, then []step
	for i := range outcomes {
		outcome := &outcomes[i]
		if !Breaking(*outcome) {
			continue
		}
		finalizers := finalizerSteps(held[outcome.Ref])
		detach := detachStep(outcome.From, outcome.Ref, breaking[outcome.From] == len(outcome.From.References))
		first, then = append(first, finalizers...), append(then, detach)
		outcome.Fix = asFix(slices.Concat(finalizers, []step{detach, last}))
		outcome.Consequence += stuck(held[outcome.Ref])
	}
	return merge(slices.Concat(first, then, []step{last}))
}

// step is a piece of advice with one of its commands.
type step struct{ advice, command string }

func finalizerSteps(held []Held) []step {
	var steps []step
	for _, kind := range held {
		if kind.Unread {
			steps = append(steps, step{
				"See whether objects that plumb could not list have finalizers; if so, delete them while their operator and its webhook still run",
				text.Kubectl("", "get", kind.Resource.String(), "-A", "-o", "custom-columns=NAMESPACE:.metadata.namespace,NAME:.metadata.name,FINALIZERS:.metadata.finalizers"),
			})
		}
		slices.SortFunc(kind.Objects, func(a, b types.NamespacedName) int { return cmp.Compare(a.String(), b.String()) })
		for _, object := range kind.Objects {
			steps = append(steps, step{
				"If their operator is going too, first look at the objects that hold finalizers, and delete those that are its own while it and its webhook still run, and wait until they are gone. That also ends whatever they stand for",
				// They may be another operator's, and a delete would cascade, so it is left to the reader.
				text.Kubectl(object.Namespace, "get", kind.Resource.String()+"/"+object.Name),
			})
		}
	}
	return steps
}

func stuck(held []Held) string {
	var kinds []string
	for _, kind := range held {
		if len(kind.Objects) > 0 {
			kinds = append(kinds, fmt.Sprintf("%d of %s", len(kind.Objects), kind.Resource))
		}
	}
	if len(kinds) == 0 {
		return ""
	}
	return text.Printable(" Objects with finalizers (" + text.And(kinds) + ") could not be deleted, and their namespaces would stay Terminating.")
}

// detachStep ends a reference. With whole, nothing else of its referrer would work either.
func detachStep(from *refs.Referrer, ref *refs.Reference, whole bool) step {
	edit := text.Kubectl(from.Namespace, "edit", from.Kind.Singular()+"/"+from.Name)
	switch call := ref.Call; {
	case call == nil:
		return step{"Send these requests to another Service, or take their rules out", edit}
	case call.Conversion != nil:
		// Deleting a CRD would delete all of its objects.
		return step{"Point the CRD at another converter or, once all objects are stored in the one version that is served, set its conversion strategy to None", edit}
	case call.Aggregation != nil:
		return step{"Save and remove the APIService, which takes its API away", trace.SaveAndRemove(from)}
	case !whole:
		return step{"Take the webhook out of its configuration, which ends its enforcement", edit}
	}
	return step{"Save and remove the webhook's configuration, which ends its enforcement. Left without a backend, one that fails closed on updates lets no finalizer be removed", trace.SaveAndRemove(from)}
}

// merge gives each piece of advice once, above its commands.
func merge(steps []step) []string {
	var advice []string
	commands, seen := map[string][]string{}, map[step]bool{}
	for _, s := range steps {
		if commands[s.advice] == nil {
			advice = append(advice, s.advice)
		}
		if !seen[s] {
			seen[s], commands[s.advice] = true, append(commands[s.advice], text.Printable(s.command))
		}
	}
	for i, words := range advice {
		advice[i] = text.Printable(words) + ":\n" + strings.Join(commands[words], "\n")
	}
	return advice
}

// asFix puts all the advice on one line, and the commands below it in their order.
func asFix(steps []step) string {
	var advice, commands []string
	for _, merged := range merge(steps) {
		words, below, _ := strings.Cut(merged, ":\n")
		advice, commands = append(advice, words), append(commands, below)
	}
	return strings.Join(advice, ". ") + ":\n" + strings.Join(commands, "\n")
}
