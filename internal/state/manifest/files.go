// Package manifest parses manifests into a release: objects with the API server's
// defaults, and the pods that their workloads would make.
package manifest

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// Files is what some manifests hold.
type Files struct {
	state.Release
	// Objects counts the objects of every kind.
	Objects int
	// Defined lists the objects of the kinds that the trace reads.
	Defined []Definition
	// Creators are the objects that may create Services at run time.
	Creators []Creator
	// UnknownSupport says why a value is not known in an object that referrers depend on, such as a Gateway. It is empty if all are.
	UnknownSupport string
	// FromHelm is set if Helm wrote any of the documents.
	FromHelm bool
	// DefaultValues is set if plumb rendered a chart without the user's values.
	DefaultValues bool
	// Dumped are the objects that have a uid, with their statuses. After [Join] there are some only if the files are a dump.
	Dumped []state.Other
	// Notes say what was converted or replaced.
	Notes []string

	// exported has the Dumped objects as manifests, in case the files are no dump.
	exported state.Release
}

// Identity tells an object from the others in a cluster.
type Identity struct {
	Kind string
	types.NamespacedName
}

// Definition is where the files define an object.
type Definition struct {
	Identity
	Source *refs.Source
}

func (f *Files) add(other *Files) {
	f.Add(&other.Release)
	f.exported.Add(&other.exported)
	f.Objects += other.Objects
	f.Defined = append(f.Defined, other.Defined...)
	f.Creators = append(f.Creators, other.Creators...)
	f.Dumped = append(f.Dumped, other.Dumped...)
	f.Notes = append(f.Notes, other.Notes...)
	f.FromHelm = f.FromHelm || other.FromHelm
	if f.UnknownSupport == "" {
		f.UnknownSupport = other.UnknownSupport
	}
}

// Join makes one release of parsed files. They are a dump if they have a Pod or an EndpointSlice with a uid.
func Join(parts ...*Files) *Files {
	joined := &Files{}
	for _, part := range parts {
		joined.add(part)
	}
	isDump := slices.ContainsFunc(joined.Dumped, func(o state.Other) bool { return o.Type == state.Pods || o.Type == state.EndpointSlices })
	if !isDump {
		joined.Add(&joined.exported)
		joined.Dumped = nil
	}
	joined.exported = state.Release{}
	if twice := definedTwice(joined.Defined); twice != "" {
		joined.Notes = append(joined.Notes, text.Printable(twice+". The last counts."))
	}
	return joined
}

// definedTwice describes the first object that is defined in two places, or is empty.
func definedTwice(defined []Definition) string {
	first := make(map[Identity]*refs.Source, len(defined))
	for _, d := range defined {
		if source := first[d.Identity]; source != nil && source.Of("") != d.Source.Of("") {
			earlier, here := source.Of(""), d.Source.Of("")
			return fmt.Sprintf("%s %s is defined at %s:%d and again at %s:%d", d.Kind, d.Name, earlier.File, earlier.Line, here.File, here.Line)
		}
		first[d.Identity] = d.Source
	}
	return ""
}
