package lab_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os/exec"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

var cluster *lab.Lab

func TestMain(m *testing.M) {
	lab.Suite{SetUp: func(_ context.Context, started *lab.Lab) error {
		cluster = started
		return nil
	}}.Run(m)
}

var must = labtest.Must

func newApp(t *testing.T, name string, kind lab.Kind) *lab.App {
	app := cluster.NewApp(name, kind)
	t.Cleanup(func() { must(t, app.Remove(context.Background())) })
	return app
}

func workingWebhook(t *testing.T, name string) *lab.App {
	app := newApp(t, name, lab.Validating)
	app.Replicas[0].NoKeepAlive = true
	must(t, app.Install(t.Context()))
	must(t, lab.Eventually(t.Context(), app.Call))
	return app
}

func awaitFailure(t *testing.T, app *lab.App, text string) {
	t.Helper()
	must(t, lab.Eventually(t.Context(), func(ctx context.Context) error {
		if got := fmt.Sprint(app.Call(ctx)); !strings.Contains(got, text) {
			return fmt.Errorf("want an error with %q, got %s", text, got)
		}
		return nil
	}))
}

func TestStepsWorkInAnyOrder(t *testing.T) {
	for _, kind := range []lab.Kind{lab.Validating, lab.Mutating, lab.APIService, lab.Conversion, lab.Ingress} {
		t.Run(string(kind), func(t *testing.T) {
			app := newApp(t, "any-order-"+strings.ToLower(string(kind)), kind)
			steps := []func(context.Context) error{app.CreateNamespace, app.CreateService, app.CreateReplicas, app.CreateReferrer}
			order := rand.Perm(len(steps))
			t.Log("order", order)
			for _, i := range order {
				must(t, steps[i](t.Context()))
			}
			must(t, lab.Eventually(t.Context(), app.Call))
			if len(app.Replicas[0].Requests()) == 0 {
				t.Error("the replica recorded no request")
			}
		})
	}
}

func TestReplicaBreaksAndMends(t *testing.T) {
	ctx, app := t.Context(), workingWebhook(t, "mends")
	replica := app.Replicas[0]

	replica.Stop()
	awaitFailure(t, app, "connection refused")
	must(t, replica.Start(ctx))
	must(t, lab.Eventually(ctx, app.Call))

	must(t, replica.SetReady(ctx, false))
	awaitFailure(t, app, "connection refused")
	must(t, replica.SetReady(ctx, true))
	must(t, lab.Eventually(ctx, app.Call))

	good := replica.Certificate()
	replica.SetCertificate(lab.NewCA("other").Issue(lab.For(app.Host())))
	awaitFailure(t, app, "unknown authority")
	must(t, lab.Eventually(ctx, func(context.Context) error {
		if len(replica.HandshakeErrors()) == 0 {
			return errors.New("the refused handshake was not recorded")
		}
		return nil
	}))
	replica.SetCertificate(good)

	must(t, replica.Delete(ctx))
	awaitFailure(t, app, "connection refused")
	must(t, replica.Create(ctx))
	must(t, cluster.RestartAPIServer(ctx))
	must(t, lab.Eventually(ctx, app.Call))
}

func TestLaptopReachesOnlyTheAPIServer(t *testing.T) {
	ctx, app := t.Context(), workingWebhook(t, "out-of-reach")
	must(t, cluster.Get(ctx, app.Service))
	must(t, cluster.Laptop(ctx, "kubectl", "get", "--raw", "/readyz").Run())
	for _, ip := range []string{app.Replicas[0].IP, app.Service.Spec.ClusterIP, lab.NodeIP} {
		if output, _ := cluster.Laptop(ctx, "ip", "route", "get", ip).CombinedOutput(); !strings.Contains(string(output), "unreachable") {
			t.Errorf("the laptop has a route to %s: %s", ip, output)
		}
	}
}

func TestPortForwardPassesTheFirewall(t *testing.T) {
	app := newApp(t, "firewalled", lab.Validating)
	app.Replicas[0].Firewalled, app.Webhooks[0].TimeoutSeconds = true, new(int32(1))
	must(t, app.Install(t.Context()))
	awaitFailure(t, app, "?timeout=1s")

	// kubectl runs beside the test here, so that the test can reach its port.
	ctx, cancel := context.WithCancel(t.Context())
	forward := exec.CommandContext(ctx, "kubectl", "--kubeconfig", cluster.Kubeconfig, "--cache-dir", t.TempDir(),
		"port-forward", "--address", "127.0.0.1", "-n", app.Name, app.Replicas[0].Pod.Name, "18443:8443")
	stdout, err := forward.StdoutPipe()
	must(t, err)
	must(t, forward.Start())
	defer func() { cancel(); _ = forward.Wait() }()
	_, err = bufio.NewReader(stdout).ReadString('\n')
	must(t, err)

	dialer := tls.Dialer{Config: &tls.Config{RootCAs: app.CA.Pool(), ServerName: app.Host()}}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort("127.0.0.1", "18443"))
	must(t, err)
	must(t, conn.Close())

	must(t, cluster.Unblock(ctx, app.Replicas[0].IP))
	must(t, lab.Eventually(ctx, app.Call))
}

func TestUserHasOnlyTheGrantedRights(t *testing.T) {
	listPods := rbacv1.PolicyRule{Verbs: []string{"list"}, APIGroups: []string{""}, Resources: []string{"pods"}}
	user, err := cluster.NewUser(t.Context(), "reader", lab.Grant{Namespace: "default", Rules: []rbacv1.PolicyRule{listPods}})
	must(t, err)
	for question, want := range map[string]string{"list pods": "yes", "list pods -A": "no", "list services": "no"} {
		output, _ := cluster.Laptop(t.Context(), "kubectl", strings.Fields("auth can-i "+question+" --kubeconfig "+user.Kubeconfig)...).Output()
		if got := strings.TrimSpace(string(output)); got != want {
			t.Errorf("can-i %s: %q, want %q", question, got, want)
		}
	}
}
