// Package neg runs the NEG controller against a real control plane and the fake
// for the Compute API. The chart is installed with Helm, and the controller runs with
// the Deployment's arguments and ServiceAccount. Each test has a cloud of its own.
package neg

import (
	"context"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/fakecompute"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

const home = "plumb"

var (
	cluster    *lab.Lab
	deployment *appsv1.Deployment
	// identity names the NEGs that the tests expect.
	identity = plan.Cluster{ID: "0123456789abcdef"}
)

var must = labtest.Must

func TestMain(m *testing.M) {
	lab.Suite{Commands: []string{"plumb", "plumb-controller"}, Helm: true, SetUp: setUp}.Run(m)
}

func setUp(ctx context.Context, started *lab.Lab) (err error) {
	cluster = started
	err = cluster.InstallChart(ctx, "../../deploy/chart", home, "--create-namespace", "--skip-crds",
		"--set", "controllers={neg},neg.credentialsSecret=google,neg.adoptIngressGCE=true,neg.gcPeriod=500ms,neg.project="+fakecompute.Project+",neg.network="+fakecompute.Network)
	if err != nil {
		return err
	}
	if deployment, err = cluster.Client.AppsV1().Deployments(home).Get(ctx, "plumb-controller", metav1.GetOptions{}); err != nil {
		return err
	}
	system, err := cluster.Client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return err
	}
	identity.UID = string(system.UID)
	return cluster.Create(ctx, storedID())
}
