//go:build node

package node

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/internal/lab/labtest"
	"github.com/kubeplumb/plumb/internal/lab/web"
)

// The tests in this file prove the lab itself, by real requests.

func TestControllersServeAnIngress(t *testing.T) {
	t.Parallel()
	for _, controller := range []*web.Controller{traefik, skipper} {
		t.Run(controller.Name, func(t *testing.T) {
			t.Parallel()
			site := install(t, controller.NewSite("lab-ingress-"+controller.Name))
			expectServed(t, controller, site)
			eventually(t, func(ctx context.Context) error {
				err := cluster.Get(ctx, site.Ingress)
				return errors.Join(err, labtest.Contains(site.Ingress.Status.String(), controller.Address))
			})
			plumb(t, "check", "-n", site.Name).ExpectExit(t, 0)

			must(t, web.SetFlags(t.Context(), onlyPod(t, site), "-closed"))
			must(t, controller.Await(t.Context(), site.URL("/"), http.StatusBadGateway))
		})
	}
}

func TestTraefikServesARoute(t *testing.T) {
	t.Parallel()
	site := install(t, traefik.NewSite("lab-route").UseGateway())
	expectServed(t, traefik, site)
	eventually(t, func(ctx context.Context) error {
		err := cluster.Get(ctx, site.Gateway)
		return errors.Join(err, labtest.Contains(fmt.Sprint(site.Gateway.Status.Addresses), traefik.Address))
	})
	plumb(t, "check", "-n", site.Name).ExpectExit(t, 0)
}

// expectServed wants the site's own answer through the load balancer, and its app to have seen both of the controller's replicas.
func expectServed(t *testing.T, controller *web.Controller, site *web.Site) {
	t.Helper()
	ctx := t.Context()
	for _, url := range []string{"http://" + site.Host() + "/cart", site.URL("/cart")} {
		must(t, controller.Await(ctx, url, http.StatusOK))
		answer, err := controller.Visitor().Get(ctx, url)
		if err != nil || answer.Body != site.Name {
			t.Errorf("%s: got %s, %v", url, answer, err)
		}
	}
	must(t, controller.Answers(ctx, "http://unknown.example.com/", http.StatusNotFound))

	requests, err := site.Requests(ctx)
	must(t, err)
	replicas, err := controller.Replicas(ctx)
	must(t, err)
	if len(replicas) != 2 {
		t.Errorf("the controller has the replicas %v", replicas)
	}
	for _, replica := range replicas {
		fromReplica := func(r web.Request) bool { return r.From == replica.IP && r.Host == site.Host() && r.Path == "/cart" }
		if !slices.ContainsFunc(requests, fromReplica) {
			t.Errorf("the app got no request from %s: %v", replica.IP, requests)
		}
	}
}

func TestAppFollowsItsFlags(t *testing.T) {
	t.Parallel()
	ctx, site := t.Context(), install(t, traefik.NewSite("lab-flags", "-status=418"))
	must(t, traefik.Await(ctx, site.URL("/"), http.StatusTeapot))
	pod := onlyPod(t, site)
	for flag, status := range map[string]int{
		"-status=503":      http.StatusServiceUnavailable,
		"-redirect=/login": http.StatusFound,
		"-login":           http.StatusUnauthorized,
		"-only=/api":       http.StatusNotFound,
		"-bind=pod-ip":     http.StatusOK,
		"-bind=localhost":  http.StatusBadGateway,
		"-port=9090":       http.StatusBadGateway,
		"-closed":          http.StatusBadGateway,
		"-tls":             http.StatusBadRequest,
	} {
		must(t, web.SetFlags(ctx, pod, flag))
		if err := traefik.Await(ctx, site.URL("/"), status); err != nil {
			t.Errorf("with %s: %v", flag, err)
		}
	}
	must(t, web.SetFlags(ctx, pod, "-hang"))
	expectNoAnswer(t, site)
}

func TestAppServesGRPC(t *testing.T) {
	t.Parallel()
	site := traefik.NewSite("lab-grpc", "-grpc").UseGateway()
	site.Service.Spec.Ports[0].AppProtocol = new("kubernetes.io/h2c")
	install(t, site)
	must(t, traefik.Await(t.Context(), site.URL("/"), http.StatusMethodNotAllowed))
	must(t, checkHealth(t.Context(), traefik.Visitor(), site.Host()))
}

func TestBlockFromPodsSparesTheAPIServer(t *testing.T) {
	t.Parallel()
	ctx, site := t.Context(), install(t, traefik.NewSite("lab-blocked"))
	must(t, traefik.Await(ctx, site.URL("/"), http.StatusOK))
	pod := onlyPod(t, site)

	must(t, cluster.BlockFromPods(ctx, pod.Status.PodIP))
	expectNoAnswer(t, site)
	_, err := cluster.Client.CoreV1().Pods(site.Name).ProxyGet("http", pod.Name, fmt.Sprint(web.AppPort), "/", nil).DoRaw(ctx)
	must(t, err)

	must(t, cluster.UnblockFromPods(ctx, pod.Status.PodIP))
	must(t, traefik.Await(ctx, site.URL("/"), http.StatusOK))
}

func TestControllersRunSideBySide(t *testing.T) {
	t.Parallel()
	ctx, other := t.Context(), web.NewTraefik(cluster, "lab-other")
	other.Deployment.Spec.Replicas = new(int32(1))
	labtest.RemoveAfter(t, other)
	must(t, other.Install(ctx))
	for _, site := range []*web.Site{other.NewSite("lab-other-ingress"), other.NewSite("lab-other-route").UseGateway()} {
		install(t, site)
		must(t, other.Await(ctx, "http://"+site.Host(), http.StatusOK))
		must(t, traefik.Answers(ctx, "http://"+site.Host(), http.StatusNotFound))
	}
	must(t, other.Scale(ctx, 0))
	if answer, err := other.Visitor().Get(ctx, "http://lab-other-ingress.example.com"); err == nil {
		t.Errorf("a controller without replicas answered %s", answer)
	}
}

func onlyPod(t *testing.T, site *web.Site) *corev1.Pod {
	t.Helper()
	pods, err := site.Pods(t.Context())
	must(t, err)
	return &pods[0]
}

func expectNoAnswer(t *testing.T, site *web.Site) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	if answer, err := traefik.Visitor().Get(ctx, site.URL("/")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("want no answer, got %s, %v", answer, err)
	}
}
