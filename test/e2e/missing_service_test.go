package e2e

import (
	"strings"
	"testing"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

// helmRelease makes a referrer one that plumb would offer to remove, if its backend were gone.
var helmRelease = map[string]string{"meta.helm.sh/release-name": "shop"}

// ingressTo plans a working site whose Ingress names another Service.
func ingressTo(name, service string) *lab.App {
	app := cluster.NewApp(name, lab.Ingress)
	app.Ingress.Spec.Rules[0].HTTP.Paths[0].Backend.Service.Name = service
	return app
}

// referenceTo plans a working backend, under a Deployment of an unrelated name, whose referrer names another Service.
func referenceTo(name string, kind lab.Kind, service string) *lab.App {
	app := cluster.NewApp(name, kind)
	deployment := deploymentOf(app, 1)
	deployment.Name = "enforcer"
	app.Ref.Service, app.Extra = service, append(app.Extra, deployment)
	return app
}

func TestThePrintedPatchRepairsAWrongServiceName(t *testing.T) {
	apps := []*lab.App{
		ingressTo("mistyped-site", "mistyped-stie"),
		ingressTo("renamed-site", "storefront"),
		referenceTo("mistyped-hook", lab.Mutating, "mistyped-hok"),
		referenceTo("renamed-hook", lab.Validating, "policy-webhook"),
		referenceTo("renamed-converter", lab.Conversion, "translator"),
	}
	for _, app := range apps {
		app.Annotations = helmRelease
	}
	installApps(t, apps...)
	for _, app := range apps {
		confirmFailing(t, app, "not found")
	}
	report := plumb(t, "check", "-A", "-o", "json").ExpectExit(t, 1).Report(t)

	for _, app := range apps {
		t.Run(app.Name, func(t *testing.T) {
			got := worstFor(t, report, app)
			_, command, _ := strings.Cut(got.Fix, "\n")
			if got.Reason != finding.ServiceNotFound || !strings.Contains(command, " patch ") {
				t.Fatalf("want ServiceNotFound with a patch, got %s", describe(got))
			}
			run{Stdout: got.Fix}.ExpectNotPrinted(t, "delete", "leftover")
			inShell(t, t.TempDir(), command).ExpectExit(t, 0)
			if app.Kind == lab.Ingress {
				// The lab calls the backends of the Ingress that it holds.
				must(t, cluster.Get(t.Context(), app.Ingress))
			}
			confirmWorking(t, app)
			// The reference no longer has the name that the patch tests for.
			inShell(t, t.TempDir(), command).ExpectExit(t, 1)
		})
	}
}

func TestNoDeleteIsPrintedForWhatMayStillBeInUse(t *testing.T) {
	redirect := withoutBackend(cluster.NewApp("redirect", lab.Ingress))
	redirect.Annotations = map[string]string{
		"meta.helm.sh/release-name":                      "shop",
		"nginx.ingress.kubernetes.io/permanent-redirect": "https://shop.example.com",
	}
	serviceDeleted := withoutBackend(referenceTo("service-deleted", lab.Validating, "policy-webhook"))
	uninstalled := withoutBackend(cluster.NewApp("uninstalled", lab.Ingress))
	serviceDeleted.Annotations, uninstalled.Annotations = helmRelease, helmRelease
	installApps(t, redirect, serviceDeleted, uninstalled)
	report := plumb(t, "check", "-A", "-o", "json").ExpectExit(t, 1).Report(t)

	for _, app := range []*lab.App{redirect, serviceDeleted} {
		run{Stdout: worstFor(t, report, app).Fix}.ExpectNotPrinted(t, " delete ", "leftover")
	}
	// The same Ingress without the redirect shows that a delete was possible.
	run{Stdout: worstFor(t, report, uninstalled).Fix}.ExpectPrinted(t, " delete ", "leftover")
}
