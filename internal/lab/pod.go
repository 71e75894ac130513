package lab

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// mountAccount runs in a mount namespace of its own, so no other process sees the files.
const mountAccount = `mount -t tmpfs tmpfs /var/run && mkdir -p /var/run/secrets/kubernetes.io &&
ln -s "$0" /var/run/secrets/kubernetes.io/serviceaccount && exec "$@"`

// InPod returns a command that runs as a container would under a ServiceAccount:
// on the pod network, with that account's token where client-go looks for it, and no kubeconfig.
func (l *Lab) InPod(ctx context.Context, namespace, account, program string, args ...string) (*exec.Cmd, error) {
	token, err := l.Client.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, account, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(l.dir, "pod-")
	if err != nil {
		return nil, err
	}
	for name, content := range map[string][]byte{"token": []byte(token.Status.Token), "ca.crt": l.clusterCA.PEM(), "namespace": []byte(namespace)} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return nil, err
		}
	}
	// Each of these becomes the next, so signals and resource usage are the program's own.
	cmd := exec.CommandContext(ctx, "unshare", append([]string{"--mount", "sh", "-c", mountAccount, dir, program}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "KUBERNETES_SERVICE_HOST=" + apiServerIP, "KUBERNETES_SERVICE_PORT=" + apiServerPort}
	return cmd, nil
}
