package trace

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
)

// Kind is everything that plumb knows of one kind of referrer. The fields up to Consequence are required.
type Kind struct {
	*resource.Type
	// Doc says in Markdown what is checked. It becomes the kind's entry in docs/kinds.md.
	Doc string
	// Decode adds an object's references to its referrer, whose metadata is filled in already.
	Decode func(resource.Object, *refs.Referrer)
	// Check reports a result for each reference, and for each fault of the referrer as a whole.
	Check func(*Pass, *refs.Referrer)
	// Consequence says, as a clause, what a fault of a reference does to users: "requests to shop.example.com/ fail."
	Consequence func(*refs.Reference, *Finding) string

	// Needs lists the other kinds that Check reads, besides those that every store holds.
	Needs []state.Definition
	// SameNamespace is set where references can name only Services in the referrer's own namespace.
	SameNamespace bool
	// OnService makes the kind's objects those Services that it accepts.
	// Such a kind is part of a check of everything. It cannot be named, waited for or watched.
	OnService func(*corev1.Service) bool

	// FindPort replaces [Pass.FindPort], for a kind that can name a port in other ways.
	FindPort func(*Pass, *refs.Reference, *state.Service) (corev1.ServicePort, *Finding)
	// Frontends and Delivery are for a kind whose requests come from visitors, through a controller. Package traffic calls them.
	Frontends func(*Pass, *refs.Reference) []Frontend
	Delivery  func(*Pass, *refs.Reference) Delivery
	// Requests returns the requests that reach a reference's backend from outside, or why none can be sent.
	Requests func(*Pass, *refs.Reference) ([]probe.IngressRequest, *Finding)
	// Hosts returns those that a referrer names, for a kind whose check calls [state.View.RequireHosts].
	Hosts func(*refs.Referrer) []string
	// MatchURL returns the rules of the pass's referrer that are for a URL's host. It makes no probe and reports nothing.
	MatchURL func(*Pass, *url.URL) []URLMatch

	// ServiceField returns the field that holds a reference's Service name and namespace, for a patch that changes them.
	// It returns the empty string if there is no such field.
	ServiceField func(*refs.Reference) string
	// Removal says how to remove a reference whose backend was uninstalled. It returns nil if that is never safe to advise.
	Removal func(*refs.Reference) *Removal

	// Annotate sees all the outcomes of a run before they are reported, and may add to those of its own kind.
	Annotate func(all [][]Outcome)
	// CheckLoss reports what a simulated removal does to a referrer that is itself a Service.
	CheckLoss func(*Pass, *refs.Referrer)
	// Files has the hooks for referrers that come from manifests.
	Files FileHooks
}

// FileHooks are optional. They adapt a kind to manifests, which have no status.
type FileHooks struct {
	// Legacy describes older API versions that manifests may still use.
	Legacy *LegacyVersions
	// Annotations lists the annotations that results may point at.
	Annotations []string
	// Merge copies to a referrer from a file what its live version would keep after an apply.
	Merge func(live, fromFile *refs.Referrer)
	// Persists reports whether a live fault would outlast the files, although the trace over the files cannot see it.
	Persists func(live, withFiles Outcome) bool
	// Outdated reports whether an outcome over the files only repeats, from a status, one of the referrer's live faults.
	Outdated func(withFiles Outcome, liveFaults []Outcome) bool
}

// LegacyVersions converts API versions that clusters no longer serve.
type LegacyVersions struct {
	// APIVersions are as a manifest writes them: "extensions/v1beta1".
	APIVersions []string
	New         func() resource.Object
	// Convert returns the object in the current version.
	Convert func(resource.Object) resource.Object
	// RenamedFields maps a reference's field to its name in the old versions.
	RenamedFields map[string]string
	// Note tells the user that such objects were converted.
	Note func(apiVersion string) string
}

// Referrer decodes an object of this kind.
func (k *Kind) Referrer(object resource.Object) *refs.Referrer {
	referrer := refs.NewReferrer(k.Type, object)
	k.Decode(object, referrer)
	seen, limit := refs.IDSet{}, refs.AnnotatedProbeLimit(k.Kind, object)
	for _, ref := range referrer.References {
		ref.ID, ref.Limit = seen.Unique(ref.ID), ref.Limit.Stricter(limit)
	}
	return referrer
}

// Listed is the kind that must be listed to find the referrers.
func (k *Kind) Listed() *resource.Type {
	if k.OnService != nil {
		return state.Services
	}
	return k.Type
}

// DecodeAs adapts a decoder of a concrete type to [Kind.Decode].
func DecodeAs[O resource.Object](decode func(O, *refs.Referrer)) func(resource.Object, *refs.Referrer) {
	return func(object resource.Object, referrer *refs.Referrer) { decode(object.(O), referrer) }
}

// Kinds is a list of kinds.
type Kinds []*Kind

// Watchable returns the kinds that can be named, waited for and watched.
func (ks Kinds) Watchable() Kinds {
	return slices.DeleteFunc(slices.Clone(ks), func(k *Kind) bool { return k.OnService != nil })
}

// Of returns the kind of a referrer.
func (ks Kinds) Of(referrer *refs.Referrer) *Kind {
	return ks[slices.IndexFunc(ks, func(k *Kind) bool { return k.Type == referrer.Kind })]
}

// Types returns the resource of each kind.
func (ks Kinds) Types() []*resource.Type {
	types := make([]*resource.Type, len(ks))
	for i, kind := range ks {
		types[i] = kind.Type
	}
	return types
}

// Names returns the singular name of each kind that a user can name.
func (ks Kinds) Names() (names []string) {
	for _, kind := range ks.Watchable() {
		names = append(names, kind.Singular())
	}
	return names
}

// SpeltAs finds a kind by any spelling that kubectl takes.
func (ks Kinds) SpeltAs(spelling string) (*Kind, error) {
	for _, kind := range ks.Watchable() {
		if kind.SpeltAs(spelling) {
			return kind, nil
		}
	}
	names := ks.Names()
	last := len(names) - 1
	return nil, fmt.Errorf("unknown kind %q: use %s or %s", spelling, strings.Join(names[:last], ", "), names[last])
}

// Schema describes a store that can hold these kinds and all that they need.
func (ks Kinds) Schema() (schema state.Schema) {
	for _, kind := range ks {
		schema.Referrers = append(schema.Referrers, state.ReferrerKind{
			Type: kind.Type, Decode: kind.Referrer, OnService: kind.OnService, Merge: kind.Files.Merge, Hosts: kind.Hosts,
		})
		for _, needed := range kind.Needs {
			if !slices.Contains(schema.Others, needed) {
				schema.Others = append(schema.Others, needed)
			}
		}
	}
	return schema
}
