package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"

	corev1 "k8s.io/api/core/v1"
)

const (
	// loadBalancerRange exists only in the lab's own network namespace.
	loadBalancerRange = "10.250.0.0/16"
	// kubeletGroup is the real kubelet's group ID, by which the firewall knows its probes.
	kubeletGroup = "10250"
)

// Only packets from pod to pod pass the forward hook. The node's own, from the kubelet and the API server, do not.
const podFirewall = `
table ip lab {
	set blocked_from_pods { type ipv4_addr; }
	chain forward {
		type filter hook forward priority 0;
		ip daddr @blocked_from_pods ct direction original drop
	}
}
insert rule ip lab output meta skgid ` + kubeletGroup + ` accept
insert rule ip lab postrouting meta skgid ` + kubeletGroup + ` accept`

func (l *Lab) createPodNetwork(ctx context.Context) error {
	// The node routes between pods. The setting is that of the lab's own network namespace.
	if err := os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0o644); err != nil {
		return err
	}
	// A packet needs a route before kube-proxy's rules can give it another destination.
	if _, err := output(exec.CommandContext(ctx, "ip", "route", "add", loadBalancerRange, "dev", "to-laptop")); err != nil {
		return err
	}
	return nft(ctx, podFirewall)
}

// AssignAddress does a load balancer controller's part: it gives a Service of type
// LoadBalancer a new address, which kube-proxy then serves. The laptop cannot reach it.
func (l *Lab) AssignAddress(ctx context.Context, service *corev1.Service) (string, error) {
	n := l.addresses.Add(1)
	ip := fmt.Sprintf("10.250.%d.%d", n/250, n%250+1)
	status := corev1.ServiceStatus{LoadBalancer: corev1.LoadBalancerStatus{Ingress: []corev1.LoadBalancerIngress{{IP: ip}}}}
	return ip, l.Patch(ctx, service, map[string]corev1.ServiceStatus{"status": status}, "status")
}

// BlockFromPods drops other pods' packets to a pod of the real node, as an enforced
// NetworkPolicy does. The kubelet, port-forward and the API server still get through.
func (l *Lab) BlockFromPods(ctx context.Context, ip string) error {
	return nft(ctx, fmt.Sprintf("add element ip lab blocked_from_pods { %s }", ip))
}

// UnblockFromPods undoes [Lab.BlockFromPods].
func (l *Lab) UnblockFromPods(ctx context.Context, ip string) error {
	return nft(ctx, fmt.Sprintf("delete element ip lab blocked_from_pods { %s }", ip))
}
