package e2e

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

// inPod runs the example Job's command as a pod would: with its token mounted, and no kubeconfig.
const inPod = `kubectl apply -f "$REPO/deploy/rbac" -f "$REPO/examples/wait-job.yaml"
trap 'kubectl delete --wait=false -f "$REPO/deploy/rbac" -f "$REPO/examples/wait-job.yaml"' EXIT
until kubectl auth can-i watch services --as system:serviceaccount:default:plumb-wait; do sleep 0.1; done
kubectl create token plumb-wait > token
unshare --mount sh -ec 'secrets=/var/run/secrets/kubernetes.io/serviceaccount
	mount -t tmpfs none /var/run; mkdir -p $secrets; cp token ca.crt $secrets; printf default > $secrets/namespace
	unset KUBECONFIG; exec "$@"' - $(kubectl get job plumb-wait -o 'jsonpath={.spec.template.spec.containers[0].command[*]}')`

func TestWaitRecipes(t *testing.T) {
	repo, err := filepath.Abs("../..")
	must(t, err)
	page, err := os.ReadFile(filepath.Join(repo, "docs/wait.md"))
	must(t, err)
	recipes := map[string]string{"A Job inside the cluster": inPod}
	for _, recipe := range regexp.MustCompile("(?s)### ([^\n]+)\n[^#`]*```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		recipes[recipe[1]] = recipe[2]
	}
	if len(recipes) != 4 {
		t.Fatalf("found %d recipes, want 4", len(recipes))
	}
	server, err := url.Parse(cluster.Config().Host)
	must(t, err)

	for name, script := range recipes {
		t.Run(name, func(t *testing.T) {
			// The pod is Ready and its port is closed, which is where other waits return too early.
			app := cluster.NewApp("policy", lab.Validating)
			app.Replicas[0].Stopped = true
			removeAfter(t, app)
			must(t, app.CreateService(t.Context()))
			must(t, app.CreateReplicas(t.Context()))
			must(t, cluster.AwaitProxy(t.Context()))
			hook := app.Referrer().(*registrationv1.ValidatingWebhookConfiguration)
			hook.TypeMeta = metav1.TypeMeta{APIVersion: registrationv1.SchemeGroupVersion.String(), Kind: string(app.Kind)}
			hook.Labels = map[string]string{"app.kubernetes.io/instance": "policy"}
			t.Cleanup(func() { must(t, cluster.Delete(context.Background(), hook)) })
			if !regexp.MustCompile(`webhook.yaml|\./chart`).MatchString(script) {
				must(t, cluster.Create(t.Context(), hook))
			}

			dir := t.TempDir()
			manifest, err := yaml.Marshal(hook)
			must(t, err)
			must(t, os.MkdirAll(filepath.Join(dir, "chart/templates"), 0o755))
			for file, content := range map[string][]byte{
				"webhook.yaml": manifest, "chart/templates/webhook.yaml": manifest,
				"chart/Chart.yaml": []byte("apiVersion: v2\nname: policy\nversion: 1.0.0\n"),
				"ca.crt":           cluster.Config().CAData,
			} {
				must(t, os.WriteFile(filepath.Join(dir, file), content, 0o600))
			}
			w := labtest.Start(t, recipeShell(t, dir, script, "REPO="+repo, "KUBERNETES_SERVICE_HOST="+server.Hostname(), "KUBERNETES_SERVICE_PORT="+server.Port()))
			w.HoldsOn(t, "ConnectionRefused")
			must(t, app.Replicas[0].Start(t.Context()))
			keepsPromise(t, w, app)
		})
	}
}
