package lab

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	containerd = "containerd"
	kubelet    = "kubelet"
	scheduler  = "kube-scheduler"

	// nodeDir has the real node's configuration. The files in nodeFiles name it too.
	nodeDir = "/run/lab"
)

//go:embed realnode
var nodeFiles embed.FS

// disabledAdmissionPlugin names the plugin that would keep this lab's pods waiting.
func (l *Lab) disabledAdmissionPlugin() string {
	if l.realNode {
		// The controller that removes a new node's taint does not run: on a busy machine it would evict pods.
		return "TaintNodesByCondition"
	}
	// Simulated pods need not wait for their namespace's default account.
	return "ServiceAccount"
}

func (l *Lab) startRealNode(ctx context.Context) error {
	if err := mountForNode(); err != nil {
		return err
	}
	return inOrder(ctx, l.configureNode, l.createPodNetwork, l.startContainerd, l.loadOwnImages,
		l.startRealKubelet, l.startControllers, l.startScheduler)
}

func (l *Lab) configureNode(context.Context) error {
	certificate := l.clusterCA.Issue(For(NodeName, NodeIP))
	errs := []error{
		os.CopyFS(nodeDir, must(fs.Sub(nodeFiles, "realnode"))),
		os.WriteFile(filepath.Join(nodeDir, "kubelet.crt"), CertificatePEM(certificate), 0o600),
		os.WriteFile(filepath.Join(nodeDir, "kubelet.key"), KeyPEM(certificate), 0o600),
	}
	// The network plugins are all in one directory.
	plugin, err := exec.LookPath("host-local")
	return errors.Join(append(errs, err, os.Symlink(filepath.Dir(plugin), filepath.Join(nodeDir, "cni")))...)
}

func (l *Lab) startContainerd(ctx context.Context) error {
	cmd := exec.Command(containerd, "--config", filepath.Join(nodeDir, "containerd.toml"))
	return l.startAs(ctx, containerd, cmd, func(context.Context) error {
		_, err := os.Stat("/run/containerd/containerd.sock")
		return err
	})
}

func (l *Lab) startRealKubelet(ctx context.Context) error {
	cmd := exec.Command("setpriv", "--regid="+kubeletGroup, "--keep-groups", kubelet,
		"--config="+filepath.Join(nodeDir, "kubelet.yaml"),
		"--kubeconfig="+l.Kubeconfig,
		"--hostname-override="+NodeName,
		"--node-ip="+NodeIP)
	return l.startAs(ctx, kubelet, cmd, func(ctx context.Context) error {
		node, err := l.Client.CoreV1().Nodes().Get(ctx, NodeName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(node.Status.Conditions, isReady) {
			return fmt.Errorf("the node has the conditions %v", node.Status.Conditions)
		}
		return nil
	})
}

func isReady(c corev1.NodeCondition) bool {
	return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
}

func (l *Lab) startScheduler(ctx context.Context) error {
	cmd := exec.Command(scheduler, "--kubeconfig="+l.Kubeconfig, "--leader-elect=false", "--secure-port=0")
	// Pods wait for it by themselves.
	return l.startAs(ctx, scheduler, cmd, func(context.Context) error { return nil })
}
