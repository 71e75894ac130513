//go:build interop

package interop

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/finding"
)

// testController installs the chart and the image of make image, where only restricted pods may run. Its pods dial the backends themselves.
func testController(t *testing.T) {
	b := &backend{namespace: "plumb-system"}
	createNamespace(t, b.namespace)
	kubectl(t, "label", "namespace", b.namespace, "pod-security.kubernetes.io/enforce=restricted")
	must(t, cluster.InstallChart(t.Context(), filepath.Join(root, "deploy/chart"), b.namespace, "--set=probeInterval=1s,readSecrets=true"))
	b.settle(t)
	eventually(t, func(ctx context.Context) error {
		health, err := referenceHealth(ctx)
		if err != nil {
			return fmt.Errorf("%w\n%s", err, cluster.DescribePods(ctx, b.namespace))
		}
		total := health.Status.Total
		if total.AtRisk+total.Degraded+total.Broken > 0 {
			t.Fatalf("the controller gives an alarm: %+v", health.Status)
		}
		if total.Healthy < references || total != (v1alpha1.Counts{Healthy: total.Healthy}) {
			return fmt.Errorf("not all is healthy: %+v", health.Status)
		}
		return nil
	})
	logsOf(t, []*backend{b})

	// Helm waits for the chart's clean-up Job.
	onLaptop(t, "", "helm", "uninstall", "plumb", "--namespace", b.namespace, "--timeout=90s")
	b.settle(t)
	if _, err := referenceHealth(t.Context()); !apierrors.IsNotFound(err) {
		t.Errorf("the ReferenceHealth is left after the uninstall: %v", err)
	}
}

func referenceHealth(ctx context.Context) (*v1alpha1.ReferenceHealth, error) {
	const collection = "/apis/kubeplumb.io/v1alpha1/referencehealths"
	body, err := cluster.Client.Discovery().RESTClient().Get().AbsPath(collection, v1alpha1.ReferenceHealthName).DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	health := &v1alpha1.ReferenceHealth{}
	return health, json.Unmarshal(body, health)
}

// testWaitJob runs examples/wait-job.yaml while the operator's port is closed, and then opens that port.
func testWaitJob(t *testing.T, operator *backend) {
	kubectl(t, "label", "mutatingwebhookconfiguration/widgets", "validatingwebhookconfiguration/widgets", "app.kubernetes.io/instance=policy")
	operator.kubectl(t, "set", "env", "deployment/widgets", "ENABLE_WEBHOOKS=false")
	operator.settle(t)
	eventually(t, func(ctx context.Context) error {
		return contains(fmt.Sprint(operator.request(ctx)), "connection refused")
	})

	example, err := os.ReadFile(filepath.Join(root, "examples/wait-job.yaml"))
	must(t, err)
	kubectl(t, "apply", "-f", filepath.Join(root, "deploy/rbac"))
	apply(t, edit(t, string(example), "registry.example.com/plumb", image("plumb")))
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "plumb-wait"}}
	eventually(t, func(ctx context.Context) error {
		return contains(cluster.DescribePods(ctx, job.Namespace), "is Running", string(finding.ConnectionRefused))
	})

	operator.kubectl(t, "set", "env", "deployment/widgets", "ENABLE_WEBHOOKS-")
	eventually(t, func(ctx context.Context) error {
		if err := cluster.Get(ctx, job); err != nil {
			return err
		}
		if job.Status.Succeeded != 1 {
			return fmt.Errorf("the Job has not succeeded:\n%s", cluster.DescribePods(ctx, job.Namespace))
		}
		return nil
	})
	must(t, operator.request(t.Context()))
	operator.settle(t)
}
