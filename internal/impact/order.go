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

// breaking reports whether a removal would make a reference to a Service fail.
func breaking(outcome trace.Outcome) bool {
	return outcome.Change == finding.Introduced && outcome.Fails(finding.Degraded) && outcome.Ref != nil
}

// step is a piece of advice with one of its commands.
type step struct {
	advice  string
	command trace.Command
}

// order returns the steps of a removal that leaves nothing broken, and makes those that concern a reference its fix.
// A node has none: what runs on it moves, and is not removed.
func order(removal *state.Removal, outcomes []trace.Outcome, held map[*refs.Reference][]undeletable, style trace.CommandStyle) []string {
	if removal.Type == state.Nodes || !slices.ContainsFunc(outcomes, breaking) {
		return nil
	}
	broken := map[*refs.Referrer]int{}
	for _, outcome := range outcomes {
		if breaking(outcome) {
			broken[outcome.From]++
		}
	}
	removed := trace.Object{Namespace: removal.Namespace, Name: removal.KubectlName(removal.Name)}
	last := step{"Only then remove " + removal.String(), removed.Delete()}
	var first, then []step
	for i := range outcomes {
		outcome := &outcomes[i]
		if !breaking(*outcome) {
			continue
		}
		finalizers := finalizerSteps(held[outcome.Ref])
		detach := detachStep(outcome.Ref, broken[outcome.From] == len(outcome.From.References))
		first, then = append(first, finalizers...), append(then, detach)
		outcome.SetFix(asOneFix(groupByAdvice(slices.Concat(finalizers, []step{detach, last}))), style)
		outcome.Consequence += describeUndeletable(held[outcome.Ref])
	}
	var rendered []string
	for _, fix := range groupByAdvice(slices.Concat(first, then, []step{last})) {
		rendered = append(rendered, fix.Render(style))
	}
	return rendered
}

func finalizerSteps(held []undeletable) (steps []step) {
	const (
		listThem = "See whether objects that plumb could not list have finalizers; " +
			"if so, delete them while their operator and its webhook still run"
		columns = "custom-columns=NAMESPACE:.metadata.namespace,NAME:.metadata.name,FINALIZERS:.metadata.finalizers"
		// They may be another operator's, and a delete would cascade, so the command only shows them.
		deleteThem = "If their operator is going too, first look at the objects that hold finalizers, and delete those that are its own " +
			"while it and its webhook still run, and wait until they are gone. That also ends whatever they stand for"
	)
	for _, kind := range held {
		if kind.unread {
			steps = append(steps, step{listThem, trace.Kubectl(trace.Reads, "", "get", kind.resource.String(), "-A", "-o", columns)})
		}
		slices.SortFunc(kind.objects, func(a, b types.NamespacedName) int { return cmp.Compare(a.String(), b.String()) })
		for _, object := range kind.objects {
			steps = append(steps, step{deleteThem, trace.Kubectl(trace.Reads, object.Namespace, "get", kind.resource.String()+"/"+object.Name)})
		}
	}
	return steps
}

func describeUndeletable(held []undeletable) string {
	var kinds []string
	for _, kind := range held {
		if len(kind.objects) > 0 {
			kinds = append(kinds, fmt.Sprintf("%d of %s", len(kind.objects), kind.resource))
		}
	}
	if len(kinds) == 0 {
		return ""
	}
	const format = " Objects with finalizers (%s) could not be deleted, and their namespaces would stay Terminating."
	return text.Printable(fmt.Sprintf(format, text.And(kinds)))
}

// detachStep ends a reference. With whole, nothing else of its referrer would work either.
func detachStep(ref *refs.Reference, whole bool) step {
	object := trace.ReferrerObject(ref.From)
	remove := object.Delete().AfterSaving(object, ref.From.Kind.Singular()+"-"+ref.From.Name+".yaml")
	switch call := ref.Call; {
	case call == nil:
		return step{"Send these requests to another Service, or take their rules out", object.Edit()}
	case call.Conversion != nil:
		// Deleting a CRD would delete all of its objects.
		return step{"Point the CRD at another converter or, once all objects are stored in the one version that is served, " +
			"set its conversion strategy to None", object.Edit()}
	case call.Aggregation != nil:
		return step{"Save and remove the APIService, which takes its API away", remove}
	case !whole:
		return step{"Take the webhook out of its configuration, which ends its enforcement", object.Edit()}
	}
	return step{"Save and remove the webhook's configuration, which ends its enforcement. " +
		"Left without a backend, one that fails closed on updates lets no finalizer be removed", remove}
}

// groupByAdvice gives each piece of advice once, with each of its commands once.
func groupByAdvice(steps []step) (fixes []trace.Fix) {
	indexOf, seen := map[string]int{}, map[[2]string]bool{}
	for _, s := range steps {
		if _, known := indexOf[s.advice]; !known {
			indexOf[s.advice], fixes = len(fixes), append(fixes, trace.Fix{Advice: s.advice})
		}
		if key := [2]string{s.advice, s.command.Render(trace.CommandStyle{})}; !seen[key] {
			fix := &fixes[indexOf[s.advice]]
			seen[key], fix.Commands = true, append(fix.Commands, s.command)
		}
	}
	return fixes
}

// asOneFix puts all the advice first, and then the commands in their order.
func asOneFix(fixes []trace.Fix) (one trace.Fix) {
	var advice []string
	for _, fix := range fixes {
		advice, one.Commands = append(advice, fix.Advice), append(one.Commands, fix.Commands...)
	}
	one.Advice = strings.Join(advice, ". ")
	return one
}
