// Package traefik looks up Traefik's own kinds, which an Ingress's annotations and a route's filters may name.
package traefik

import (
	"errors"
	"strings"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// Group is the API group of Traefik's kinds. Traefik 2 also reads them from oldGroup.
const (
	Group    = "traefik.io"
	oldGroup = "traefik.containo.us"
)

// Kind is one of Traefik's kinds, of which plumb needs only the names.
type Kind struct {
	current, old *state.Stored[types.NamespacedName]
}

// The kinds that are looked up. A cluster need not have them.
var (
	Middlewares = Kind{define(Group, "Middleware"), define(oldGroup, "Middleware")}
	TLSOptions  = Kind{define(Group, "TLSOption"), define(oldGroup, "TLSOption")}
)

func define(group, kind string) *state.Stored[types.NamespacedName] {
	return state.Define(typeOf(group, kind, func() resource.Object { return &metav1.PartialObjectMetadata{} }),
		func(object *metav1.PartialObjectMetadata) *types.NamespacedName { return new(resource.NameOf(object)) })
}

func typeOf(group, kind string, empty func() resource.Object) *resource.Type {
	return &resource.Type{
		GroupVersionResource: schema.GroupVersionResource{Group: group, Version: "v1alpha1", Resource: strings.ToLower(kind) + "s"},
		Kind:                 kind,
		Namespaced:           true,
		Ambiguous:            true,
		New:                  empty,
		Versions:             []string{"v1alpha1"},
	}
}

// Definitions are for a kind's Needs.
func (k Kind) Definitions() []state.Definition { return []state.Definition{k.current, k.old} }

// Check looks for an object that a route's filter names.
func (k Kind) Check(p *trace.Pass, name types.NamespacedName) *trace.Finding {
	found, err := k.current.Get(p.State, name)
	switch {
	case err != nil:
		return p.Unreadable(k.current.Type, name.Namespace, err)
	case found != nil:
		return nil
	}
	p.State.ReadAgain(k.current.Type, name)
	return p.ReferenceNotFound(k.current.Kind, name.String())
}

// CheckAnnotated looks for an object that an annotation names as NAMESPACE-NAME@kubernetescrd.
// It is nil for a name from another of Traefik's providers, such as a file, which no object shows.
func (k Kind) CheckAnnotated(p *trace.Pass, name string) *trace.Finding {
	id, provider, qualified := strings.Cut(name, "@")
	if !qualified {
		const format = "%s %s names no provider, so Traefik looks for it among what Ingresses define, and does not find it."
		return trace.Broken(finding.ReferenceNotFound, format, k.current.Kind, name).At(k.current.Kind+" "+name).
			WithFix("Write the name as NAMESPACE-NAME@kubernetescrd", p.EditReferrer())
	}
	if provider != "kubernetescrd" {
		return nil
	}
	for _, stored := range []*state.Stored[types.NamespacedName]{k.current, k.old} {
		found, err := has(p, stored, id)
		if found {
			return nil
		}
		if err != nil {
			return p.Unreadable(stored.Type, "", err)
		}
	}
	p.State.ReadAgain(k.current.Type, types.NamespacedName{})
	return p.ReferenceNotFound(k.current.Kind, name).Append("Traefik knows one by the name NAMESPACE-NAME@kubernetescrd.")
}

// has searches every namespace, since an ID does not show where its namespace ends.
// Where that is refused, it can still find the object in the referrer's own.
func has(p *trace.Pass, stored *state.Stored[types.NamespacedName], id string) (bool, error) {
	err := p.State.Require(stored.Type, resource.Scope{}, state.Required)
	if err != nil && !errors.Is(err, state.ErrUnread) {
		_ = p.State.Require(stored.Type, resource.Scope{Namespace: p.Referrer.Namespace}, state.Required)
	}
	type key struct{ kind *resource.Type }
	ids := state.Cached(p.State, key{stored.Type}, func() sets.Set[string] {
		ids := sets.New[string]()
		for _, name := range stored.Held(p.State, resource.Scope{}) {
			ids.Insert(normalize(name.String()))
		}
		return ids
	})
	return ids.Has(normalize(id)), err
}

// normalize makes one dash of each run of punctuation, as Traefik does in an ID.
func normalize(name string) string {
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) }), "-")
}
