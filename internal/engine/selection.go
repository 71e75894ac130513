package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
)

// Selection says which referring objects a run is about.
type Selection struct {
	Picks []Pick
	// ServicesIn, if set, keeps only the cluster-scoped references to that namespace, unless they were picked by name.
	ServicesIn string
	// negs is where the Services that ask for NEGs are picked too, if anywhere.
	negs *resource.Scope
}

// withNEGs adds the Services that ask for NEGs to a selection of every kind.
func (s Selection) withNEGs() Selection {
	for _, pick := range s.Picks {
		if pick.Implied && pick.Kind == refs.Ingresses {
			s.negs = &pick.Scope
		}
	}
	return s
}

// Pick is one object, or those of a kind in a scope.
type Pick struct {
	Kind *refs.Kind
	resource.Scope
	// Implied is set where the user named no kind, so that one which is not installed is passed over.
	Implied bool
}

func (p Pick) query() resource.Query { return resource.Query{Type: &p.Kind.Type, Scope: p.Scope} }

// ParsePicks reads arguments as kubectl does: KIND, KIND,KIND, KIND/NAME, or KIND NAME...
// No arguments mean every kind. An empty namespace means all.
func ParsePicks(args []string, namespace, selector string) ([]Pick, error) {
	if _, err := labels.Parse(selector); err != nil {
		return nil, fmt.Errorf("label selector %q: %w", selector, err)
	}
	if namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, fmt.Errorf("%q is not a namespace's name", namespace)
	}
	var picks []Pick
	add := func(kind *refs.Kind, name string) {
		pick := Pick{Kind: kind, Scope: resource.Scope{Name: name, Selector: selector}, Implied: len(args) == 0}
		if kind.Namespaced {
			pick.Namespace = namespace
		}
		if !slices.Contains(picks, pick) {
			picks = append(picks, pick)
		}
	}
	if len(args) == 0 {
		for _, kind := range refs.Kinds() {
			add(kind, "")
		}
	}
	for _, arg := range withKinds(args) {
		spellings, name, named := strings.Cut(arg, "/")
		switch {
		case named && (name == "" || !kube.Nameable(resource.Scope{Name: name})):
			return nil, fmt.Errorf("%q is not KIND/NAME", arg)
		case named && selector != "":
			return nil, errors.New("give either names or a label selector, not both")
		}
		for spelling := range strings.SplitSeq(spellings, ",") {
			kind, err := refs.KindSpeltAs(spelling)
			if err != nil {
				return nil, err
			}
			add(kind, name)
		}
	}
	return picks, nil
}

// PicksReaching picks whatever may lead to the Services that named accepts, which are in one namespace or, if that is empty, in any.
func PicksReaching(namespace string, named func(types.NamespacedName) bool, aliases Aliases) []Pick {
	var picks []Pick
	for _, kind := range refs.Kinds() {
		pick := Pick{Kind: kind, Implied: true}
		// An Ingress reaches another namespace only through an ExternalName in its own.
		if kind == refs.Ingresses {
			pick.Namespace = namespace
		}
		picks = append(picks, pick)
	}
	others := sets.New[string]()
	for alias := range aliases {
		if namespace != "" && alias.Namespace != namespace && slices.ContainsFunc(aliases.Way(alias), named) {
			others.Insert(alias.Namespace)
		}
	}
	for _, other := range sets.List(others) {
		picks = append(picks, Pick{Kind: refs.Ingresses, Scope: resource.Scope{Namespace: other}})
	}
	return picks
}

// withKinds rewrites KIND NAME... as KIND/NAME...
func withKinds(args []string) []string {
	if len(args) < 2 || slices.ContainsFunc(args, func(arg string) bool { return strings.ContainsAny(arg, "/,") }) {
		return args
	}
	if !slices.ContainsFunc(args[1:], func(arg string) bool { _, err := refs.KindSpeltAs(arg); return err != nil }) {
		return args
	}
	named := make([]string, len(args)-1)
	for i, name := range args[1:] {
		named[i] = args[0] + "/" + name
	}
	return named
}

// identity names a referrer across reads.
type identity struct {
	kind            *refs.Kind
	namespace, name string
}

func identify(r *refs.Referrer) identity { return identity{r.Kind, r.Namespace, r.Name} }

// selected is a referrer in a selection.
type selected struct {
	*refs.Referrer
	// servicesIn is the selection's, or empty where that does not apply.
	servicesIn string
	// filter, if set, narrows the references further.
	filter func(*refs.Reference) bool
}

func (s selected) keeps(ref *refs.Reference) bool {
	return (s.servicesIn == "" || ref.Service.Namespace == s.servicesIn) && (s.filter == nil || s.filter(ref))
}

// referrers returns the selected objects that the store holds, each once, in a stable order.
func (s Selection) referrers(store *state.Store) []selected {
	var all []selected
	for _, pick := range s.Picks {
		held := store.Referrers(pick.Kind, pick.Scope)
		all = slices.Grow(all, len(held))
		for _, referrer := range held {
			one := selected{Referrer: referrer}
			if !pick.Kind.Namespaced && pick.Name == "" {
				one.servicesIn = s.ServicesIn
			}
			// Most CRDs name no webhook, and so are not referrers unless someone asks about one.
			refers := pick.Kind != refs.Conversions || len(referrer.References) > 0
			if pick.Name != "" || refers && (one.servicesIn == "" || slices.ContainsFunc(referrer.References, one.keeps)) {
				all = append(all, one)
			}
		}
	}
	if s.negs != nil {
		for _, referrer := range store.Referrers(refs.NEGServices, *s.negs) {
			all = append(all, selected{Referrer: referrer})
		}
	}
	slices.SortFunc(all, func(a, b selected) int {
		return cmp.Or(cmp.Compare(a.Kind.Kind, b.Kind.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.servicesIn, b.servicesIn))
	})
	return slices.CompactFunc(all, func(a, b selected) bool { return a.Referrer == b.Referrer })
}

// empty returns the picks that match nothing. Picks by kind count together: one match among them is enough.
func (s Selection) empty(store *state.Store) []Pick {
	var named, byKind []Pick
	for _, pick := range s.Picks {
		switch installed := store.Installed(&pick.Kind.Type); {
		case pick.Implied && !installed:
		case pick.Name == "" && installed:
			byKind = append(byKind, pick)
		case len(store.Referrers(pick.Kind, pick.Scope)) == 0:
			named = append(named, pick)
		}
	}
	for _, pick := range byKind {
		if len(Selection{Picks: []Pick{pick}, ServicesIn: s.ServicesIn}.referrers(store)) > 0 {
			return named
		}
	}
	return append(named, byKind...)
}

// notInstalled returns the picked kinds that the cluster does not serve.
func (s Selection) notInstalled(store *state.Store) (kinds []*refs.Kind) {
	for _, pick := range s.Picks {
		if !store.Installed(&pick.Kind.Type) && !slices.Contains(kinds, pick.Kind) {
			kinds = append(kinds, pick.Kind)
		}
	}
	return kinds
}

// unread returns why the store does not know some picks.
func (s Selection) unread(store *state.Store) map[Pick]error {
	unread := map[Pick]error{}
	for _, pick := range s.Picks {
		if err := store.Table(&pick.Kind.Type).Covered(pick.Scope); err != nil {
			unread[pick] = err
		}
	}
	return unread
}
