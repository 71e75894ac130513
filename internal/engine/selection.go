package engine

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// Selection says which referrers a run is about.
type Selection struct {
	// Kinds are all that plumb knows, selected or not. The check of one may read another.
	Kinds     trace.Kinds
	Selectors []ObjectSelector
	// ServicesIn, if set, keeps only the cluster-scoped references to that namespace, unless they were selected by name.
	ServicesIn string

	// services is where Services that are themselves referrers are selected too, or nil.
	services *resource.Scope
}

// ObjectSelector selects one object, or those of a kind in a scope.
type ObjectSelector struct {
	Kind *trace.Kind
	resource.Scope
	// Implied is set where the user named no kind, so that one which is not installed is skipped.
	Implied bool
	// servicesLater is set where few of the objects will be traced, so that their Services are not read ahead.
	servicesLater bool
}

func (o ObjectSelector) query() resource.Query {
	return resource.Query{Type: o.Kind.Type, Scope: o.Scope}
}

// outcome is about an object that could not be traced.
func (o ObjectSelector) outcome(verdict finding.Verdict, reason finding.Reason, message string) trace.Outcome {
	return trace.Outcome{Result: finding.Result{
		Kind: o.Kind.Kind, Namespace: o.Namespace, Name: text.Printable(o.Name),
		Verdict: verdict, Reason: reason, Evidence: finding.Objects, Message: text.Printable(message),
	}}
}

func (o ObjectSelector) forbidden() trace.Outcome {
	return o.outcome(finding.Unverified, finding.Forbidden, "Not allowed to read "+o.query().String()+".")
}

// unreadable is for a kind whose API is down.
func (o ObjectSelector) unreadable(err error) trace.Outcome {
	outcome := o.outcome(finding.Unverified, "", "Could not read "+o.query().String()+": "+text.Clip(err.Error())+".")
	outcome.Unread = &trace.Unread{What: o.query().String(), Err: err}
	return outcome
}

// withServiceKinds adds, to a selection of every kind, the kinds whose objects are Services.
func (s Selection) withServiceKinds() Selection {
	for _, selector := range s.Selectors {
		if selector.Implied && selector.Kind.SameNamespace {
			s.services = &selector.Scope
		}
	}
	return s
}

// WithControllers adds, from all namespaces, the kinds that a controller serves.
func (s Selection) WithControllers() Selection {
	s.Selectors = slices.Clone(s.Selectors)
	for _, kind := range s.Kinds {
		if kind.Frontends != nil && !slices.Contains(s.Selectors, ObjectSelector{Kind: kind, Implied: true}) {
			s.add(ObjectSelector{Kind: kind, Implied: true, servicesLater: true})
		}
	}
	return s
}

// identity names a referrer across reads.
type identity struct {
	kind *resource.Type
	types.NamespacedName
}

func identify(r *refs.Referrer) identity { return identity{r.Kind, r.Key()} }

// selected is a referrer in a selection.
type selected struct {
	*refs.Referrer
	kind *trace.Kind
	// servicesIn is the selection's, or empty where that does not apply.
	servicesIn string
	// filter, if set, narrows the references further.
	filter func(*refs.Reference) bool
}

func (s selected) includes(ref *refs.Reference) bool {
	if s.servicesIn != "" && ref.Service.Namespace != s.servicesIn {
		return false
	}
	return s.filter == nil || s.filter(ref)
}

// referrers returns the selected objects that the store holds, each once, in a stable order.
func (s Selection) referrers(store *state.Store) (all []selected) {
	for _, selector := range s.Selectors {
		all = s.appendMatches(all, store, selector)
	}
	for _, kind := range s.Kinds {
		if kind.OnService != nil && s.services != nil {
			all = s.appendMatches(all, store, ObjectSelector{Kind: kind, Scope: *s.services})
		}
	}
	slices.SortFunc(all, func(a, b selected) int {
		return cmp.Or(
			cmp.Compare(a.Kind.Kind, b.Kind.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name),
			cmp.Compare(a.servicesIn, b.servicesIn))
	})
	return slices.CompactFunc(all, func(a, b selected) bool { return a.Referrer == b.Referrer })
}

func (s Selection) appendMatches(all []selected, store *state.Store, selector ObjectSelector) []selected {
	held, byName := store.Referrers(selector.Kind.Type, selector.Scope), selector.Name != ""
	all = slices.Grow(all, len(held))
	for _, referrer := range held {
		one := selected{Referrer: referrer, kind: selector.Kind}
		if !byName && !selector.Kind.Namespaced {
			one.servicesIn = s.ServicesIn
		}
		inScope := one.servicesIn == "" || slices.ContainsFunc(referrer.References, one.includes)
		if byName || (inScope && !referrer.OnlyByName) {
			all = append(all, one)
		}
	}
	return all
}

// empty returns the selectors that match nothing. Those without a name count together: one match among them is enough.
func (s Selection) empty(store *state.Store) []ObjectSelector {
	var missing, byKind []ObjectSelector
	for _, selector := range s.Selectors {
		installed := store.Installed(selector.Kind.Type)
		switch {
		case selector.Implied && !installed:
		case selector.Name == "" && installed:
			byKind = append(byKind, selector)
		case len(store.Referrers(selector.Kind.Type, selector.Scope)) == 0:
			missing = append(missing, selector)
		}
	}
	if slices.ContainsFunc(byKind, func(selector ObjectSelector) bool { return len(s.appendMatches(nil, store, selector)) > 0 }) {
		return missing
	}
	return append(missing, byKind...)
}

// notInstalled returns the selected kinds that the cluster does not serve.
func (s Selection) notInstalled(store *state.Store) (kinds []*resource.Type) {
	for _, selector := range s.Selectors {
		if kind := selector.Kind.Type; !store.Installed(kind) && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// unread returns, for each selector whose objects the store does not know, why not.
func (s Selection) unread(store *state.Store) map[ObjectSelector]error {
	unread := map[ObjectSelector]error{}
	for _, selector := range s.Selectors {
		if err := store.Table(selector.Kind.Type).Covered(selector.Scope); err != nil {
			unread[selector] = err
		}
	}
	return unread
}
