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

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/netpol"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
	"github.com/kubeplumb/plumb/internal/trace/traffic"
)

// maxPodsPerFault bounds the reads for one fault. A Service's pods mostly have the same labels.
const maxPodsPerFault = 3

// unreachablePods returns the replicas that the API server may be failing to connect to.
func unreachablePods(fault trace.Outcome) []finding.Replica {
	mayBeNetwork := fault.Reason == finding.UnreachableFromAPIServer || fault.Reason == finding.ResponseTimeout
	if !mayBeNetwork || fault.Ref == nil || fault.Ref.Call == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(fault.Trace.Replicas), func(r finding.Replica) bool { return !mayBeUnreachable(fault, r) })
}

func mayBeUnreachable(fault trace.Outcome, r finding.Replica) bool {
	if r.Pod == "" || r.State == finding.Skipped {
		return false
	}
	if len(fault.FailingReplicas) > 0 {
		return fault.Reason == finding.UnreachableFromAPIServer && r.State == finding.Failed
	}
	// Only the real call failed. No policy causes a timeout at a pod that the control plane can connect to.
	connected := len(r.Hops) > 0 && r.Hops[0].State == finding.Passed
	return fault.Reason == finding.UnreachableFromAPIServer || !connected
}

// addPolicies adds to each fault the NetworkPolicies that may keep the API server from its pods.
func (a *asker) addPolicies(ctx context.Context, faults []trace.Outcome) {
	reader := &policyReader{asker: a, policies: map[string][]*networkingv1.NetworkPolicy{}, pods: map[resource.Scope]*corev1.Pod{}}
	for _, fault := range faults {
		replicas := unreachablePods(fault)
		for _, replica := range replicas[:min(maxPodsPerFault, len(replicas))] {
			for _, policy := range reader.blocking(ctx, fault.Ref.Service.Namespace, replica) {
				if !slices.ContainsFunc(fault.Trace.Policies, func(known finding.Policy) bool { return known.Name == policy.Name }) {
					fault.Trace.Policies = append(fault.Trace.Policies, policy)
				}
			}
		}
	}
}

// policyReader reads each namespace's NetworkPolicies, and each pod, once for all faults.
type policyReader struct {
	asker    *asker
	policies map[string][]*networkingv1.NetworkPolicy
	pods     map[resource.Scope]*corev1.Pod
}

// blocking returns the policies that may block a replica's port. It returns none if they or the pod cannot be read.
func (r *policyReader) blocking(ctx context.Context, namespace string, replica finding.Replica) []finding.Policy {
	policies := r.policiesIn(ctx, namespace)
	if len(policies) == 0 {
		return nil
	}
	scope := resource.Scope{Namespace: namespace, Name: replica.Pod}
	if r.pods[scope] == nil {
		pod, err := r.asker.Client.Get(ctx, resource.Query{Type: state.Pods, Scope: scope})
		if err != nil || pod == nil {
			return nil
		}
		r.pods[scope] = pod.(*corev1.Pod)
	}
	return blockingPolicies(policies, r.pods[scope], replica.Port)
}

func (r *policyReader) policiesIn(ctx context.Context, namespace string) []*networkingv1.NetworkPolicy {
	all, read := r.policies[namespace]
	if read {
		return all
	}
	query := resource.Query{Type: traffic.NetworkPolicies.Type, Scope: resource.Scope{Namespace: namespace}}
	complete := list(ctx, r.asker, query, func(policy *networkingv1.NetworkPolicy) { all = append(all, policy) })
	if !complete {
		// The part that is missing may hold the policy that opens the port.
		all = nil
	}
	r.policies[namespace] = all
	return all
}

// blockingPolicies returns the policies that isolate a pod. Policies add up, so there are none if one opens the port to everyone.
func blockingPolicies(policies []*networkingv1.NetworkPolicy, pod *corev1.Pod, port int32) (blocking []finding.Policy) {
	if pod.Spec.HostNetwork {
		return nil
	}
	for _, policy := range policies {
		if !isolates(policy, pod) {
			continue
		}
		sources, everyone := allowedSources(policy, pod, port)
		if everyone {
			return nil
		}
		admits := fmt.Sprintf("admits nothing to port %d", port)
		if len(sources) > 0 {
			admits = fmt.Sprintf("opens port %d only to %s", port, text.And(sources))
		}
		const format = "It selects pod %s and %s. Unless something admits the API server's address, add an ingress rule for that."
		message := text.Printable(fmt.Sprintf(format, pod.Name, admits))
		blocking = append(blocking, finding.Policy{Namespace: policy.Namespace, Name: policy.Name, Message: message})
	}
	return blocking
}

// isolates reports whether a policy restricts the connections to a pod.
func isolates(policy *networkingv1.NetworkPolicy, pod *corev1.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
	if err != nil || !selector.Matches(labels.Set(pod.Labels)) {
		return false
	}
	return slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeIngress)
}

// allowedSources describes who a policy lets connect to a pod's port.
func allowedSources(policy *networkingv1.NetworkPolicy, pod *corev1.Pod, port int32) (sources []string, everyone bool) {
	for _, rule := range policy.Spec.Ingress {
		if !netpol.Covers(rule.Ports, state.NewPod(pod).Ports, port) {
			continue
		}
		if len(rule.From) == 0 {
			return nil, true
		}
		for _, peer := range rule.From {
			if includesEveryAddress(peer.IPBlock, pod) {
				return nil, true
			}
			source := "pods in the cluster"
			if peer.IPBlock != nil {
				source = peer.IPBlock.CIDR
			}
			if !slices.Contains(sources, source) {
				sources = append(sources, source)
			}
		}
	}
	return sources, false
}

// includesEveryAddress reports whether a block is all of the pod's IP family.
func includesEveryAddress(block *networkingv1.IPBlock, pod *corev1.Pod) bool {
	if block == nil || len(block.Except) > 0 {
		return false
	}
	sameFamily := strings.Contains(block.CIDR, ":") == strings.Contains(pod.Status.PodIP, ":")
	return sameFamily && strings.HasSuffix(block.CIDR, "/0")
}
