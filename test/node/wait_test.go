//go:build node

package node

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
	"github.com/kubeplumb/plumb/internal/lab/web"
)

func TestNextRequestWorksAfterAWait(t *testing.T) {
	t.Parallel()
	for name, plan := range map[string]func(name string) (*web.Controller, *web.Site){
		"traefik": func(name string) (*web.Controller, *web.Site) { return traefik, traefik.NewSite(name) },
		"skipper": func(name string) (*web.Controller, *web.Site) { return skipper, skipper.NewSite(name) },
		"route":   func(name string) (*web.Controller, *web.Site) { return traefik, traefik.NewSite(name).UseGateway() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx := t.Context()
			controller, site := plan("wait-" + name)
			subject := "ingress/" + site.Name
			if site.Route != nil {
				subject = "httproute/" + site.Name
			}
			wait := func(subject string) *labtest.Process {
				return labtest.Start(t, cluster.Laptop(ctx, lab.Command("plumb"), "wait", "-n", site.Name, subject, "--timeout=90s"))
			}
			labtest.RemoveAfter(t, site)
			must(t, site.Create(ctx))
			wait(subject).Finish().ExpectExit(t, 0)
			must(t, controller.Answers(ctx, site.URL("/"), http.StatusOK))

			host := "second." + site.Host()
			second := site.NewIngress("second", host, "/cart")
			must(t, cluster.Create(ctx, second))
			must(t, controller.Publish(ctx, second))
			wait("ingress/second").Finish().ExpectExit(t, 0)
			must(t, controller.Answers(ctx, "http://"+host+"/cart", http.StatusOK))

			second.Spec.Rules = append(second.Spec.Rules, site.NewIngress("", host, "/checkout").Spec.Rules...)
			must(t, cluster.Patch(ctx, second, map[string]networkingv1.IngressSpec{"spec": second.Spec}))
			wait("ingress/second").Finish().ExpectExit(t, 0)
			must(t, controller.Answers(ctx, "http://"+host+"/checkout", http.StatusOK))

			pod := onlyPod(t, site)
			must(t, web.SetFlags(ctx, pod, "-status=503"))
			must(t, controller.Answers(ctx, site.URL("/"), http.StatusServiceUnavailable))
			got := recordRequests(t, site)
			waiting := wait(subject)
			waiting.HoldsOn(t, "503")
			time.Sleep(3 * time.Second)
			must(t, web.SetFlags(ctx, pod))
			waiting.Finish().ExpectExit(t, 0)
			expectOneRepeatASecond(t, got())
			must(t, controller.Answers(ctx, site.URL("/"), http.StatusOK))
		})
	}
}

// recordRequests returns a function that gives the app's requests since its last call, each of which must be polite.
func recordRequests(t *testing.T, site *web.Site) func() []web.Request {
	t.Helper()
	before, err := site.Requests(t.Context())
	must(t, err)
	seen := len(before)
	return func() []web.Request {
		all, err := site.Requests(t.Context())
		must(t, err)
		news := all[seen:]
		seen = len(all)
		for _, r := range news {
			credentials := r.Header.Get("Authorization") + r.Header.Get("Cookie") + r.Header.Get("Impersonate-User")
			if r.Method != http.MethodHead || credentials != "" || !strings.HasPrefix(r.Header.Get("User-Agent"), "plumb") {
				t.Errorf("the app got %+v", r)
			}
		}
		return news
	}
}

// expectOneRepeatASecond counts by route, scheme and path. Requests are delayed on their way, so it allows one more than the seconds.
func expectOneRepeatASecond(t *testing.T, requests []web.Request) {
	t.Helper()
	times := map[string][]time.Time{}
	for _, r := range requests {
		key := r.From + " " + r.Header.Get("X-Forwarded-Proto") + " " + r.Path
		times[key] = append(times[key], r.At)
	}
	if len(times) == 0 {
		t.Fatal("the app got no request")
	}
	whole := requests[len(requests)-1].At.Sub(requests[0].At)
	for key, at := range times {
		if len(at) > int(whole/time.Second)+2 {
			t.Errorf("%s: %d requests in %s", key, len(at), whole)
		}
	}
}

func TestRequestsArePolite(t *testing.T) {
	t.Parallel()
	ctx, site := t.Context(), traefik.NewSite("polite")
	rule := func(host, path string) networkingv1.IngressRule { return site.NewIngress("", host, path).Spec.Rules[0] }
	exact := rule("exact."+site.Host(), "/cron/run")
	exact.HTTP.Paths[0].PathType = new(networkingv1.PathTypeExact)
	site.Ingress.Spec.Rules = []networkingv1.IngressRule{rule(site.Host(), "/shop/delete"), rule(site.Host(), "/shop"), exact}
	site.Ingress.Spec.TLS = nil
	awaitAddresses(t, install(t, site))
	confirm(t, traefik, "http://"+site.Host()+"/shop", http.StatusOK)
	got := recordRequests(t, site)

	for _, step := range []struct {
		flag, annotation, value string
		paths                   []string
	}{
		{flag: "--probe=call", paths: []string{"/shop"}},
		{flag: "--probe=connect"},
		{flag: "--probe=none"},
		{flag: "--probe=call", annotation: finding.ProbePathAnnotation, value: "/shop/health", paths: []string{"/shop/health"}},
		{flag: "--probe=call", annotation: finding.ProbeAnnotation, value: "connect"},
		{flag: "--probe=call", annotation: finding.ProbeAnnotation, value: "none"},
	} {
		if step.annotation != "" {
			patch := map[string]map[string]map[string]string{"metadata": {"annotations": {step.annotation: step.value}}}
			must(t, cluster.Patch(ctx, site.Ingress, patch))
		}
		if report := check(t, site.Name, step.flag); report.Summary.Healthy != report.Summary.Total {
			t.Errorf("%+v: %+v", step, report.Results)
		}
		var paths []string
		seen := map[[2]string]bool{}
		for _, r := range got() {
			paths = append(paths, r.Path)
			if seen[[2]string{r.From, r.Host}] {
				t.Errorf("%+v: a second request from %s for %s", step, r.From, r.Host)
			}
			seen[[2]string{r.From, r.Host}] = true
		}
		slices.Sort(paths)
		if !slices.Equal(slices.Compact(paths), step.paths) {
			t.Errorf("%+v: the app got %q", step, paths)
		}
	}
}

func TestRolloutIsNoAlarm(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), newShop("rollout", "-drain=8s")
	s.Deployment.Spec.Replicas = new(int32(2))
	s.install(t)
	for _, e := range s.entrances() {
		confirm(t, e.controller, "https://"+e.host, http.StatusOK)
	}
	restart := map[string]any{"metadata": map[string]any{"annotations": map[string]string{"restarted": "once"}}}
	must(t, cluster.Patch(ctx, s.Deployment, map[string]any{"spec": map[string]any{"template": restart}}))
	rolling, end := context.WithCancelCause(ctx)
	go func() { end(cluster.AwaitRollouts(ctx, s.Name)) }()
	for rolling.Err() == nil {
		for _, e := range s.entrances() {
			must(t, e.controller.Answers(ctx, "https://"+e.host, http.StatusOK))
		}
		if report := check(t, s.Name); report.Fails(finding.AtRisk) {
			t.Errorf("visitors are served, and plumb says %+v", report.Results)
		}
		time.Sleep(200 * time.Millisecond)
	}
	if err := context.Cause(rolling); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
