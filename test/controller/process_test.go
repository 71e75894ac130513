package controller

import (
	"context"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

type process = labtest.Controller

// shortLease is for tests that wait for a lease to lapse. On a busy machine it may also lapse by itself.
const shortLease = "--leader-election-lease-duration=4s"

// startPod does the kubelet's part for one replica of a Deployment.
func startPod(t *testing.T, name string, flags ...string) *process {
	t.Helper()
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: name}}
	must(t, cluster.Get(t.Context(), deployment))
	pod := deployment.Spec.Template.Spec
	cmd, err := cluster.InPod(context.Background(), home, pod.ServiceAccountName, binary, append(pod.Containers[0].Args, flags...)...)
	must(t, err)
	p := labtest.StartController(t, cmd)
	awaitReady(t, p)
	return p
}

func awaitReady(t *testing.T, p *process) {
	t.Helper()
	eventually(t, func(ctx context.Context) error { _, err := labtest.Fetch(ctx, p.Health+"/readyz"); return err })
}

// startRelease installs the chart with other values until the test ends, and starts one replica.
func startRelease(t *testing.T, name, values string) *process {
	t.Helper()
	_, err := helm(t.Context(), "install", name, chart, "--set", values)
	must(t, err)
	t.Cleanup(func() {
		_, err := helm(context.Background(), "uninstall", name, "--no-hooks")
		must(t, err)
	})
	return startPod(t, name+"-plumb-controller", "--leader-elect=false")
}
