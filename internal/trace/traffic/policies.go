package traffic

import (
	"errors"
	"net/netip"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/netpol"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// NetworkPolicies keeps the cluster's NetworkPolicies.
var NetworkPolicies = state.Define(&resource.Type{
	GroupVersionResource: networkingv1.SchemeGroupVersion.WithResource("networkpolicies"),
	Kind:                 "NetworkPolicy",
	Namespaced:           true,
	New:                  func() resource.Object { return &networkingv1.NetworkPolicy{} },
}, netpol.NewPolicy)

// policiesIn returns an error if a namespace's policies are not known.
func (c *Checker) policiesIn(namespace string) (netpol.Index, error) {
	scope := resource.Scope{Namespace: namespace}
	if err := c.State.Require(NetworkPolicies.Type, scope, state.Required); err != nil {
		if !errors.Is(err, state.ErrUnread) {
			c.Note("Could not read networkpolicies in some namespaces, so plumb cannot tell whether one blocks a controller.")
		}
		return nil, err
	}
	type key struct{ namespace string }
	return state.Cached(c.State, key{namespace}, func() netpol.Index { return netpol.NewIndex(NetworkPolicies.Held(c.State, scope)) }), nil
}

// doubtPolicies is for a backend that no request has reached. Not every network plugin enforces policies, so this is only Unverified.
func (c *Checker) doubtPolicies(backend *trace.Backend, ways []way) *trace.Finding {
	controllers := controllersOf(ways)
	if len(controllers) == 0 {
		controllers = []*controller{nil}
	}
	for _, k := range controllers {
		// The selectors are enough to clear most backends, which spares a large cluster the reading of its pods.
		if !c.FewReplicas && !c.State.Offline() && c.evaluate(backend, k, c.fromSelector) == nil {
			continue
		}
		if f := c.deniedByPolicies(backend, k); f != nil {
			return f.WithVerdict(finding.Unverified).Append("No request has shown whether the cluster enforces that.")
		}
	}
	return nil
}

// deniedByPolicies is nil unless policies keep a controller from the backend's first replica. The controller is nil if it is not known.
func (c *Checker) deniedByPolicies(backend *trace.Backend, k *controller) *trace.Finding {
	return c.evaluate(backend, k, c.fromPod)
}

// mayBeIsolated is false only if no policy is known to apply to a replica.
func (c *Checker) mayBeIsolated(backend *trace.Backend, replica trace.Replica) bool {
	policies, err := c.policiesIn(backend.Name().Namespace)
	if err != nil || len(policies) == 0 {
		return err != nil
	}
	pod := c.fromPod(end{backend.Name().Namespace, replica.Pod, replica.Address, nil})
	return pod == nil || len(policies.Selecting(pod.Labels)) > 0
}

// end is one end of the connection from a controller to a backend.
type end struct {
	namespace, pod, address string
	selector                labels.Set
}

// fromSelector takes a Service's selector for the labels of its pod.
func (c *Checker) fromSelector(e end) *netpol.Pod {
	pod := &netpol.Pod{Namespace: e.namespace, Labels: e.selector}
	pod.Address, _ = netip.ParseAddr(e.address)
	pod.NamespaceLabels, _ = c.State.NamespaceLabels(e.namespace)
	return pod
}

// fromPod is nil for a pod that cannot be read, or to which policies do not apply.
func (c *Checker) fromPod(e end) *netpol.Pod {
	read, _ := c.State.Pod(types.NamespacedName{Namespace: e.namespace, Name: e.pod})
	if read == nil || read.HostNetwork {
		return nil
	}
	pod := c.fromSelector(e)
	pod.Labels, pod.Ports = read.Labels, read.Ports
	return pod
}

func (c *Checker) evaluate(backend *trace.Backend, k *controller, describePod func(end) *netpol.Pod) *trace.Finding {
	replica, namespace := backend.Replicas[0], backend.Name().Namespace
	inbound, _ := c.policiesIn(namespace)
	var outbound netpol.Index
	known := k != nil && len(k.replicas) > 0
	if known {
		outbound, _ = c.policiesIn(k.namespace)
	}
	if len(inbound)+len(outbound) == 0 || replica.Pod == "" {
		return nil
	}
	to := describePod(end{namespace, replica.Pod, replica.Address, backend.Service.Selector})
	connection := netpol.Connection{To: to, Port: replica.Port}
	if known {
		connection.From = describePod(end{k.namespace, k.replicas[0].Pod, k.address, k.selector})
	}
	if connection.To == nil {
		return nil
	}
	from := "anything"
	if connection.From != nil {
		from = "the controller in namespace " + k.namespace
	}
	if names := inbound.DenyingIngress(connection); len(names) > 0 {
		const format = "%s the pods of Service %s, and no rule admits %s to port %d."
		return blocked(namespace, names, format, isolates(namespace, names), backend.Name(), from, replica.Port).
			WithFix("Add an ingress rule for the controller's pods and that port", editPolicy(namespace, names[0]))
	}
	if names := outbound.DenyingEgress(connection); len(names) > 0 {
		const format = "%s the controller's pods, and no rule lets them out to port %d of the pods of Service %s."
		return blocked(k.namespace, names, format, isolates(k.namespace, names), replica.Port, backend.Name()).
			WithFix("Add an egress rule for the backend's pods and that port", editPolicy(k.namespace, names[0]))
	}
	return nil
}

func blocked(namespace string, names []string, format string, args ...any) *trace.Finding {
	return trace.Broken(finding.BlockedByNetworkPolicy, format, args...).At("NetworkPolicy " + namespace + "/" + names[0])
}

// isolates is "NetworkPolicy shop/closed isolates".
func isolates(namespace string, names []string) string {
	if len(names) == 1 {
		return "NetworkPolicy " + namespace + "/" + names[0] + " isolates"
	}
	return "The NetworkPolicies " + text.And(names) + " in namespace " + namespace + " isolate"
}

func editPolicy(namespace, name string) trace.Command {
	return trace.Object{Namespace: namespace, Name: "networkpolicy/" + name}.Edit()
}
