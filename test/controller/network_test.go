package controller

import (
	"context"
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

// blockService drops packets to the app's cluster IP until the test ends.
func blockService(t *testing.T, app *lab.App) {
	service := &corev1.Service{ObjectMeta: app.Meta(app.Name)}
	must(t, cluster.Get(t.Context(), service))
	must(t, cluster.Block(t.Context(), service.Spec.ClusterIP))
	t.Cleanup(func() { must(t, cluster.Unblock(context.Background(), service.Spec.ClusterIP)) })
}

func confirmCallsFail(t *testing.T, app *lab.App) {
	t.Helper()
	// A restart leaves the API server no connection to reuse.
	must(t, app.Replicas[0].Start(t.Context()))
	eventually(t, func(ctx context.Context) error {
		if err := app.Call(ctx); err == nil || !strings.Contains(err.Error(), "failed calling webhook") {
			return errors.Join(errors.New("the call to the webhook does not fail"), err)
		}
		return nil
	})
}

func TestFaultsOnTheWayToAWebhook(t *testing.T) {
	firewalled, unrouted := newApp(t, "way-firewalled", lab.Validating), newApp(t, "way-unrouted", lab.Validating)
	for _, app := range []*lab.App{firewalled, unrouted} {
		app.Webhooks[0].TimeoutSeconds = new(int32(2))
		install(t, app)
		eventually(t, app.Call)
	}
	startPod(t, release)
	awaitProbes(t, firewalled.Replicas[0], 2)
	awaitWebhooks(t, v1alpha1.ValidatingWebhookError, noFault)

	must(t, cluster.BlockNew(t.Context(), firewalled.Replicas[0].IP))
	blockService(t, unrouted)
	awaitWebhooks(t, v1alpha1.ValidatingWebhookError, "True WebhookServiceConnectionError",
		"[way-firewalled] UnreachableFromAPIServer", "but its cluster IP does not")
	confirmCallsFail(t, firewalled)
	confirmCallsFail(t, unrouted)
}

func TestAControllerThatIsShutOutRaisesNoAlarm(t *testing.T) {
	app := newApp(t, "way-shut-out", lab.Validating)
	install(t, app)
	eventually(t, app.Call)
	// The firewall spares this API server's tunnel, and not the controller.
	second := cluster.NewSecond()
	second.Tunnel = &lab.ConnectTunnel{}
	labtest.RemoveAfter(t, second)
	must(t, second.Start(t.Context()))
	must(t, cluster.Block(t.Context(), app.Replicas[0].IP))
	blockService(t, app)
	eventually(t, func(ctx context.Context) error { return second.Call(ctx, app) })

	cmd, err := cluster.InPod(context.Background(), home, release, binary, "--controllers=health", "--probe-interval=1s")
	must(t, err)
	cmd.Env = append(cmd.Env, "KUBERNETES_SERVICE_HOST="+second.IP())
	p := labtest.StartController(t, cmd)
	// A fault would be told after three rounds.
	awaitProbes(t, app.Replicas[0], 5)
	if strings.Contains(p.Stderr(), app.Name) {
		t.Errorf("a false alarm:\n%s", p.Stderr())
	}
}
