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
	for ref, number := range b.Serving {
		names[number] = max(names[number], ref.Name)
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
			b.out.Groups[ref], b.out.Status.Groups[number] = b.portless(number), ref.Name
			b.out.Status.Zones = sets.List(sets.New(b.out.Status.Zones...).Insert(ref.Zone))
		}
	}
}

// portless has nothing that says what to attach, but the IP of a pod that has gone will pass to another.
func (b *builder) portless(number int32) Group {
	live := b.Unlisted.Clone()
	for _, slice := range b.slices {
		live.Insert(liveIPs(slice)...)
	}
	return Group{Wanted{Exists: true, Spared: live}, number}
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

// keep wants NEGs that there are, and keeps their endpoints current.
func (b *builder) keep(negs map[Ref]int32) {
	members := map[string]map[string]sets.Set[Endpoint]{}
	for ref, number := range negs {
		port, found := negspec.FindPort(b.service.Ports, intstr.FromInt32(number))
		if !found {
			b.out.Groups[ref] = b.portless(number)
			continue
		}
		if members[ref.Name] == nil {
			members[ref.Name] = b.seat(port, ref.Name)
		}
		b.out.Groups[ref] = Group{Wanted{true, members[ref.Name][ref.Zone], b.out.spared}, number}
	}
}
