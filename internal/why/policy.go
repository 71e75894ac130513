package why

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// podsExamined bounds the reads for one fault. A Service's pods mostly have the same labels.
const podsExamined = 3

var networkPolicies = &resource.Type{
	GroupVersionResource: networkingv1.SchemeGroupVersion.WithResource("networkpolicies"),
	Kind:                 "NetworkPolicy",
	Namespaced:           true,
	New:                  func() resource.Object { return &networkingv1.NetworkPolicy{} },
}

// unreached returns the pods that the API server may be failing to connect to.
func unreached(fault trace.Outcome) []finding.Replica {
	if !slices.Contains([]finding.Reason{finding.UnreachableFromAPIServer, finding.ResponseTimeout}, fault.Reason) || fault.Ref == nil || fault.Ref.Call == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(fault.Trace.Replicas), func(r finding.Replica) bool {
		switch {
		case r.Pod == "" || r.State == finding.Skipped:
			return true
		case len(fault.FailingReplicas) > 0:
			return fault.Reason != finding.UnreachableFromAPIServer || r.State != finding.Failed
		}
		// Only the real call failed. A timeout is no matter of policy where the control plane reaches the pod.
		return fault.Reason == finding.ResponseTimeout && len(r.Hops) > 0 && r.Hops[0].State == finding.Passed
	})
}

func (a *asker) addPolicies(ctx context.Context, faults []trace.Outcome) {
	policies, pods := map[string][]*networkingv1.NetworkPolicy{}, map[resource.Scope]*corev1.Pod{}
	for _, fault := range faults {
		replicas := unreached(fault)
		for _, replica := range replicas[:min(podsExamined, len(replicas))] {
			namespace := fault.Ref.Service.Namespace
			if _, read := policies[namespace]; !read {
				var all []*networkingv1.NetworkPolicy
				query := resource.Query{Type: networkPolicies, Scope: resource.Scope{Namespace: namespace}}
				// The part of a list that is missing may hold the policy that opens the port.
				if !list(ctx, a, query, func(policy *networkingv1.NetworkPolicy) { all = append(all, policy) }) {
					all = nil
				}
				policies[namespace] = all
			}
			scope := resource.Scope{Namespace: namespace, Name: replica.Pod}
			if pods[scope] == nil && len(policies[namespace]) > 0 {
				if pod, err := a.Client.Get(ctx, resource.Query{Type: state.Pods, Scope: scope}); err == nil && pod != nil {
					pods[scope] = pod.(*corev1.Pod)
				}
			}
			for _, policy := range closing(policies[namespace], pods[scope], replica.Port) {
				if !slices.ContainsFunc(fault.Trace.Policies, func(known finding.Policy) bool { return known.Name == policy.Name }) {
					fault.Trace.Policies = append(fault.Trace.Policies, policy)
				}
			}
		}
	}
}

// closing returns the policies that isolate a pod, unless one of them opens the port to everyone. Policies add up.
func closing(policies []*networkingv1.NetworkPolicy, pod *corev1.Pod, port int32) []finding.Policy {
	if pod == nil || pod.Spec.HostNetwork {
		return nil
	}
	var suspects []finding.Policy
	for _, policy := range policies {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		if err != nil || !selector.Matches(labels.Set(pod.Labels)) || !slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeIngress) {
			continue
		}
		var sources []string
		for _, rule := range policy.Spec.Ingress {
			if !covers(rule.Ports, state.NewPod(pod), port) {
				continue
			}
			if len(rule.From) == 0 || slices.ContainsFunc(rule.From, func(peer networkingv1.NetworkPolicyPeer) bool { return everyone(peer.IPBlock, pod) }) {
				return nil
			}
			for _, peer := range rule.From {
				source := "pods in the cluster"
				if peer.IPBlock != nil {
					source = peer.IPBlock.CIDR
				}
				if !slices.Contains(sources, source) {
					sources = append(sources, source)
				}
			}
		}
		admits := fmt.Sprintf("admits nothing to port %d", port)
		if len(sources) > 0 {
			admits = fmt.Sprintf("opens port %d only to %s", port, text.And(sources))
		}
		suspects = append(suspects, finding.Policy{Namespace: policy.Namespace, Name: policy.Name, Message: text.Printable(fmt.Sprintf(
			"It selects pod %s and %s. Unless something admits the API server's address, add an ingress rule for that.", pod.Name, admits))})
	}
	return suspects
}

func everyone(block *networkingv1.IPBlock, pod *corev1.Pod) bool {
	return block != nil && len(block.Except) == 0 && strings.HasSuffix(block.CIDR, "/0") && strings.Contains(block.CIDR, ":") == strings.Contains(pod.Status.PodIP, ":")
}

func covers(ports []networkingv1.NetworkPolicyPort, pod *state.Pod, port int32) bool {
	return len(ports) == 0 || slices.ContainsFunc(ports, func(p networkingv1.NetworkPolicyPort) bool {
		if ptr.Deref(p.Protocol, corev1.ProtocolTCP) != corev1.ProtocolTCP {
			return false
		}
		if p.Port == nil {
			return true
		}
		first, known := pod.PortNumber(*p.Port)
		return known && first <= port && port <= ptr.Deref(p.EndPort, first)
	})
}
