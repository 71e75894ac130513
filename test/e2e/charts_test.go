package e2e

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

// writeTree writes files under a new folder, and returns that.
func writeTree(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700))
	}
	return dir
}

const (
	chartService = `apiVersion: v1
kind: Service
metadata: {name: {{ .Values.service }}}
spec:
  selector: {app: {{ .Values.app }}}
  ports: [{port: {{ .Values.port }}, targetPort: 8080}]
`
	chartIngress = `apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: site}
spec:
  defaultBackend: {service: {name: web, port: {number: 80}}}
`
	chartPod = "{apiVersion: v1, kind: Pod, metadata: {name: web, labels: {app: web}}, spec: {containers: [{name: web}]}}"
)

func TestChartsAreRenderedOffline(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	chart := func(name string) string { return "{apiVersion: v2, version: 1.0.0, name: " + name + "}" }
	dir := writeTree(t, map[string]string{
		"shop/Chart.yaml": chart("shop"), "shop/values.yaml": "{service: web, app: web, port: 80}",
		"shop/values.schema.json":     `{"$ref": "` + server.URL + `/schema.json"}`,
		"shop/templates/service.yaml": chartService, "shop/templates/ingress.yaml": chartIngress, "shop/templates/pod.yaml": chartPod,
		"needs-value/Chart.yaml": chart("a"), "needs-value/templates/a.yaml": `{{ required "set the host" .Values.host }}`,
		"needs-chart/Chart.yaml": chart("a, dependencies: [{name: redis, version: 1.0.0, repository: '" + server.URL + "'}]"),
		"library/Chart.yaml":     chart("a, type: library"),
		"malformed/Chart.yaml":   chart("a"), "malformed/templates/a.yaml": "{{ if }}",
		"prod.yaml": "port: 81",
	})
	check := func(exit int, args ...string) map[string]finding.Result {
		cmd := exec.CommandContext(t.Context(), plumbBinary, slices.Concat([]string{"check", "-f", ".", "-o", "json"}, args)...)
		cmd.Dir = dir
		results := map[string]finding.Result{}
		for _, result := range labtest.Run(t, cmd).ExpectExit(t, exit).Report(t).Results {
			results[result.Release] = result
		}
		return results
	}
	got := check(2)
	for release, says := range map[string]string{"needs-value": "set the host", "needs-chart": "redis", "malformed": "parse error"} {
		if got[release].Verdict != finding.Unverified || !strings.Contains(got[release].Message, says) {
			t.Errorf("%s: %+v", release, got[release])
		}
	}
	if len(got) != 4 || got["shop"].Verdict != finding.Healthy {
		t.Errorf("with default values: %+v", got)
	}
	fault := check(1, "--exclude=malformed", "--values=prod.yaml")["shop"]
	ports := finding.Location{File: "shop/templates/service.yaml", Line: 6, Column: 3}
	if fault.File != "shop/templates/ingress.yaml" || fault.Line != 5 || fault.ServiceLocation == nil || *fault.ServiceLocation != ports {
		t.Errorf("with other values: %+v", fault)
	}
	plumbInLab(t, "check", "-f", dir, "--values="+server.URL+"/values.yaml").ExpectExit(t, 2)
	if requests.Load() > 0 {
		t.Errorf("%d requests were sent", requests.Load())
	}
}

func TestAChartOverAClusterDeletesWhatHelmWould(t *testing.T) {
	site := cluster.NewApp("upgraded", lab.Ingress)
	installWorking(t, site)
	name, namespace := site.Service.Name, site.Service.Namespace
	dir := writeTree(t, map[string]string{
		"Chart.yaml":             "{apiVersion: v2, version: 1.0.0, name: shop}",
		"values.yaml":            "{service: renamed, app: " + site.Service.Spec.Selector["app"] + ", port: 80}",
		"templates/service.yaml": chartService,
		"templates/others.yaml": "{apiVersion: v1, kind: Service, metadata: {name: stays}, spec: {ports: [{port: 1}]}}\n" +
			"{{ if .Values.old }}\n---\n{apiVersion: v1, kind: Service, metadata: {name: kept, annotations: {helm.sh/resource-policy: keep}}, " +
			"spec: {ports: [{port: 1}]}}\n{{ end }}",
	})
	shell := func(script string) run { return inShell(t, dir, strings.ReplaceAll(script, "-n NS", "-n "+namespace)) }
	t.Cleanup(func() {
		for _, command := range [][]string{{"helm", "uninstall", "shop"}, {"kubectl", "delete", "service", "kept"}} {
			labtest.Run(t, cluster.Laptop(context.Background(), command[0], append(command[1:], "-n", namespace)...)).ExpectExit(t, 0)
		}
	})
	// The release adopts the app's Service. The Ingress stays outside it.
	shell("helm install shop . -n NS --take-ownership --server-side=false --set old=true,service="+name).ExpectExit(t, 0)

	const check = "plumb check -n NS --with-cluster -o json -f "
	for script, want := range map[string]finding.Verdict{
		check + ". --values values.yaml":        finding.Broken,
		"helm template shop . | " + check + "-": finding.Broken,
		check + ".":                             finding.Unverified,
		"helm template shop . --set service=" + name + " | " + check + "-": finding.Healthy,
		"helm template shop . | grep -v '^# Source' | " + check + "-":      finding.Healthy,
	} {
		exit, reason := 0, finding.ServiceNotFound
		switch want {
		case finding.Broken:
			exit = 1
		case finding.Healthy:
			reason = ""
		}
		report := shell(script).ExpectExit(t, exit).Report(t)
		got := expectResult(t, report, site, want, reason, finding.Objects)
		notes := strings.Join(report.Summary.Notes, " ")
		listed := strings.Contains(notes, "Helm would delete Service "+namespace+"/"+name)
		if (got.Change == finding.Introduced) != (want == finding.Broken) || listed != (want != finding.Healthy) || strings.Contains(notes, "kept") {
			t.Errorf("%s: %+v, with notes %q", script, got, notes)
		}
	}

	shell("helm upgrade shop . -n NS --server-side=false --reset-values && kubectl get service kept -n NS").ExpectExit(t, 0)
	expectResult(t, shell("plumb check -n NS --probe=none -o json").ExpectExit(t, 1).Report(t), site, finding.Broken, finding.ServiceNotFound, finding.Objects)
}

func TestADumpIsJudgedAsTheClusterWas(t *testing.T) {
	site, crashing := cluster.NewApp("dumped", lab.Ingress), cluster.NewApp("dumped-crashing", lab.Ingress)
	lab.MarkReady(crashing.Replicas[0].Pod, false)
	installApps(t, site, crashing)
	confirmWorking(t, site)
	const more = "kubectl get ingresses,ingressclasses,endpointslices -A -o yaml"
	for _, script := range []string{
		"kubectl get pods,services,endpointslices,ingresses,ingressclasses -A -o yaml | plumb check -f - -o json",
		"kubectl cluster-info dump -A --output-directory=dump >/dev/null && " + more + " >dump/more.yaml && plumb check -f dump -o json",
		more + " >more.yaml && kubectl cluster-info dump -A | plumb check -f - -f more.yaml -o json",
		more + " >more.yaml && kubectl cluster-info dump -A -o yaml | plumb check -f - -f more.yaml -o json",
	} {
		report := inShell(t, t.TempDir(), script).ExpectExit(t, 1).Report(t)
		expectResult(t, report, site, finding.Healthy, "", finding.Objects)
		expectResult(t, report, crashing, finding.Broken, finding.PodsNotReady, finding.Objects)
	}
}
