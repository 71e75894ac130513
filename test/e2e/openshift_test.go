package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/text"
)

// No router runs: a CRD stands for OpenShift's API, and the test writes each status.
func TestOpenShiftRoutes(t *testing.T) {
	app := cluster.NewApp("openshift", lab.Ingress)
	installWorking(t, app)
	crd := lab.SchemalessCRD("route.openshift.io", "v1", "Route")
	must(t, cluster.InstallCRDs(t.Context(), crd))
	t.Cleanup(func() { must(t, cluster.Delete(context.Background(), crd)) })

	service, certificate := app.Service.Name, app.CA.Issue(lab.For("other.example.com"))
	route := func(name, spec, admitted string) string {
		const format = ", status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: %q}]}]}"
		status := text.If(admitted != "", fmt.Sprintf(format, admitted))
		return flowManifest("route.openshift.io/v1", "Route", app.Name+"/"+name, "spec: {host: "+name+".example.com, "+spec+"}"+status)
	}
	apply := func(routes ...string) string {
		t.Helper()
		file := writeManifests(t, routes...)
		inShell(t, t.TempDir(), "kubectl apply --validate=false -f "+file).ExpectExit(t, 0)
		return file
	}
	to := "to: {kind: Service, name: " + service + "}"
	tls := fmt.Sprintf(", tls: {termination: edge, certificate: %q, key: %q}", lab.CertificatePEM(certificate), lab.KeyPEM(certificate))
	file := apply(
		route("works", to, "True"),
		route("mistyped", "to: {kind: Service, name: "+service+"x}", "True"),
		route("wrong-port", to+", port: {targetPort: 1}", "True"),
		route("wrong-certificate", to+tls, "True"),
		route("rejected", to, "False"),
		route("new", to, ""))

	t.Run("check", func(t *testing.T) {
		result := plumb(t, "check", "-n", app.Name, "-o", "json").ExpectExit(t, 1)
		for name, want := range map[string]string{
			"works": "Healthy", "mistyped": "Broken ServiceNotFound", "wrong-port": "Broken ServicePortNotFound",
			"wrong-certificate": "Broken CertificateNameMismatch", "rejected": "Broken RouteRejected", "new": "Unverified NoStatus",
		} {
			expectRoute(t, result.Report(t), name, want)
		}
		if strings.Contains(result.Stdout, "PRIVATE KEY") {
			t.Error("the report has the key")
		}
	})
	t.Run("files", func(t *testing.T) {
		report := plumb(t, "check", "-f", file, "-f", manifestOf(t, app.Service, deploymentOf(app, 1)), "-o", "json").ExpectExit(t, 1).Report(t)
		for name, want := range map[string]string{
			"new": "Healthy", "rejected": "Healthy", "mistyped": "Broken ServiceNotFound", "wrong-certificate": "Broken CertificateNameMismatch",
		} {
			expectRoute(t, report, name, want)
		}
	})
	t.Run("why prints a patch that repairs the Route", func(t *testing.T) {
		report := plumb(t, "why", "route/mistyped", "-n", app.Name, "-o", "json").ExpectExit(t, 1).Report(t)
		_, command, _ := strings.Cut(worst(report.Results).Fix, "\n")
		inShell(t, t.TempDir(), command).ExpectExit(t, 0)
		plumb(t, "check", "route/mistyped", "-n", app.Name).ExpectExit(t, 0)
	})
	t.Run("impact", func(t *testing.T) {
		plumb(t, "impact", "service/"+service, "-n", app.Name).ExpectExit(t, 1).ExpectPrinted(t, "works.example.com")
	})
	t.Run("wait", func(t *testing.T) {
		wait := startWait(t, "wait", "route/new", "-n", app.Name, "--timeout=90s")
		wait.HoldsOn(t, "No router has written a status")
		apply(route("new", to, "True"))
		wait.Finish().ExpectExit(t, 0)
	})
}
