// Package controller tests plumb-controller in the lab. The chart is installed with
// Helm, and the controller runs with the Deployment's arguments and ServiceAccount.
package controller

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

const (
	chart = "../../deploy/chart"
	home  = "plumb-system"
	// release is the name of the Deployment and ServiceAccount of the release that most tests use.
	release = "plumb-controller"
)

var (
	cluster *lab.Lab
	admin   client.WithWatch
	binary  = lab.Command("plumb-controller")
)

var (
	must       = labtest.Must
	eventually = labtest.Eventually
	contains   = labtest.Contains
)

func TestMain(m *testing.M) {
	lab.Suite{Commands: []string{"plumb-controller"}, Helm: true, NoLeftovers: true, SetUp: setUp}.Run(m)
}

func setUp(ctx context.Context, started *lab.Lab) (err error) {
	cluster = started
	log.SetLogger(logr.Discard())
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiregistrationv1.AddToScheme, v1alpha1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return err
	}
	config := cluster.Config()
	config.QPS = -1
	if admin, err = client.NewWithWatch(config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	restricted := map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}
	if err := cluster.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: home, Labels: restricted}}); err != nil {
		return err
	}
	return cluster.InstallChart(ctx, chart, home, "--set", "controllers={health,apiservices}", "--set", "probeInterval=1s")
}

func helm(ctx context.Context, args ...string) (string, error) {
	return onLaptop(ctx, "helm", append(args, "--namespace", home)...)
}

func onLaptop(ctx context.Context, program string, args ...string) (string, error) {
	output, err := cluster.Laptop(ctx, program, args...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, output)
	}
	return string(output), err
}

// isolate keeps a test apart from the others. It starts without an earlier
// controller's status, and fails if it leaves objects behind. Call it first.
func isolate(t *testing.T) {
	t.Helper()
	labtest.FailOnLeftovers(t, cluster)
	health := &v1alpha1.ReferenceHealth{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.ReferenceHealthName}}
	must(t, client.IgnoreNotFound(admin.Delete(t.Context(), health)))
}

// newApp returns a plan, and removes whatever of it was created when the test ends.
func newApp(t *testing.T, name string, kind lab.Kind) *lab.App {
	app := cluster.NewApp(name, kind)
	labtest.RemoveAfter(t, app)
	return app
}

func install(t *testing.T, apps ...*lab.App) {
	t.Helper()
	for _, app := range apps {
		must(t, app.Install(t.Context()))
	}
}
