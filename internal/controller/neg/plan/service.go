package plan

import (
	"errors"
	"fmt"
	"maps"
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

// Pods is the pods of a Service's namespace.
type Pods interface {
	// All is called only for a Service with an orphaned NEG.
	All() []*corev1.Pod
	// Version returns a pod's resourceVersion, or nothing unless the pod is known to be live and to hold the IP.
	Version(name, ip string) string
}

// Known maps each NEG that the controller tracks for a Service to its port.
type Known struct {
	// Serving are those that exist and that the last plan wanted, or that no plan has covered yet.
	Serving map[Ref]int32
	// NotServing are all the others.
	NotServing map[Ref]int32
}

// Input is all that a Service's NEGs depend on.
type Input struct {
	Cluster Cluster
	// Service is nil once it is deleted.
	Service *corev1.Service
	Slices  []*discoveryv1.EndpointSlice
	// Backends are the Service's ports that the Ingresses that get NEGs name.
	Backends []intstr.IntOrString
	Topology Topology
	Pods     Pods
	Known
	// Unlisted holds the IPs of live pods that may be between two slices.
	Unlisted sets.Set[string]
}

// AwaitsSlices reports whether the Service's EndpointSlices are missing. Kubernetes gives every Service with a selector
// at least one, so either they have yet to be made, or the Service is being deleted.
func (in Input) AwaitsSlices() bool {
	return in.Service != nil && len(in.Service.Spec.Selector) > 0 && len(in.Slices) == 0
}

// Group is a NEG that a Service wants.
type Group struct {
	Wanted
	Port int32
}

// Placement is a pod's endpoint in one NEG.
type Placement struct {
	Ref      Ref
	Endpoint Endpoint
}

// Service is what a Service wants of the cloud.
type Service struct {
	Groups map[Ref]Group
	// Unwanted are the known NEGs that are to be deleted.
	Unwanted map[Ref]Group
	// BeingReplaced are those of the Groups that stay only until the NEGs of their port's new name exist.
	BeingReplaced map[Ref]int32
	// Status names the other Groups.
	Status negspec.Status
	// Placements are by pod name. An endpoint in a zone without a NEG has an empty list.
	Placements map[string][]Placement
	// Skipped says, by pod name, why an endpoint can be in no NEG.
	Skipped map[string]string
	// Problem is what the Service's owner must fix.
	Problem error
	// Undetermined is set when the Problem hides what is wanted. Groups are then the NEGs that were serving.
	Undetermined bool
}

// Wanted returns what one of the Service's NEGs is to be. It reports false for a NEG that the plan's input did not know.
func (s *Service) Wanted(ref Ref, port int32) (Wanted, bool) {
	for _, groups := range []map[Ref]Group{s.Groups, s.Unwanted} {
		if group, planned := groups[ref]; planned && group.Port == port {
			return group.Wanted, true
		}
	}
	return Wanted{}, false
}

// Wants reports whether a NEG is to exist for a port.
func (s *Service) Wants(ref Ref, port int32) bool {
	wanted, _ := s.Wanted(ref, port)
	return wanted.Exists
}

// Synced returns the NEGs that new pods are attached to. An unwanted one counts, since it may still carry the traffic.
func (s *Service) Synced() []Ref {
	refs := slices.Collect(maps.Keys(s.Groups))
	for ref, group := range s.Unwanted {
		if !group.Orphaned {
			refs = append(refs, ref)
		}
	}
	return refs
}

// StillValid returns the part of the Service's current status that is still true.
func (s *Service) StillValid(current negspec.Status) negspec.Status {
	valid := s.Status.Common(current)
	for ref, port := range s.BeingReplaced {
		if current.Groups[port] == ref.Name {
			valid.Groups[port] = ref.Name
		}
	}
	return valid
}

// ForService works out a Service's NEGs and their endpoints.
func ForService(in Input) *Service {
	b := &builder{
		Input: in,
		out: &Service{
			Groups: map[Ref]Group{}, Unwanted: map[Ref]Group{}, Status: negspec.Status{Groups: map[int32]string{}},
			Placements: map[string][]Placement{}, Skipped: map[string]string{},
		},
		keptIPs: in.Unlisted.Clone(), resolved: map[int32][]podEndpoint{}, running: map[string]RunningPods{},
	}
	if in.Service != nil {
		b.service, b.slices = state.Schema{}.NewService(in.Service), ipv4Slices(in.Slices)
		b.service.Family = discoveryv1.AddressTypeIPv4
		if annotation, annotated := in.Service.Annotations[negspec.Annotation]; annotated {
			b.planRequested(annotation)
		}
	}
	b.planUnwanted()
	return b.out
}

// builder holds the state of one ForService.
type builder struct {
	Input
	out     *Service
	service *state.Service
	slices  []*state.Slice
	// keptIPs is shared by all of the Service's NEGs, and grows as their ports are resolved.
	keptIPs sets.Set[string]
	// resolved caches the endpoints of each Service port, and running the pods of each zone.
	resolved map[int32][]podEndpoint
	running  map[string]RunningPods
}

var errNoZone = errors.New("no zone to make NEGs in: " +
	"no node that takes load balancer traffic has a providerID of the form gce://PROJECT/ZONE/INSTANCE, or a Google Cloud zone label")

// planRequested adds the NEGs that the annotation asks for, and those that a mistake in it must not remove.
func (b *builder) planRequested(annotation string) {
	selection, err := b.selection(annotation)
	if err != nil {
		b.keepServing(err)
		return
	}
	ports := selection.Ports
	mistakes := slices.DeleteFunc([]string{selection.UnknownKey, selection.UnknownIngressPort}, func(s string) bool { return s == "" })
	if len(mistakes) > 0 {
		b.out.Problem = errors.New(text.And(mistakes))
		ports = b.withServing(ports, selection.UnknownKey != "")
	}
	b.want(ports)
	b.keepRenamed()
	b.keepNamedPorts()
	if len(ports) > 0 && len(b.out.Groups) == 0 {
		b.keepServing(errNoZone)
	}
}

// planUnwanted adds the known NEGs that nothing asks for. Their endpoints are planned like any others.
func (b *builder) planUnwanted() {
	for _, known := range []map[Ref]int32{b.Serving, b.NotServing} {
		for ref, port := range known {
			if !b.out.Wants(ref, port) {
				b.out.Unwanted[ref] = b.group(ref, port, false)
			}
		}
	}
}

func ipv4Slices(all []*discoveryv1.EndpointSlice) []*state.Slice {
	var kept []*state.Slice
	for _, slice := range all {
		if slice.AddressType != discoveryv1.AddressTypeIPv4 {
			continue
		}
		// A NEG has no protocol, and the trace would drop every port that is not TCP.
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

// want adds a NEG for each port in each zone that has a node or one of the endpoints.
func (b *builder) want(ports []negspec.Port) {
	zones := sets.New(b.Topology.Zones()...)
	for _, port := range ports {
		name := port.CustomName
		if name == "" {
			name = b.Cluster.Name(Owner{types.NamespacedName{Namespace: b.Service.Namespace, Name: b.Service.Name}, port.Port})
		}
		b.out.Status.Groups[port.Port] = name
		for _, endpoint := range b.resolve(port.ServicePort) {
			zones.Insert(endpoint.zone)
		}
	}
	b.out.Status.Zones = sets.List(zones)
	for port, name := range b.out.Status.Groups {
		for zone := range zones {
			ref := Ref{zone, name}
			b.out.Groups[ref] = b.group(ref, port, true)
		}
	}
}

// findPort looks up a port by number. A Service that is gone has none.
func (b *builder) findPort(number int32) (corev1.ServicePort, bool) {
	if b.service == nil {
		return corev1.ServicePort{}, false
	}
	return negspec.FindPort(b.service.Ports, intstr.FromInt32(number))
}

// group plans the endpoints of one NEG, and records each pod's place in it.
func (b *builder) group(ref Ref, number int32, exists bool) Group {
	port, found := b.findPort(number)
	if !found {
		return Group{Wanted{Exists: exists, Orphaned: true, NeedsPodList: true, Running: b.runningIn(ref.Zone)}, number}
	}
	wanted := Wanted{Exists: exists, Endpoints: sets.New[Endpoint](), PodVersions: PodVersions{}, KeptIPs: b.keptIPs}
	wanted.NeedsPodList = b.AwaitsSlices()
	for _, endpoint := range b.resolve(port) {
		if endpoint.zone == ref.Zone {
			wanted.Endpoints.Insert(endpoint.Endpoint)
			wanted.PodVersions[endpoint.Endpoint] = b.Pods.Version(endpoint.pod, endpoint.IP)
			b.out.Placements[endpoint.pod] = append(b.out.Placements[endpoint.pod], Placement{ref, endpoint.Endpoint})
		}
	}
	return Group{wanted, number}
}

func (b *builder) runningIn(zone string) RunningPods {
	if _, indexed := b.running[zone]; !indexed {
		b.running[zone] = RunningIn(zone, b.Pods.All(), b.Topology)
	}
	return b.running[zone]
}

// podEndpoint is an endpoint of a Service port, in any zone.
type podEndpoint struct {
	Endpoint
	zone, pod string
}

// resolve returns a port's endpoints. Those that are not ready are among them, or the readiness gate could never open.
func (b *builder) resolve(port corev1.ServicePort) []podEndpoint {
	if endpoints, done := b.resolved[port.Port]; done {
		return endpoints
	}
	for _, slice := range b.slices {
		if b.hasOldPortName(slice, port) {
			b.keptIPs.Insert(liveIPs(slice)...)
		}
	}
	var endpoints []podEndpoint
	for _, replica := range trace.Resolve(b.service, port, b.slices) {
		node, located := b.Topology.Node(replica.Node)
		switch {
		case replica.Terminating:
		case replica.Pod == "":
			b.out.Skipped[replica.Address] = "it is not a pod"
		case !located:
			b.keptIPs.Insert(replica.Address)
			b.out.Skipped[replica.Pod] = fmt.Sprintf("its node %q is missing or has no gce:// providerID or zone label", replica.Node)
		default:
			endpoints = append(endpoints, podEndpoint{Endpoint{node.Instance, replica.Address, replica.Port}, node.Zone, replica.Pod})
			if _, listed := b.out.Placements[replica.Pod]; !listed {
				b.out.Placements[replica.Pod] = []Placement{}
			}
		}
	}
	b.resolved[port.Port] = endpoints
	return endpoints
}

// hasOldPortName reports whether a slice has not been updated since a port was renamed.
func (b *builder) hasOldPortName(slice *state.Slice, port corev1.ServicePort) (stale bool) {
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
