//go:build node

package node

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
	"github.com/kubeplumb/plumb/internal/lab/web"
)

// noAnswer stands for the status of a request that hangs.
const noAnswer = 0

// shop is one app with three ways in: an Ingress under each shared controller, and an HTTPRoute under Traefik.
type shop struct {
	*web.Site
	underSkipper *networkingv1.Ingress
}

// entrance is one of a shop's ways in.
type entrance struct {
	controller       *web.Controller
	kind, name, host string
}

func newShop(name string, flags ...string) *shop {
	s := &shop{Site: traefik.NewSite(name, flags...)}
	underTraefik, skipperHost, routeHost := s.Ingress, "skipper."+s.Host(), "route."+s.Host()
	s.Secret = web.TLSSecret(name, name, web.CA.Issue(lab.For(s.Host(), skipperHost, routeHost)))

	s.underSkipper = s.NewIngress("skipper", skipperHost, "/")
	s.underSkipper.Spec.IngressClassName = &skipper.Name
	s.underSkipper.Spec.TLS = []networkingv1.IngressTLS{{Hosts: []string{skipperHost}, SecretName: name}}

	s.UseGateway().Ingress = underTraefik
	s.Route.Spec.Hostnames[0] = gatewayv1.Hostname(routeHost)
	for _, listener := range s.Gateway.Spec.Listeners {
		*listener.Hostname = gatewayv1.Hostname(routeHost)
	}
	return s
}

// entrances leaves out those that the plan lacks.
func (s *shop) entrances() (all []entrance) {
	if s.Ingress != nil {
		all = append(all, entrance{traefik, "Ingress", s.Name, s.Host()})
	}
	if s.underSkipper != nil {
		all = append(all, entrance{skipper, "Ingress", "skipper", "skipper." + s.Host()})
	}
	if s.Route != nil {
		all = append(all, entrance{traefik, "HTTPRoute", s.Name, "route." + s.Host()})
	}
	return all
}

func (s *shop) install(t *testing.T) *shop {
	t.Helper()
	install(t, s.Site)
	if s.underSkipper != nil {
		must(t, cluster.Create(t.Context(), s.underSkipper))
		must(t, skipper.Publish(t.Context(), s.underSkipper))
	}
	awaitAddresses(t, s.Site)
	return s
}

// awaitAddresses returns when the controller has written the status of the site's Ingress and route.
func awaitAddresses(t *testing.T, site *web.Site) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		if site.Ingress != nil && (cluster.Get(ctx, site.Ingress) != nil || len(site.Ingress.Status.LoadBalancer.Ingress) == 0) {
			return errors.New("the Ingress has no address")
		}
		if site.Gateway != nil && (cluster.Get(ctx, site.Gateway) != nil || len(site.Gateway.Status.Addresses) == 0) {
			return errors.New("the Gateway has no address")
		}
		if site.Route != nil && (cluster.Get(ctx, site.Route) != nil || len(site.Route.Status.Parents) == 0) {
			return errors.New("the route has no status")
		}
		return nil
	})
}

// confirm returns when each replica of the controller has given each status for the URL.
func confirm(t *testing.T, controller *web.Controller, url string, statuses ...int) {
	t.Helper()
	for _, status := range statuses {
		visitors, err := controller.Replicas(t.Context())
		must(t, err)
		for _, visitor := range visitors {
			eventually(t, func(ctx context.Context) error { return gets(ctx, visitor, url, status) })
		}
	}
}

func gets(ctx context.Context, visitor web.Visitor, url string, status int) error {
	if status == noAnswer {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Second)
		defer cancel()
	}
	answer, err := visitor.Get(ctx, url)
	if (status == noAnswer && errors.Is(err, context.DeadlineExceeded)) || (err == nil && answer.Status == status) {
		return nil
	}
	return errors.Join(fmt.Errorf("%s at %s: want status %d, got %s", url, visitor.IP, status, answer), err)
}

// outcome is what plumb should say of a referrer. Evidence is judged only where it is set.
type outcome struct {
	verdict  finding.Verdict
	reason   finding.Reason
	evidence finding.Evidence
	says     string
}

var (
	served   = outcome{verdict: finding.Healthy, evidence: finding.EndToEnd}
	answered = outcome{verdict: finding.Healthy, evidence: finding.Probe}
)

func broken(reason finding.Reason, says string) outcome {
	return outcome{verdict: finding.Broken, reason: reason, says: says}
}

// expect judges the worst result of a referrer, or the one about its backend if all are Healthy.
func (o outcome) expect(t *testing.T, report *finding.Report, kind, name string) {
	t.Helper()
	var got *finding.Result
	for i, r := range report.Results {
		if r.Kind == kind && r.Name == name && (got == nil || !got.Verdict.AtLeast(r.Verdict) || (got.Verdict == r.Verdict && r.Target != nil)) {
			got = &report.Results[i]
		}
	}
	if got == nil {
		t.Errorf("%s %s has no result", kind, name)
		return
	}
	t.Logf("%s %s: %s %s (%s) %s", kind, name, got.Verdict, got.Reason, got.Evidence, got.Message)
	sameEvidence := o.evidence == "" || got.Evidence == o.evidence
	if got.Verdict != o.verdict || got.Reason != o.reason || !sameEvidence || !strings.Contains(got.Message, o.says) {
		t.Errorf("%s %s: want %+v. The notes are %q", kind, name, o, report.Summary.Notes)
	}
}

func check(t *testing.T, namespace string, args ...string) *finding.Report {
	t.Helper()
	return plumb(t, append([]string{"check", "-n", namespace, "-o", "json"}, args...)...).Report(t)
}

type pathCase struct {
	name  string
	flags []string
	// plan changes the shop before it is installed, and then changes it afterwards.
	plan func(*shop)
	then func(*testing.T, *shop)
	// visitors has the statuses that they get for /. underSkipper replaces it there.
	visitors, underSkipper []int
	want                   outcome
}

var pathFaults = []pathCase{
	{
		name: "target-port", plan: func(s *shop) { s.Service.Spec.Ports[0].TargetPort = intstr.FromInt32(9090) },
		visitors: []int{502}, want: broken(finding.ConnectionRefused, "8080"), then: expectNoTickBesideThePod,
	},
	{
		name: "localhost", flags: []string{"-bind=localhost"},
		visitors: []int{502}, want: broken(finding.UnreachableFromController, "localhost"),
	},
	{name: "plain-to-tls", flags: []string{"-tls"}, visitors: []int{400}, want: broken(finding.UnexpectedTLS, "")},
	{name: "tls-to-plain", plan: askForTLS, visitors: []int{500}, want: broken(finding.NotTLS, "")},
	{name: "unavailable", flags: []string{"-status=503"}, visitors: []int{503}, want: broken(finding.BadResponse, "503")},
	{name: "hangs", flags: []string{"-hang"}, visitors: []int{noAnswer}, want: broken(finding.ResponseTimeout, "")},
	{
		name: "one-dead", plan: func(s *shop) { s.Deployment.Spec.Replicas = new(int32(3)) },
		then: func(t *testing.T, s *shop) { must(t, web.SetFlags(t.Context(), onlyPod(t, s.Site), "-closed")) },
		// Skipper tries another replica.
		visitors: []int{200, 502}, underSkipper: []int{200},
		want: outcome{verdict: finding.Degraded, reason: finding.ConnectionRefused, says: "1 of 3"},
	},
	{name: "firewall", then: block, visitors: []int{noAnswer}, want: broken(finding.UnreachableFromController, "")},
	{name: "policy", plan: denyAll, then: block, visitors: []int{noAnswer}, want: broken(finding.BlockedByNetworkPolicy, "deny-all")},
	{
		name: "no-middleware", plan: func(s *shop) { useMiddleware(s, nil) },
		visitors: []int{404}, want: broken(finding.ReferenceNotFound, "guard"),
	},
	{
		name: "bad-middleware", plan: func(s *shop) { useMiddleware(s, map[string]any{"ipAllowList": map[string]any{}}) },
		visitors: []int{404}, want: broken(finding.RouteNotServed, ""),
	},
	{name: "route-no-middleware", plan: filterByMissingMiddleware, visitors: []int{404}, want: broken(finding.ReferenceNotFound, "guard")},
	{name: "route-no-mirror", plan: mirrorToMissingService, visitors: []int{500}, want: broken(finding.RouteRejected, "500")},
}

var workingPaths = []pathCase{
	{name: "plain", visitors: []int{200}, want: served},
	{name: "login", flags: []string{"-login"}, visitors: []int{401}, want: served},
	{name: "redirect", flags: []string{"-redirect=/login"}, visitors: []int{302}, want: served},
	{name: "only-api", flags: []string{"-only=/api"}, visitors: []int{404}, want: outcome{verdict: finding.Healthy}},
	{name: "pod-ip", flags: []string{"-bind=pod-ip"}, visitors: []int{200}, want: served},
	{name: "idle-policy", plan: denyAll, visitors: []int{200}, want: served},
	{
		name: "controller-login", visitors: []int{403}, want: answered,
		plan: func(s *shop) {
			useMiddleware(s, map[string]any{"ipAllowList": map[string]any{"sourceRange": []any{"192.0.2.0/24"}}})
		},
	},
	{
		name: "to-https", visitors: []int{200}, want: served,
		plan: func(s *shop) { useMiddleware(s, map[string]any{"redirectScheme": map[string]any{"scheme": "https"}}) },
		then: func(t *testing.T, s *shop) { confirm(t, traefik, "http://"+s.Host(), http.StatusFound) },
	},
	{
		name: "route-to-https", plan: redirectPlainListener, visitors: []int{200}, want: served,
		then: func(t *testing.T, s *shop) { confirm(t, traefik, "http://route."+s.Host(), http.StatusFound) },
	},
}

func TestRequestPath(t *testing.T) {
	t.Parallel()
	for _, c := range slices.Concat(pathFaults, workingPaths) {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newShop("path-"+c.name, c.flags...)
			if c.plan != nil {
				c.plan(s)
			}
			s.install(t)
			if c.then != nil {
				c.then(t, s)
			}
			for _, e := range s.entrances() {
				statuses := c.visitors
				if e.controller == skipper && c.underSkipper != nil {
					statuses = c.underSkipper
				}
				confirm(t, e.controller, "https://"+e.host, statuses...)
			}
			report := check(t, s.Name)
			for _, e := range s.entrances() {
				c.want.expect(t, report, e.kind, e.name)
			}
			if len(report.Summary.Notes) > 0 {
				t.Errorf("nothing was out of plumb's reach, yet it notes %q", report.Summary.Notes)
			}
		})
	}
}

func askForTLS(s *shop) {
	s.Service.Spec.Ports[0].Name = "https"
	s.underSkipper.Annotations = map[string]string{"zalando.org/skipper-backend-protocol": "https"}
}

func denyAll(s *shop) {
	s.Extra = append(s.Extra, &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: s.Name, Name: "deny-all"}})
}

func block(t *testing.T, s *shop) {
	ip := onlyPod(t, s.Site).Status.PodIP
	must(t, cluster.BlockFromPods(t.Context(), ip))
	t.Cleanup(func() { must(t, cluster.UnblockFromPods(context.WithoutCancel(t.Context()), ip)) })
}

// useMiddleware leaves only the Ingress under Traefik, and has it name a Middleware. Without a spec, that does not exist.
func useMiddleware(s *shop, spec map[string]any) {
	s.underSkipper, s.Gateway, s.Route = nil, nil, nil
	s.Ingress.Annotations = map[string]string{"traefik.ingress.kubernetes.io/router.middlewares": s.Name + "-guard@kubernetescrd"}
	if spec != nil {
		s.Extra = append(s.Extra, traefikObject("Middleware", s.Name, "guard", spec))
	}
}

// useFilter leaves only the route, and gives its rule a filter.
func useFilter(s *shop, filter gatewayv1.HTTPRouteFilter) {
	s.Ingress, s.underSkipper = nil, nil
	s.Route.Spec.Rules[0].Filters = []gatewayv1.HTTPRouteFilter{filter}
}

func filterByMissingMiddleware(s *shop) {
	missing := &gatewayv1.LocalObjectReference{Group: "traefik.io", Kind: "Middleware", Name: "guard"}
	useFilter(s, gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterExtensionRef, ExtensionRef: missing})
}

func mirrorToMissingService(s *shop) {
	var mirror gatewayv1.HTTPRequestMirrorFilter
	mirror.BackendRef.Name, mirror.BackendRef.Port = "missing", new(gatewayv1.PortNumber(80))
	useFilter(s, gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterRequestMirror, RequestMirror: &mirror})
}

func redirectPlainListener(s *shop) {
	s.Ingress, s.underSkipper = nil, nil
	redirect := s.Route.DeepCopy()
	redirect.Name = "redirect"
	redirect.Spec.Rules = []gatewayv1.HTTPRouteRule{{Filters: []gatewayv1.HTTPRouteFilter{{
		Type: gatewayv1.HTTPRouteFilterRequestRedirect, RequestRedirect: &gatewayv1.HTTPRequestRedirectFilter{Scheme: new("https")},
	}}}}
	redirect.Spec.ParentRefs[0].SectionName = &s.Gateway.Spec.Listeners[0].Name
	s.Route.Spec.ParentRefs[0].SectionName = &s.Gateway.Spec.Listeners[1].Name
	s.Extra = append(s.Extra, redirect)
}

func traefikObject(kind, namespace, name string, spec map[string]any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "traefik.io/v1alpha1", "kind": kind, "metadata": map[string]any{"namespace": namespace, "name": name}, "spec": spec,
	}}
}

func expectNoTickBesideThePod(t *testing.T, s *shop) {
	confirm(t, traefik, s.URL("/cart"), http.StatusBadGateway)
	pod := onlyPod(t, s.Site).Name
	for _, subject := range []string{s.URL("/cart"), "ingress/" + s.Name} {
		why := plumb(t, "why", "-n", s.Name, subject).ExpectExit(t, 1).ExpectPrinted(t, pod, "connection refused", "502")
		for line := range strings.Lines(why.Stdout) {
			if strings.Contains(line, pod) && strings.Contains(line, "✓") {
				t.Errorf("why %s: %s", subject, line)
			}
		}
	}
}

func TestHostTakenByAnother(t *testing.T) {
	t.Parallel()
	owner, late := newShop("taken-owner").install(t), newShop("taken-late")
	late.Ingress.Spec.Rules[0].Host, late.Ingress.Spec.TLS = owner.Host(), nil
	late.underSkipper.Spec.Rules[0].Host, late.underSkipper.Spec.TLS = "skipper."+owner.Host(), nil
	late.Gateway, late.Route = nil, nil
	late.install(t)

	report := plumb(t, "check", "-n", late.Name, "-o", "json").Report(t)
	for i, e := range late.entrances() {
		url := "http://" + owner.entrances()[i].host
		confirm(t, e.controller, url, http.StatusOK)
		conflict := func(r finding.Result) bool {
			return r.Name == e.name && r.Reason == finding.RouteConflict && r.Fails(finding.Degraded) && strings.Contains(r.Message, owner.Name)
		}
		if !slices.ContainsFunc(report.Results, conflict) {
			t.Errorf("%s shares its host, and plumb says %+v", e.name, report.Results)
		}
	}
}

func TestHostTakenByAnotherRoute(t *testing.T) {
	t.Parallel()
	site := traefik.NewSite("taken-route").UseGateway()
	service, late := site.Service.DeepCopy(), site.Route.DeepCopy()
	service.Name, late.Name, late.Spec.Rules[0].BackendRefs[0].Name = "too-late", "too-late", "too-late"
	site.Extra = []lab.Object{service, late}
	awaitAddresses(t, install(t, site))
	confirm(t, traefik, site.URL("/"), http.StatusOK)
	report := check(t, site.Name)
	// Traefik does not go by age, so either may win.
	for name, other := range map[string]string{site.Name: late.Name, late.Name: site.Name} {
		outcome{verdict: finding.Degraded, reason: finding.RouteConflict, says: "/" + other}.expect(t, report, "HTTPRoute", name)
	}
}

// Skipper has no default certificate, so it turns away a host that it does not know as well.
func TestControllerWithoutTheCertificate(t *testing.T) {
	t.Parallel()
	site := skipper.NewSite("no-certificate")
	site.Ingress.Spec.TLS[0].SecretName = ""
	install(t, site)
	confirm(t, skipper, "http://"+site.Host(), http.StatusOK)
	if answer, err := skipper.Visitor().Get(t.Context(), site.URL("/")); err == nil {
		t.Errorf("a visitor got %s", answer)
	}
	broken(finding.TLSHandshakeFailed, "without a certificate").expect(t, check(t, site.Name), "Ingress", site.Name)
}

func TestMissingSecretVolume(t *testing.T) {
	t.Parallel()
	site := traefik.NewSite("no-volume")
	site.Deployment.Spec.Template.Spec.Volumes[0].Secret = &corev1.SecretVolumeSource{SecretName: "database-password"}
	labtest.RemoveAfter(t, site)
	must(t, site.Create(t.Context()))
	awaitAddresses(t, site)
	eventually(t, func(ctx context.Context) error {
		events, err := cluster.Client.CoreV1().Events(site.Name).List(ctx, metav1.ListOptions{FieldSelector: "reason=FailedMount"})
		return errors.Join(err, labtest.Contains(events.String(), "database-password"))
	})
	if answer, _ := traefik.Visitor().Get(t.Context(), site.URL("/")); answer.Status == http.StatusOK {
		t.Errorf("a visitor got %s", answer)
	}
	plumb(t, "check", "-n", site.Name).ExpectExit(t, 1).ExpectPrinted(t, "database-password")
}
