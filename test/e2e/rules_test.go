package e2e

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

// installUnder installs an app whose Ingress has the class and host of another, which is older.
func installUnder(t *testing.T, older *lab.App, name, path string) *lab.App {
	t.Helper()
	app := cluster.NewApp(name, lab.Ingress)
	app.IngressClass, app.Ingress.Spec.IngressClassName = nil, older.Ingress.Spec.IngressClassName
	app.Ingress.Spec.Rules[0].Host, app.Ingress.Spec.Rules[0].HTTP.Paths[0].Path = older.Domain(), path
	installApps(t, app)
	return app
}

func underNginx(t *testing.T, name string) *lab.App {
	t.Helper()
	app := cluster.NewApp(name, lab.Ingress)
	app.IngressClass.Spec.Controller = "k8s.io/ingress-nginx"
	installApps(t, app)
	// Creation times are in whole seconds.
	time.Sleep(time.Second)
	return app
}

func TestAConflictAcrossNamespaces(t *testing.T) {
	winner := underNginx(t, "claim-old")
	loser := installUnder(t, winner, "claim-new", "/")
	check := func(app *lab.App) run {
		return plumb(t, "check", "ingress", "-n", app.Name, "--probe=none", "-o", "json")
	}

	check(winner).ExpectExit(t, 0)
	result := expectResult(t, check(loser).ExpectExit(t, 1).Report(t), loser, finding.Broken, finding.RouteConflict, finding.Objects)
	if !strings.Contains(result.Message, "Ingress claim-old/") {
		t.Errorf("the winner is not named: %s", result.Message)
	}

	user := userWith(t, loser.Name, shippedRules(t, "probe-none", "watch"))
	report := checkAs(t, user, "ingress", "-n", loser.Name, "--probe=none").ExpectExit(t, 0).Report(t)
	expectNote(t, report, "Not allowed to list ingresses.networking.k8s.io in all namespaces")
	wait := []string{"wait", argumentFor(loser), "-n", loser.Name, "--probe=none", "--timeout=60s"}
	plumb(t, append(wait, "--kubeconfig", user.Kubeconfig)...).ExpectExit(t, 0)

	w := startWait(t, wait...)
	w.HoldsOn(t, "RouteConflict")
	must(t, cluster.Delete(t.Context(), winner.Ingress))
	w.Finish().ExpectExit(t, 0)
}

func TestWhyTracesAURL(t *testing.T) {
	shop := underNginx(t, "url-shop")
	shop.Ingress.Spec.Rules[0].HTTP.Paths[0].Path = "/shop"
	must(t, cluster.Patch(t.Context(), shop.Ingress, map[string]networkingv1.IngressSpec{"spec": shop.Ingress.Spec}))
	installUnder(t, shop, "url-copy", "/shop")
	cart := installUnder(t, shop, "url-cart", "/shop/cart")
	must(t, cluster.Delete(t.Context(), &corev1.Service{ObjectMeta: cart.Meta(cart.Name)}))
	why := func(path string) run { return plumb(t, "why", "http://"+shop.Domain()+path, "--probe=none") }

	why("/shop/carts").ExpectExit(t, 0).ExpectPrinted(t, "of Ingress url-shop/").ExpectNotPrinted(t, "url-copy", "url-cart")
	why("/shop/cart/1").ExpectExit(t, 1).ExpectPrinted(t, "of Ingress url-cart/", "ServiceNotFound").ExpectNotPrinted(t, "Ingress url-shop/")
	why("/blog").ExpectUnable(t, "its host has only")
	plumb(t, "why", "https://nobody.example.com/").ExpectUnable(t, "no Ingress or route is for the host nobody.example.com")
}

func TestAPodThatLacksAVolume(t *testing.T) {
	app := cluster.NewApp("no-volume", lab.Ingress)
	app.Replicas = nil
	installApps(t, app)
	pod := &corev1.Pod{ObjectMeta: app.Meta("stuck"), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}}}
	pod.Labels = app.Service.Spec.Selector
	must(t, cluster.Create(t.Context(), pod))
	creating := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}}
	must(t, setStatus(t.Context(), pod, corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "app", State: creating}}}))
	must(t, cluster.Get(t.Context(), pod))
	event := warningAbout(app, "Pod", pod.Name, "FailedMount", `MountVolume.SetUp failed for volume "v" : configmap "settings" not found`, 0)
	event.InvolvedObject.UID = pod.UID
	must(t, cluster.Create(t.Context(), event))

	user := userWith(t, "", shippedRules(t, "probe-none"))
	checkAs(t, user, "ingress", "-n", app.Name, "--probe=none").ExpectExit(t, 1).ExpectPrinted(t, `configmap \"settings\" not found`)
}
