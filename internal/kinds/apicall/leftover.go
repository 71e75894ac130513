package apicall

import (
	"fmt"
	"slices"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

func serviceField(ref *refs.Reference) string {
	if ref.Call.Aggregation != nil {
		return ref.Field
	}
	return ref.Field + ".service"
}

// removal says how to take out a reference whose backend was uninstalled, and what that costs.
func removal(ref *refs.Reference) *trace.Removal {
	object := trace.ReferrerObject(ref.From)
	removal := &trace.Removal{Advice: "save the leftover and remove it", Command: object.Delete()}
	if aggregation := ref.Call.Aggregation; aggregation != nil {
		removal.Cost = fmt.Sprintf("Removing it takes %s out of the API for whatever still uses it.", aggregation.GroupVersion)
		return removal
	}
	if conversion := ref.Call.Conversion; conversion != nil {
		removal.Advice = "save the CRD and turn its conversion off"
		removal.Cost = "Keep the CRD: every " + conversion.Kind + " would go with it. Without conversion only apiVersion is rewritten, " +
			"so where the versions' schemas differ, objects read wrongly and a write loses fields."
		removal.Command = object.Patch("merge", `{"spec":{"conversion":{"strategy":"None","webhook":null}}}`)
		return removal
	}
	hook := ref.Call.Admission
	removal.Cost = "Removing a policy webhook ends its enforcement: what it would have denied" + text.If(hook.Mutating, " or changed") +
		" then goes through" + text.If(hook.FailsOpen, ", as it does now") + "."
	if slices.ContainsFunc(ref.From.References, func(other *refs.Reference) bool { return other.Service != ref.Service }) {
		removal.Partial, removal.Advice = true, "save the configuration and take this webhook out"
		removal.Command = object.Patch("strategic", fmt.Sprintf(`{"webhooks":[{"name":%q,"$patch":"delete"}]}`, hook.Name))
	}
	return removal
}
