package traffic

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// controller is the pods of an ingress controller or a gateway, as objects show them.
type controller struct {
	// name is "Service ingress/traefik", or "the pods on the nodes' ports".
	name      string
	namespace string
	// service is empty for pods on the nodes' own ports.
	service types.NamespacedName
	// selector is that Service's.
	selector labels.Set
	// pods are all that were found on the nodes' ports, ready or not.
	pods []state.Named[*state.Pod]

	replicas []probe.ControllerReplica
	// address is that of the first replica.
	address string
	// finding is nil if there is a ready replica.
	finding *trace.Finding
}

// way is a frontend with its controller. That is nil if it is outside the cluster, or cannot be found.
type way struct {
	trace.Frontend
	controller *controller
}

func (c *Checker) findWays(ref *refs.Reference) []way {
	frontends := c.Kind.Frontends(c.Pass, ref)
	ways := make([]way, len(frontends))
	for i, frontend := range frontends {
		search := frontend.Controller
		ways[i] = way{frontend, state.Shared(c.State, search, func() *controller { return c.findController(search) })}
	}
	return ways
}

// controllersOf returns each controller once.
func controllersOf(ways []way) (all []*controller) {
	for _, w := range ways {
		same := func(other *controller) bool { return other.name == w.controller.name }
		if w.controller != nil && !slices.ContainsFunc(all, same) {
			all = append(all, w.controller)
		}
	}
	return all
}

// controllersDown is Broken if no way has a controller that is up, and Degraded if some way does.
func controllersDown(ways []way) *trace.Finding {
	var worst *trace.Finding
	anyUp := false
	for _, w := range ways {
		if w.controller == nil || !w.controller.finding.Is(finding.Broken) {
			anyUp = true
		}
		if w.controller != nil {
			worst = trace.Worse(worst, w.controller.finding)
		}
	}
	if anyUp && worst.Is(finding.Broken) {
		return worst.WithVerdict(finding.Degraded)
	}
	return worst
}

func (k *controller) hop() finding.Hop {
	return trace.NewHop(finding.HopController, k.finding, k.name+", "+text.Count(len(k.replicas), "ready replica"))
}

// behindService takes the usual hops from a controller's Service. It returns nil if its endpoints cannot be read.
func (c *Checker) behindService(service state.Named[*state.Service], plain, secure *corev1.ServicePort) *controller {
	name := service.NamespacedName
	k := &controller{name: "Service " + name.String(), namespace: name.Namespace, service: name, selector: service.Object.Selector}
	if lost := c.CheckSimulatedServiceLoss(name); lost != nil {
		k.finding = notReady(lost)
		return k
	}
	for _, port := range []*corev1.ServicePort{plain, secure} {
		if port == nil {
			continue
		}
		backend := c.BackendOnPort(&refs.Reference{From: c.Referrer, Service: name, Port: intstr.FromInt32(port.Port)}, service.Object, *port)
		if backend.Stop == trace.SlicesUnread {
			return nil
		}
		k.finding = cmp.Or(k.finding, backend.Finding)
		k.addReplicas(backend.Replicas, port == secure)
	}
	switch {
	case k.address != "":
		k.finding = nil
	case k.finding.Is(finding.Unverified):
		return nil
	default:
		k.finding = notReady(k.finding)
	}
	return k
}

func (k *controller) addReplicas(replicas []trace.Replica, secure bool) {
	for _, replica := range replicas {
		k.address = cmp.Or(k.address, replica.Address)
		if replica.Pod != "" {
			k.addPort(replica.Pod, replica.Port, secure)
		}
	}
}

func (k *controller) addPort(pod string, port int32, secure bool) {
	at, found := slices.BinarySearchFunc(k.replicas, pod, func(r probe.ControllerReplica, pod string) int { return cmp.Compare(r.Pod, pod) })
	if !found {
		k.replicas = slices.Insert(k.replicas, at, probe.ControllerReplica{Namespace: k.namespace, Pod: pod})
	}
	if secure {
		k.replicas[at].TLSPort = port
	} else {
		k.replicas[at].PlainPort = port
	}
}

// notReady words a finding about a controller's Service as one about the controller. Even a scale to zero is a fault here.
func notReady(f *trace.Finding) *trace.Finding {
	return trace.Broken(finding.ControllerNotReady, "The controller is down. %s", f.Message).At("controller").WithFixOf(f)
}

// onNodePorts takes the pods that have the controller's ports on their nodes.
func (c *Checker) onNodePorts(pods []state.Named[*state.Pod], search trace.ControllerSearch) *controller {
	k := &controller{namespace: pods[0].Namespace, pods: pods, selector: pods[0].Object.Labels}
	k.name = "the pods on the nodes' ports in namespace " + k.namespace
	for _, pod := range pods {
		if !pod.Object.Ready || pod.Namespace != k.namespace || c.State.RemovalOf(pod) != nil {
			continue
		}
		for _, port := range pod.Object.Ports {
			if port.HostPort != 0 && (port.HostPort == search.PlainPort || port.HostPort == search.TLSPort) {
				k.addPort(pod.Name, port.ContainerPort, port.HostPort == search.TLSPort)
			}
		}
	}
	if len(k.replicas) > 0 {
		return k
	}
	first := pods[0]
	why := first.Object.NotReady.Message
	if removal := c.State.RemovalOf(first); removal != nil {
		why = fmt.Sprint("it would go with ", removal)
	}
	k.finding = notReady(trace.Broken("", "No pod on its nodes' ports is ready. Pod %s: %s.", first.NamespacedName, why).
		WithFix("Fix what keeps the pod from being ready. Its events say more", trace.PodObject(first.Namespace, first.Name).Describe()))
	return k
}

// MayLoseController reports whether a removal could take anything from a controller of the pass's referrer.
func MayLoseController(p *trace.Pass, removal *state.Removal) bool {
	if p.Kind.Frontends == nil {
		return false
	}
	c := NewChecker(p)
	return slices.ContainsFunc(p.Referrer.References, func(ref *refs.Reference) bool {
		return slices.ContainsFunc(controllersOf(c.findWays(ref)), func(k *controller) bool {
			onNode := len(k.pods) > 0 && (removal.Within() == "" || removal.Within() == k.namespace)
			return onNode || removal.MayTouch(k.service)
		})
	})
}
