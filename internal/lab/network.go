package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// All of these exist only in the lab's own network namespaces.
const (
	apiServerIP   = "10.10.0.1"
	apiServerPort = "6443"
	laptopIP      = "10.10.0.2"
	secondIP      = "10.10.0.3"
	serviceRange  = "10.96.0.0/14"
	kubernetesIP  = "10.96.0.1"
	podRange      = "10.244.0.0/16"

	laptopNamespace = "laptop.netns"
)

// The firewall looks twice: at output it sees a cluster IP before kube-proxy
// replaces it, and at postrouting the pod's address that took its place. It
// lets replies through, so that a pod can still call the API server.
const firewall = `
table ip lab {
	set blocked { type ipv4_addr; }
	set blocked_new { type ipv4_addr; }
	chain output {
		type filter hook output priority -150;
		ip daddr @blocked ip saddr != ` + NodeIP + ` ct direction original drop
	}
	chain postrouting {
		type filter hook postrouting priority 0;
		ip daddr @blocked_new ip saddr != ` + NodeIP + ` ct state new drop
		ip daddr @blocked ip saddr != ` + NodeIP + ` ct direction original drop
	}
	chain input {
		type filter hook input priority 0;
		iifname "to-laptop" ip daddr ` + apiServerIP + ` tcp dport ` + apiServerPort + ` accept
		iifname "to-laptop" reject
	}
}`

func (l *Lab) createNetwork(ctx context.Context) error {
	cluster := `link set lo up
		link add to-laptop type veth peer name eth0 netns ` + l.path(laptopNamespace) + `
		address add ` + apiServerIP + `/24 dev to-laptop
		link set to-laptop up
		address add ` + NodeIP + `/32 dev lo
		address add ` + secondIP + `/32 dev lo
		route add local ` + podRange + ` dev lo src ` + apiServerIP + `
		route add ` + serviceRange + ` dev to-laptop`
	if err := feed(exec.CommandContext(ctx, "ip", "-batch", "-"), cluster+"\n"); err != nil {
		return err
	}
	laptop := `link set lo up
		address add ` + laptopIP + `/24 dev eth0
		link set eth0 up`
	if err := feed(l.Laptop(ctx, "ip", "-batch", "-"), laptop+"\n"); err != nil {
		return err
	}
	return nft(ctx, firewall)
}

// Laptop returns a command that runs where the API server is the only thing
// within reach, with an administrator's KUBECONFIG and kubectl on its PATH.
func (l *Lab) Laptop(ctx context.Context, program string, args ...string) *exec.Cmd {
	// nsenter becomes the program, so signals and resource usage are its own.
	cmd := exec.CommandContext(ctx, "nsenter", append([]string{"--net=" + l.path(laptopNamespace), "--", program}, args...)...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+l.Kubeconfig, "KUBECACHEDIR="+l.path("kube-cache"))
	return cmd
}

// Block drops the control plane's packets to a pod's address or a cluster IP,
// as a firewall does. Port-forward still gets through.
func (l *Lab) Block(ctx context.Context, ip string) error {
	return nft(ctx, fmt.Sprintf("add element ip lab blocked { %s }", ip))
}

// BlockNew drops the control plane's new connections to a pod's address and
// keeps those that are open, as most NetworkPolicy plugins do. It is not undone.
func (l *Lab) BlockNew(ctx context.Context, ip string) error {
	return nft(ctx, fmt.Sprintf("add element ip lab blocked_new { %s }", ip))
}

// Unblock undoes [Lab.Block].
func (l *Lab) Unblock(ctx context.Context, ip string) error {
	return nft(ctx, fmt.Sprintf("delete element ip lab blocked { %s }", ip))
}

func nft(ctx context.Context, script string) error {
	return feed(exec.CommandContext(ctx, "nft", "-f", "-"), script+"\n")
}

// AwaitProxy returns when kube-proxy has caught up with the Services so far.
// Call it every few dozen Services: in a user namespace, the kernel refuses an
// update of more than about 200 KB, and kube-proxy never recovers from that.
func (l *Lab) AwaitProxy(ctx context.Context) error {
	marker := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "marker-"},
		Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 1}}},
	}
	marker, err := l.Client.CoreV1().Services(metav1.NamespaceDefault).Create(ctx, marker, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	err = Eventually(ctx, func(ctx context.Context) error {
		// A Service without endpoints refuses; an unknown address is silent.
		if err := accepts(marker.Spec.ClusterIP + ":1")(ctx); !errors.Is(err, syscall.ECONNREFUSED) {
			return fmt.Errorf("kube-proxy is not writing its rules (set %s to keep its log)", logsEnv)
		}
		return nil
	})
	return errors.Join(err, l.Delete(ctx, marker))
}

// NewPodIP returns an address in the pod range that nothing has used.
func (l *Lab) NewPodIP() string {
	n := l.addresses.Add(1)
	return fmt.Sprintf("10.244.%d.%d", n/250, n%250+1)
}
