package plan

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/negspec"
)

// What a Service keeps beyond what it asks for, so that no mistake takes a NEG out of service.

// withServing adds the ports that have NEGs now, so that a slip of the pen takes none out of service.
// A stray key may be a misspelt "name", so a port that then names no NEG keeps the one that it has.
func (b *builder) withServing(ports []negspec.Port, strayKey bool) []negspec.Port {
	names := map[int32]string{}
	stated, _ := negspec.ParseStatus(b.Service.Annotations[negspec.StatusAnnotation]) // One that is malformed names nothing.
	for ref, number := range b.Serving {
		// After a restart, a NEG that was renamed and is still in use looks as if it were serving. The status names the current one.
		switch current := stated.Groups[number]; {
		case ref.Name == current:
			names[number] = current
		case current == "" || names[number] != current:
			names[number] = max(names[number], ref.Name)
		}
	}
	for number, name := range names {
		port, found := negspec.FindPort(b.service.Ports, intstr.FromInt32(number))
		if !found || slices.ContainsFunc(ports, func(p negspec.Port) bool { return p.CustomName == name }) {
			continue
		}
		if at := slices.IndexFunc(ports, func(p negspec.Port) bool { return p.Port == number }); at < 0 {
			ports = append(ports, negspec.Port{ServicePort: port, CustomName: name})
		} else if strayKey && ports[at].CustomName == "" {
			ports[at].CustomName = name
		}
	}
	return ports
}

// keepNamedPorts keeps the NEGs of ports that the Service has lost and an Ingress still names.
func (b *builder) keepNamedPorts() {
	for ref, number := range b.Serving {
		_, found := negspec.FindPort(b.service.Ports, intstr.FromInt32(number))
		if _, taken := b.out.Groups[ref]; b.out.Problem != nil && !found && !taken && slices.Contains(b.Backends, intstr.FromInt32(number)) {
			b.out.Groups[ref], b.out.Status.Groups[number] = b.group(ref, number, true), ref.Name
			b.out.Status.Zones = sets.List(sets.New(b.out.Status.Zones...).Insert(ref.Zone))
		}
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
	b.out.Outgoing = maps.Clone(b.Serving)
	maps.DeleteFunc(b.out.Outgoing, func(ref Ref, port int32) bool { return !lacking.Has(port) || named.Has(ref.Name) })
	b.keep(b.out.Outgoing)
}

// keepServing keeps the NEGs that are serving, when a problem hides which ones are wanted.
func (b *builder) keepServing(problem error) {
	b.out.Problem, b.out.Unjudged = problem, true
	b.keep(b.Serving)
}

// keep wants NEGs that there are, and keeps their endpoints current.
func (b *builder) keep(negs map[Ref]int32) {
	for ref, number := range negs {
		b.out.Groups[ref] = b.group(ref, number, true)
	}
}
