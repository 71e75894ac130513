package plan

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/negspec"
)

// What a Service keeps beyond what it asks for, so that no mistake takes a NEG out of service.

// withServing adds the ports that have NEGs now, so that a typo takes none out of service.
// An unknown key may be a misspelt "name", so a port that then names no NEG keeps the one that it has.
func (b *builder) withServing(ports []negspec.Port, unknownKey bool) []negspec.Port {
	for number, name := range b.servingNames() {
		port, found := b.findPort(number)
		nameRequested := slices.ContainsFunc(ports, func(p negspec.Port) bool { return p.CustomName == name })
		if !found || nameRequested {
			continue
		}
		at := slices.IndexFunc(ports, func(p negspec.Port) bool { return p.Port == number })
		if at < 0 {
			ports = append(ports, negspec.Port{ServicePort: port, CustomName: name})
		} else if unknownKey && ports[at].CustomName == "" {
			ports[at].CustomName = name
		}
	}
	return ports
}

// servingNames returns the name of each port's serving NEGs. After a restart, a NEG that was renamed and is
// still in use looks as if it were serving too, so the name in the status wins, or else the last in sort order.
func (b *builder) servingNames() map[int32]string {
	status, _ := negspec.ParseStatus(b.Service.Annotations[negspec.StatusAnnotation]) // A malformed status names nothing.
	names := map[int32]string{}
	for ref, number := range b.Serving {
		names[number] = max(names[number], ref.Name)
	}
	for ref, number := range b.Serving {
		if ref.Name == status.Groups[number] {
			names[number] = ref.Name
		}
	}
	return names
}

// keepNamedPorts keeps the NEGs of ports that the Service has lost and an Ingress still names.
func (b *builder) keepNamedPorts() {
	if b.out.Problem == nil {
		return
	}
	for ref, number := range b.Serving {
		_, hasPort := b.findPort(number)
		_, planned := b.out.Groups[ref]
		if hasPort || planned || !slices.Contains(b.Backends, intstr.FromInt32(number)) {
			continue
		}
		b.out.Groups[ref] = b.group(ref, number, true)
		b.out.Status.Groups[number] = ref.Name
		b.out.Status.Zones = sets.List(sets.New(b.out.Status.Zones...).Insert(ref.Zone))
	}
}

// keepRenamed keeps a port's NEGs until all those of its new name exist, which they never will if that is taken.
func (b *builder) keepRenamed() {
	lacking := sets.New[int32]()
	for ref, group := range b.out.Groups {
		if b.Serving[ref] != group.Port {
			lacking.Insert(group.Port)
		}
	}
	// A name that passes to another of the Service's ports must be given up first.
	named := sets.New(slices.Collect(maps.Values(b.out.Status.Groups))...)
	b.out.BeingReplaced = maps.Clone(b.Serving)
	maps.DeleteFunc(b.out.BeingReplaced, func(ref Ref, port int32) bool { return !lacking.Has(port) || named.Has(ref.Name) })
	b.keep(b.out.BeingReplaced)
}

// keepServing keeps the NEGs that are serving, when a problem hides which ones are wanted.
func (b *builder) keepServing(problem error) {
	b.out.Problem, b.out.Undetermined = problem, true
	b.keep(b.Serving)
}

// keep marks existing NEGs as wanted, and keeps their endpoints current.
func (b *builder) keep(negs map[Ref]int32) {
	for ref, number := range negs {
		b.out.Groups[ref] = b.group(ref, number, true)
	}
}
