package state

import (
	"cmp"
	"slices"
	"unique"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
)

// Services is the Service kind.
var Services = &resource.Type{
	GroupVersionResource: corev1.SchemeGroupVersion.WithResource("services"),
	Kind:                 "Service",
	Namespaced:           true,
	New:                  func() resource.Object { return &corev1.Service{} },
}

// EndpointSlices is the EndpointSlice kind. A slice is looked up by its Service's name.
var EndpointSlices = &resource.Type{
	GroupVersionResource: discoveryv1.SchemeGroupVersion.WithResource("endpointslices"),
	Kind:                 "EndpointSlice",
	Namespaced:           true,
	New:                  func() resource.Object { return &discoveryv1.EndpointSlice{} },
	NameLabel:            discoveryv1.LabelServiceName,
	// Of metadata: generateName, uid, creationTimestamp, annotations, ownerReferences and managedFields.
	Skip: resource.Fields{1: {2: nil, 5: nil, 8: nil, 12: nil, 13: nil, 17: nil}},
}

// Service is what the trace reads of a Service.
type Service struct {
	Selector labels.Set
	Ports    []corev1.ServicePort
	// ExternalName is set only for a Service of that type.
	ExternalName string
	Headless     bool
	// ClusterIP is empty for a Service that has none.
	ClusterIP string
	// NodeLocal is set where the cluster IP leads only to endpoints on the caller's own node.
	NodeLocal bool
	// Family is the primary IP family, which the API server dials.
	Family            discoveryv1.AddressType
	PublishesNotReady bool
	Terminating       bool
	// Exposure is nil for a Service that has no address but its cluster IP, and belongs to no Gateway.
	Exposure *Exposure
	// Wakes is set for a proxy that starts a sleeping app when a request comes.
	Wakes bool
	// MentionsTLS is set if an annotation may tell a controller to speak TLS to the pods.
	MentionsTLS bool
	// Referrers has one entry for each kind of which the Service is itself a referrer, such as by an annotation.
	Referrers []*refs.Referrer

	// Source is set for a Service from a file. Unapplied is set too if the cluster has none of that name.
	Source    *refs.Source
	Unapplied bool
}

// NewService keeps what the trace reads.
func (s Schema) NewService(service *corev1.Service) *Service {
	spec := &service.Spec
	kept := &Service{Selector: spec.Selector, Ports: spec.Ports, Headless: spec.ClusterIP == corev1.ClusterIPNone}
	kept.PublishesNotReady, kept.Terminating = spec.PublishNotReadyAddresses, service.DeletionTimestamp != nil
	kept.NodeLocal = ptr.Deref(spec.InternalTrafficPolicy, "") == corev1.ServiceInternalTrafficPolicyLocal
	kept.Exposure, kept.Wakes, kept.MentionsTLS = exposureOf(service), wakesApps(service), refs.MentionsTLS(service.Annotations)
	for _, kind := range s.Referrers {
		if kind.OnService != nil && kind.OnService(service) {
			kept.Referrers = append(kept.Referrers, kind.Decode(service))
		}
	}
	if spec.Type == corev1.ServiceTypeExternalName {
		kept.ExternalName = spec.ExternalName
	}
	if !kept.Headless {
		kept.ClusterIP = spec.ClusterIP
	}
	if len(spec.IPFamilies) > 0 {
		kept.Family = intern(discoveryv1.AddressType(spec.IPFamilies[0]))
	}
	return kept
}

// intern saves memory where many objects repeat the same string.
func intern[S ~string](word S) S { return unique.Make(word).Value() }

// referrerLabels lets a label selector choose among the Services that are referrers. The labels of the others are not kept.
func referrerLabels(service *Service) labels.Set {
	if len(service.Referrers) == 0 {
		return nil
	}
	return service.Referrers[0].Labels
}

// Slice is what the trace reads of an EndpointSlice.
type Slice struct {
	Family discoveryv1.AddressType
	// Managed is set when Kubernetes keeps the slice in step with pods.
	Managed   bool
	Ports     []SlicePort
	Endpoints []Endpoint
}

// SlicePort is a port of a slice, under the name of the Service's port.
type SlicePort struct {
	Name   string
	Number int32
	// Protocol is empty where the slice does not say, which fits any.
	Protocol corev1.Protocol
}

// Endpoint is one address of a Service.
type Endpoint struct {
	Address string
	// Pod is empty unless the endpoint names a pod in the Service's namespace.
	Pod, Node                   string
	Ready, Serving, Terminating bool
}

// NewSlice keeps what the trace reads.
func NewSlice(slice *discoveryv1.EndpointSlice) *Slice {
	kept := &Slice{
		Family:    intern(slice.AddressType),
		Managed:   slice.Labels[discoveryv1.LabelManagedBy] == "endpointslice-controller.k8s.io",
		Endpoints: make([]Endpoint, 0, len(slice.Endpoints)),
	}
	for _, port := range slice.Ports {
		if port.Port != nil {
			name, protocol := intern(ptr.Deref(port.Name, "")), intern(ptr.Deref(port.Protocol, ""))
			kept.Ports = append(kept.Ports, SlicePort{Name: name, Number: *port.Port, Protocol: protocol})
		}
	}
	for _, from := range slice.Endpoints {
		if len(from.Addresses) == 0 {
			continue
		}
		endpoint := Endpoint{
			Address:     from.Addresses[0],
			Node:        intern(ptr.Deref(from.NodeName, "")),
			Ready:       ptr.Deref(from.Conditions.Ready, true),
			Serving:     ptr.Deref(from.Conditions.Serving, true),
			Terminating: ptr.Deref(from.Conditions.Terminating, false),
		}
		if ref := from.TargetRef; ref != nil && ref.Kind == "Pod" && cmp.Or(ref.Namespace, slice.Namespace) == slice.Namespace {
			endpoint.Pod = ref.Name
		}
		kept.Endpoints = append(kept.Endpoints, endpoint)
	}
	return kept
}

// AnyReady reports whether the slices have a ready endpoint, on any port.
func AnyReady(from []*Slice) bool {
	return slices.ContainsFunc(from, func(slice *Slice) bool {
		return slices.ContainsFunc(slice.Endpoints, func(e Endpoint) bool { return e.Ready })
	})
}

// CountEndpoints returns how many ready endpoints the store holds for a Service. A pod in two IP families counts once.
func (s *Store) CountEndpoints(service types.NamespacedName) int {
	if service.Name == "" {
		return 0
	}
	ready := sets.New[string]()
	for _, slice := range s.slices.values(named(service)) {
		for _, endpoint := range slice.Endpoints {
			if endpoint.Ready {
				ready.Insert(cmp.Or(endpoint.Pod, endpoint.Address))
			}
		}
	}
	return len(ready)
}
