// Package netpol evaluates NetworkPolicies for one TCP connection. Where it lacks a fact, it takes the connection as allowed.
package netpol

import (
	"cmp"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// Pod is one end of a connection.
type Pod struct {
	Namespace string
	Labels    labels.Set
	// NamespaceLabels is nil where they are not known.
	NamespaceLabels *labels.Set
	// Address is not valid where it is not known.
	Address netip.Addr
	// Ports resolve the names of ports in rules.
	Ports []corev1.ContainerPort
}

// Connection goes to a port of a pod. From is nil for a client that is not known, or is not on the pod network.
type Connection struct {
	From, To *Pod
	Port     int32
}

// Policy is a NetworkPolicy with its selectors parsed.
type Policy struct {
	Namespace, Name string
	pods            labels.Selector
	// label is one that every selected pod has, as key=value. It is empty if there is none.
	label string
	// ingress and egress are nil for a direction that the policy does not restrict.
	ingress, egress []rule
}

type rule struct {
	peers []networkingv1.NetworkPolicyPeer
	ports []networkingv1.NetworkPolicyPort
}

// NewPolicy also fills in policyTypes as the API server would.
func NewPolicy(object *networkingv1.NetworkPolicy) *Policy {
	spec := object.Spec
	policy := &Policy{Namespace: object.Namespace, Name: object.Name, pods: parse(&spec.PodSelector)}
	for key, value := range spec.PodSelector.MatchLabels {
		policy.label = max(policy.label, key+"="+value)
	}
	unset := len(spec.PolicyTypes) == 0
	if unset || slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeIngress) {
		policy.ingress = []rule{}
		for _, written := range spec.Ingress {
			policy.ingress = append(policy.ingress, rule{written.From, written.Ports})
		}
	}
	if (unset && len(spec.Egress) > 0) || slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeEgress) {
		policy.egress = []rule{}
		for _, written := range spec.Egress {
			policy.egress = append(policy.egress, rule{written.To, written.Ports})
		}
	}
	return policy
}

func parse(selector *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}

// Index holds the policies of one namespace, by a label that their pods must have.
type Index map[string][]*Policy

// NewIndex takes the policies of one namespace.
func NewIndex(policies []*Policy) Index {
	index := Index{}
	for _, policy := range policies {
		index[policy.label] = append(index[policy.label], policy)
	}
	return index
}

// Selecting returns the policies that apply to a pod with these labels, sorted by name.
func (index Index) Selecting(podLabels labels.Set) []*Policy {
	policies := slices.Clone(index[""])
	for key, value := range podLabels {
		policies = append(policies, index[key+"="+value]...)
	}
	policies = slices.DeleteFunc(policies, func(policy *Policy) bool { return !policy.pods.Matches(podLabels) })
	slices.SortFunc(policies, func(a, b *Policy) int { return cmp.Compare(a.Name, b.Name) })
	return policies
}

// DenyingIngress takes the index of the destination's namespace. It returns the names of the policies that keep the connection out.
func (index Index) DenyingIngress(c Connection) []string {
	return denying(index.Selecting(c.To.Labels), func(policy *Policy) []rule { return policy.ingress }, c, c.From)
}

// DenyingEgress takes the index of the source's namespace. It returns the names of the policies that keep the connection in.
func (index Index) DenyingEgress(c Connection) []string {
	if c.From == nil {
		return nil
	}
	return denying(index.Selecting(c.From.Labels), func(policy *Policy) []rule { return policy.egress }, c, c.To)
}

// denying returns every policy that restricts the direction, unless one of them allows the connection. Policies add up.
func denying(policies []*Policy, rulesOf func(*Policy) []rule, c Connection, peer *Pod) (names []string) {
	for _, policy := range policies {
		rules := rulesOf(policy)
		if slices.ContainsFunc(rules, func(r rule) bool { return Covers(r.ports, c.To.Ports, c.Port) && r.admits(policy.Namespace, peer) }) {
			return nil
		}
		if rules != nil {
			names = append(names, policy.Name)
		}
	}
	return names
}

// Covers reports whether a rule's ports include a TCP port of a pod that declares these.
func Covers(ports []networkingv1.NetworkPolicyPort, declared []corev1.ContainerPort, port int32) bool {
	return len(ports) == 0 || slices.ContainsFunc(ports, func(p networkingv1.NetworkPolicyPort) bool {
		switch {
		case ptr.Deref(p.Protocol, corev1.ProtocolTCP) != corev1.ProtocolTCP:
			return false
		case p.Port == nil:
			return true
		case p.Port.Type == intstr.String:
			return slices.ContainsFunc(declared, func(d corev1.ContainerPort) bool { return d.Name == p.Port.StrVal && d.ContainerPort == port })
		}
		return p.Port.IntVal <= port && port <= ptr.Deref(p.EndPort, p.Port.IntVal)
	})
}

func (r rule) admits(policyNamespace string, pod *Pod) bool {
	if len(r.peers) == 0 || pod == nil {
		return true
	}
	return slices.ContainsFunc(r.peers, func(peer networkingv1.NetworkPolicyPeer) bool {
		switch {
		case peer.IPBlock != nil:
			return !pod.Address.IsValid() || inBlock(pod.Address, peer.IPBlock)
		case peer.PodSelector != nil && !parse(peer.PodSelector).Matches(pod.Labels):
			return false
		case peer.NamespaceSelector == nil:
			return pod.Namespace == policyNamespace
		}
		return pod.NamespaceLabels == nil || parse(peer.NamespaceSelector).Matches(*pod.NamespaceLabels)
	})
}

func inBlock(address netip.Addr, block *networkingv1.IPBlock) bool {
	contains := func(cidr string) bool {
		prefix, err := netip.ParsePrefix(cidr)
		return err == nil && prefix.Contains(address)
	}
	return contains(block.CIDR) && !slices.ContainsFunc(block.Except, contains)
}
