package refs

import (
	"cmp"
	"context"
	"slices"
	"sync"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/cel/environment"
)

// Certainty answers whether a webhook sees a request of which plumb may know only a part.
// The answer for several tests together is their minimum.
type Certainty int

// The answers, in order.
const (
	No Certainty = iota
	Maybe
	Yes
)

// Known says how much of a request's object is as the real one would be.
type Known int

// Each includes those before it.
const (
	KnownNamespace Known = iota
	KnownLabels
	KnownWhole
)

// Write is a request as match conditions see it.
type Write struct {
	Request
	Kind, Namespace string
	// User is nil where it is not known.
	User   user.Info
	Object runtime.Object
	Known  Known
}

// compiler is built on first use, since most clusters never need it.
var compiler = sync.OnceValue(func() cel.ConditionCompiler {
	return cel.NewConditionCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
})

// condition is one of a webhook's matchConditions. It is parsed and compiled on first use.
type condition struct {
	inputs  func() conditionInputs
	matcher func() matchconditions.Matcher
}

func newConditions(from []registrationv1.MatchCondition) []condition {
	var conditions []condition
	for _, written := range from {
		conditions = append(conditions, condition{
			inputs:  sync.OnceValue(func() conditionInputs { return inputsOf(written.Expression) }),
			matcher: sync.OnceValue(func() matchconditions.Matcher { return newMatcher(written) }),
		})
	}
	return conditions
}

// newMatcher compiles a condition as the API server does.
func newMatcher(written registrationv1.MatchCondition) matchconditions.Matcher {
	expressions := []cel.ExpressionAccessor{new(matchconditions.MatchCondition(written))}
	compiled := compiler().CompileCondition(expressions, cel.OptionalVariableDeclarations{}, environment.StoredExpressions)
	return matchconditions.NewMatcher(compiled, nil, "webhook", "admit", "")
}

// decidable reports whether plumb knows everything that the condition reads of a write.
func (c condition) decidable(write Write) bool {
	inputs := c.inputs()
	if inputs.unknowable || inputs.object > write.Known {
		return false
	}
	return !inputs.user || write.User != nil
}

// ReadsWholeObject reports whether a match condition needs more of an object than its labels.
func (a *Admission) ReadsWholeObject() bool {
	return slices.ContainsFunc(a.conditions, func(c condition) bool { return c.inputs().object == KnownWhole })
}

// ConditionsMatch runs the webhook's match conditions as the API server does.
// One that reads what is not known, or that fails, gives Maybe.
func (a *Admission) ConditionsMatch(write Write) Certainty {
	if len(a.conditions) == 0 {
		return Yes
	}
	kind := write.Resource.GroupVersion().WithKind(write.Kind)
	write.Object.GetObjectKind().SetGroupVersionKind(kind)
	var old runtime.Object
	if write.Operation == registrationv1.Update {
		old = write.Object
	}
	requester := cmp.Or[user.Info](write.User, &user.DefaultInfo{})
	versioned := &admission.VersionedAttributes{
		Attributes: admission.NewAttributesRecord(write.Object, old, kind, write.Namespace, "",
			write.Resource, write.Subresource, admission.Operation(write.Operation), nil, false, requester),
		VersionedKind: kind, VersionedObject: admission.NewLazyObject(write.Object), VersionedOldObject: admission.NewLazyObject(old),
	}
	answer := Yes
	for _, c := range a.conditions {
		if !c.decidable(write) {
			answer = Maybe
			continue
		}
		// The library bounds the cost of an evaluation, which waits for nothing.
		switch result := c.matcher().Match(context.Background(), versioned, nil, nil); {
		case result.Error != nil:
			answer = Maybe
		case !result.Matches:
			return No
		}
	}
	return answer
}
