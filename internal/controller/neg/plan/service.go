package plan

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/negspec"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// Topology is the cluster's nodes that are in Google Cloud.
type Topology interface {
	Node(name string) (negspec.Node, bool)
	// Zones are those with a node that is not excluded.
	Zones() []string
}

// Input is all that a Service's NEGs depend on.
type Input struct {
	Cluster Cluster
	// Service is nil once it is deleted.
	Service *corev1.Service
	Slices  []*discoveryv1.EndpointSlice
	// Backends are the Service's ports that counted Ingresses name.
	Backends []intstr.IntOrString
	Topology Topology
	// Serving maps the NEGs that the Service has, and has not given up, to their ports.
	Serving map[Ref]int32
	// Unlisted holds the IPs of live pods that may be between two slices.
	Unlisted sets.Set[string]
}

// Group is a NEG that a Service wants.
type Group struct {
	Wanted
	Port int32
}

// Seat is a pod's place in a NEG.
type Seat struct {
	Ref      Ref
	Endpoint Endpoint
}

// Service is what a Service wants of the cloud.
type Service struct {
	Groups map[Ref]Group
	// Outgoing are those of the Groups that stay only until the NEGs of their port's new name exist.
	Outgoing map[Ref]int32
	// Status names the other Groups.
	Status negspec.Status
	// Seats and Skipped are by pod. Skipped says why a pod has no seat.
	Seats   map[string][]Seat
	Skipped map[string]string
	// Problem is what the Service's owner must mend.
	Problem error
	// Unjudged is set when the Problem hides what is wanted. Groups are then the NEGs that were serving.
	Unjudged bool

	spared sets.Set[string]
}

// Wanted returns what one of the Service's NEGs is to be.
func (s *Service) Wanted(ref Ref, port int32) Wanted {
	if group, wanted := s.Groups[ref]; wanted && group.Port == port {
		return group.Wanted
	}
	// When a zone's last node goes missing, its pods may not have.
	if s.Status.Groups[port] == ref.Name {
		return Wanted{Spared: s.spared}
	}
	return Wanted{}
}

// Upheld returns the part of a stated status that still holds.
func (s *Service) Upheld(stated negspec.Status) negspec.Status {
	upheld := s.Status.Common(stated)
	for ref, port := range s.Outgoing {
		if stated.Groups[port] == ref.Name {
			upheld.Groups[port] = ref.Name
		}
	}
	return upheld
}

// ForService works out a Service's NEGs and their endpoints.
func ForService(in Input) *Service {
	s := &Service{
		Groups: map[Ref]Group{}, Status: negspec.Status{Groups: map[int32]string{}},
		Seats: map[string][]Seat{}, Skipped: map[string]string{}, spared: in.Unlisted.Clone(),
	}
	if in.Service == nil {
		return s
	}
	value, asks := in.Service.Annotations[negspec.Annotation]
	if !asks {
		return s
	}
	b := &builder{Input: in, out: s, service: state.NewService(in.Service), slices: ipv4Slices(in.Slices)}
	b.service.Family = discoveryv1.AddressTypeIPv4
	selection, err := b.selection(value)
	if err != nil {
		s.Problem, s.Unjudged = err, true
		b.keep(in.Serving)
		return s
	}
	ports := selection.Ports
	if slips := slices.DeleteFunc([]string{selection.StrayKey, selection.UnknownBackend}, func(s string) bool { return s == "" }); len(slips) > 0 {
		s.Problem = errors.New(text.And(slips))
		ports = b.withServing(ports, selection.StrayKey != "")
	}
	b.want(ports)
	b.keepRenamed()
	b.keepNamedPorts()
	if len(ports) > 0 && len(s.Groups) == 0 {
		s.Problem, s.Unjudged = errors.New("no zone to make NEGs in: no node that takes load balancer traffic has a providerID of the form gce://PROJECT/ZONE/INSTANCE"), true
		b.keep(in.Serving)
	}
	return s
}

type builder struct {
	Input
	out     *Service
	service *state.Service
	slices  []*state.Slice
}

func ipv4Slices(all []*discoveryv1.EndpointSlice) []*state.Slice {
	var kept []*state.Slice
	for _, slice := range all {
		if slice.AddressType != discoveryv1.AddressTypeIPv4 {
			continue
		}
		// The trace keeps TCP ports alone, and a NEG has no protocol.
		plain := *slice
		plain.Ports = slices.Clone(slice.Ports)
		for i := range plain.Ports {
			plain.Ports[i].Protocol = nil
		}
		kept = append(kept, state.NewSlice(&plain))
	}
	return kept
}

func (b *builder) selection(value string) (negspec.Selection, error) {
	request, err := negspec.Parse(value)
	if err != nil {
		return negspec.Selection{}, err
	}
	selection, err := request.Select(b.service.Ports, b.Backends)
	if len(selection.Ports) > 0 && slices.Equal(b.Service.Spec.IPFamilies, []corev1.IPFamily{corev1.IPv6Protocol}) {
		err = errors.New("the Service has only IPv6, and NEGs hold IPv4 endpoints")
	}
	return selection, err
}

func (b *builder) want(ports []negspec.Port) {
	zones := sets.New(b.Topology.Zones()...)
	members := map[int32]map[string]sets.Set[Endpoint]{}
	for _, port := range ports {
		name := port.CustomName
		if name == "" {
			name = b.Cluster.Name(Owner{types.NamespacedName{Namespace: b.Service.Namespace, Name: b.Service.Name}, port.Port})
		}
		b.out.Status.Groups[port.Port] = name
		members[port.Port] = b.seat(port.ServicePort, name)
		for zone := range members[port.Port] {
			zones.Insert(zone)
		}
	}
	b.out.Status.Zones = sets.List(zones)
	for port, name := range b.out.Status.Groups {
		for zone := range zones {
			b.out.Groups[Ref{zone, name}] = Group{Wanted{true, members[port][zone], b.out.spared}, port}
		}
	}
}

// seat returns a port's endpoints by zone. Those that are not ready are among them, or the gate could never open.
func (b *builder) seat(port corev1.ServicePort, name string) map[string]sets.Set[Endpoint] {
	for _, slice := range b.slices {
		if b.predates(slice, port) {
			b.out.spared.Insert(liveIPs(slice)...)
		}
	}
	byZone := map[string]sets.Set[Endpoint]{}
	for _, replica := range trace.Resolve(b.service, port, b.slices) {
		node, located := b.Topology.Node(replica.Node)
		switch {
		case replica.Terminating:
		case replica.Pod == "":
			b.out.Skipped[replica.Address] = "it is not a pod"
		case !located:
			b.out.spared.Insert(replica.Address)
			b.out.Skipped[replica.Pod] = fmt.Sprintf("its node %q is missing or has no gce:// providerID", replica.Node)
		default:
			endpoint := Endpoint{node.Instance, replica.Address, replica.Port}
			if byZone[node.Zone] == nil {
				byZone[node.Zone] = sets.New[Endpoint]()
			}
			byZone[node.Zone].Insert(endpoint)
			b.out.Seats[replica.Pod] = append(b.out.Seats[replica.Pod], Seat{Ref{node.Zone, name}, endpoint})
		}
	}
	return byZone
}

// predates reports whether a slice has yet to follow the renaming of a port.
func (b *builder) predates(slice *state.Slice, port corev1.ServicePort) (stale bool) {
	for _, has := range slice.Ports {
		if has.Name == port.Name {
			return false
		}
		_, known := negspec.FindPort(b.service.Ports, intstr.FromString(has.Name))
		stale = stale || !known
	}
	return stale
}

func liveIPs(slice *state.Slice) (ips []string) {
	for _, endpoint := range slice.Endpoints {
		if !endpoint.Terminating {
			ips = append(ips, endpoint.Address)
		}
	}
	return ips
}
