package state

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/internal/resource"
)

// This file answers what is behind an address in an Ingress's or a Gateway's status: a Service, or pods on a node's own ports.

// Exposure is how a Service is reached from outside the cluster.
type Exposure struct {
	// Addresses are its load balancer's IPs and host names, and its external IPs.
	Addresses []string
	// Gateway is the name of the Gateway that it was made for, or empty.
	Gateway string
}

func exposureOf(service *corev1.Service) *Exposure {
	exposure := Exposure{Addresses: service.Spec.ExternalIPs, Gateway: service.Labels[gatewayv1.GatewayNameLabelKey]}
	for _, address := range service.Status.LoadBalancer.Ingress {
		exposure.Addresses = append(exposure.Addresses, address.IP, address.Hostname)
	}
	if len(exposure.Addresses) == 0 && exposure.Gateway == "" {
		return nil
	}
	return new(exposure)
}

// wakesApps recognises the proxies of Knative and of KEDA's HTTP add-on.
func wakesApps(service *corev1.Service) bool {
	if strings.Contains(service.Name, "interceptor-proxy") || strings.HasPrefix(service.Name, "kourier") {
		return true
	}
	for key := range service.Labels {
		if strings.Contains(key, "knative.dev/") {
			return true
		}
	}
	return service.Spec.Selector["app"] == "activator"
}

// ServicesAt returns the Services that have an address, sorted by name. Those that a simulated removal took are among them.
// For a user who may not list all Services it looks in the given namespace alone, and returns the error too.
//
// It records no read of all Services, or every change to one would have every Ingress traced again.
func (v *View) ServicesAt(address, namespace string) ([]Named[*Service], error) {
	err := v.store.services.Covered(resource.Scope{})
	if errors.Is(err, ErrUnread) {
		return nil, v.Require(Services, resource.Scope{}, Required)
	}
	if err != nil {
		_ = v.Require(Services, resource.Scope{Namespace: namespace}, Required)
	}
	index := v.serviceIndex()
	if name, inCluster := ServiceNamedBy(address); inCluster {
		if service := v.ServiceAsItWas(name); service != nil {
			return []Named[*Service]{{name, service}}, err
		}
	}
	return index.byAddress[address], err
}

// ServicesOfGateway returns the Services that are labelled as a Gateway's, sorted by name.
func (v *View) ServicesOfGateway(gateway types.NamespacedName) []Named[*Service] {
	if v.Require(Services, resource.Scope{Namespace: gateway.Namespace}, Required) != nil {
		return nil
	}
	return v.serviceIndex().byGateway[gateway]
}

// ServiceAsItWas returns a Service that the store holds, or held before a simulated removal. It asks for nothing.
func (v *View) ServiceAsItWas(name types.NamespacedName) *Service {
	if loss := v.Loss(name); loss != nil && loss.service != nil {
		return loss.service
	}
	return v.store.services.one(name.Namespace, name.Name)
}

type serviceIndex struct {
	byAddress map[string][]Named[*Service]
	byGateway map[types.NamespacedName][]Named[*Service]
}

func (v *View) serviceIndex() serviceIndex {
	type key struct{}
	return Cached(v, key{}, func() serviceIndex {
		index := serviceIndex{map[string][]Named[*Service]{}, map[types.NamespacedName][]Named[*Service]{}}
		for r := range v.store.services.each(resource.Scope{}) {
			index.add(Named[*Service]{types.NamespacedName{Namespace: r.namespace, Name: r.name}, r.value})
		}
		for name, loss := range v.store.losses {
			if loss.service != nil {
				index.add(Named[*Service]{name, loss.service})
			}
		}
		return index
	})
}

func (index serviceIndex) add(service Named[*Service]) {
	if ip := service.Object.ClusterIP; ip != "" {
		index.byAddress[ip] = insertByName(index.byAddress[ip], service)
	}
	exposure := service.Object.Exposure
	if exposure == nil {
		return
	}
	for _, address := range exposure.Addresses {
		if address != "" {
			index.byAddress[address] = insertByName(index.byAddress[address], service)
		}
	}
	if exposure.Gateway != "" {
		gateway := types.NamespacedName{Namespace: service.Namespace, Name: exposure.Gateway}
		index.byGateway[gateway] = insertByName(index.byGateway[gateway], service)
	}
}

func compareNames[T any](a, b Named[T]) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

func insertByName[T any](sorted []Named[T], item Named[T]) []Named[T] {
	at, found := slices.BinarySearchFunc(sorted, item, compareNames)
	if found {
		return sorted
	}
	return slices.Insert(sorted, at, item)
}

// StoredNodes keeps the few fields of a Node that checks read.
var StoredNodes = Define(Nodes, func(from *corev1.Node) *corev1.Node {
	node := &corev1.Node{Spec: from.Spec, Status: corev1.NodeStatus{Addresses: from.Status.Addresses}}
	node.Name, node.Labels = from.Name, from.Labels
	for _, condition := range from.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			node.Status.Conditions = []corev1.NodeCondition{{Type: condition.Type, Status: condition.Status}}
		}
	}
	return node
})

// HostPodsAt returns the pods that take ports of the node that has an address, sorted by name.
// Those that a simulated removal took are among them. It is empty where nodes or pods cannot be read.
func (v *View) HostPodsAt(address string) []Named[*Pod] {
	if v.Require(Nodes, resource.Scope{}, Required) != nil {
		return nil
	}
	type key struct{}
	byAddress := Cached(v, key{}, func() map[string]string {
		names := map[string]string{}
		for _, n := range StoredNodes.Held(v, resource.Scope{}) {
			for _, own := range n.Status.Addresses {
				names[own.Address] = n.Name
			}
		}
		return names
	})
	scope := resource.Scope{Node: byAddress[address]}
	if scope.Node == "" || v.Require(Pods, scope, Required) != nil {
		return nil
	}
	pods := v.store.hostPods(scope)
	for _, lost := range v.store.lostHostPods {
		if lost.Object.Node == scope.Node {
			pods = insertByName(pods, lost)
		}
	}
	return pods
}

func (s *Store) hostPods(scope resource.Scope) (pods []Named[*Pod]) {
	for r := range s.pods.each(scope) {
		if slices.ContainsFunc(r.value.Ports, func(port corev1.ContainerPort) bool { return port.HostPort != 0 }) {
			pods = insertByName(pods, Named[*Pod]{types.NamespacedName{Namespace: r.namespace, Name: r.name}, r.value})
		}
	}
	return pods
}

// RemovalOf returns the simulated removal that takes a pod, or nil.
func (v *View) RemovalOf(pod Named[*Pod]) *Removal {
	if removal := v.store.removal; removal != nil && removal.takes(pod) {
		return removal
	}
	return nil
}
