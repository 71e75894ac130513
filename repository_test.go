package plumb_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/finding"
)

const (
	webIngress = `apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: site}
spec:
  defaultBackend: {service: {name: web, port: {name: http}}}
`
	webService = `apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: main}]
`
	webDeployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, ports: [{name: main, containerPort: 8080}]}]}
`
	webApp = webIngress + "---\n" + webService + "---\n" + webDeployment
)

// tree maps paths to contents. A content that starts with "-> " makes a symbolic link.
type tree map[string]string

func (files tree) with(more tree) tree {
	all := maps.Clone(files)
	maps.Copy(all, more)
	return all
}

// enter writes the files to a new repository, and makes that the working directory.
func (files tree) enter(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, content := range files.with(tree{".git/HEAD": ""}) {
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, isLink := strings.CutPrefix(content, "-> "); isLink && err == nil {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

var webBase = tree{
	"base/kustomization.yaml": "resources: [ingress.yaml, service.yaml, deployment.yaml]",
	"base/ingress.yaml":       webIngress, "base/service.yaml": webService, "base/deployment.yaml": webDeployment,
}

func edit(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

func custom(apiVersion, kind, metadata, spec string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {%s}, spec: {%s}}\n", apiVersion, kind, metadata, spec)
}

// describe is "RELEASES VERDICT REASON FILE:LINE SERVICEFILE:LINE: MESSAGE".
func describe(r finding.Result) string {
	words := []string{strings.Join(slices.Concat([]string{r.Release}, r.AlsoIn), "+"), string(r.Verdict), string(r.Reason)}
	if r.File != "" {
		words = append(words, fmt.Sprint(r.File, ":", r.Line))
	}
	if r.ServiceLocation != nil {
		words = append(words, fmt.Sprint(r.ServiceLocation.File, ":", r.ServiceLocation.Line))
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ") + ": " + r.Message
}

type repositoryCase struct {
	files tree
	input plumb.Files
	// want has the start of each result's description. A "…" in it stands for any text.
	want      []string
	note, err string
}

func runCases(t *testing.T, cases map[string]repositoryCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			c.files.enter(t)
			if len(c.input.Paths)+len(c.input.Kustomizations) == 0 {
				c.input.Paths = []string{"."}
			}
			report, err := plumb.CheckFiles(t.Context(), nil, c.input, plumb.Options{})
			if (err != nil) != (c.err != "") || !strings.Contains(fmt.Sprint(err), c.err) {
				t.Fatalf("got error %v, want %q", err, c.err)
			}
			if report == nil {
				report = &finding.Report{}
			}
			var got []string
			for _, result := range report.Results {
				got = append(got, describe(result))
			}
			matches := func(got, want string) bool {
				start, rest, _ := strings.Cut(want, "…")
				return strings.HasPrefix(got, start) && strings.Contains(got, rest)
			}
			if !slices.EqualFunc(got, c.want, matches) || !strings.Contains(strings.Join(report.Summary.Notes, " "), c.note) {
				t.Errorf("got:\n%s\n%q\nwant:\n%s\n%q", strings.Join(got, "\n"), report.Summary.Notes, strings.Join(c.want, "\n"), c.note)
			}
		})
	}
}

func TestKustomizations(t *testing.T) {
	const overlay = "resources: [../base]\n"
	aliases := "a0: &a0 x\n"
	for i := range 12 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	renamePort := `[{"op": "replace", "path": "/spec/ports/0/name", "value": "other"}]`
	runCases(t, map[string]repositoryCase{
		"an inline patch breaks one overlay": {
			files: webBase.with(tree{
				"staging/kustomization.yaml": overlay + "namePrefix: staging-",
				"prod/kustomization.yaml":    overlay + "patches:\n- target: {kind: Service}\n  patch: '" + renamePort + "'",
			}),
			want: []string{"prod Broken ServicePortNotFound base/ingress.yaml:5 prod/kustomization.yaml:3", "staging Healthy base/ingress.yaml:5"},
		},
		"a merge patch is the place to edit": {
			files: webBase.with(tree{
				"prod/kustomization.yaml": overlay + "nameSuffix: -v2\npatchesStrategicMerge: [site.yaml]",
				"prod/site.yaml":          "# A comment\n" + edit(webIngress, "name: web", "name: gone"),
			}),
			want: []string{"prod Broken ServiceNotFound prod/site.yaml:6"},
		},
		"a fault in a shared base shows once": {
			files: webBase.with(tree{
				"base/service.yaml":    edit(webService, "main", "mian"),
				"a/kustomization.yaml": overlay + "namespace: a", "b/kustomization.yaml": overlay + "namespace: b\nnamePrefix: b-",
			}),
			want: []string{"a+b Broken TargetPortNotFound base/ingress.yaml:5 base/service.yaml:6"},
		},
		"staging does not hide what production lacks": {
			files: webBase.with(tree{
				"base/kustomization.yaml":    "resources: [ingress.yaml, deployment.yaml]",
				"staging/kustomization.yaml": "resources: [../base, ../base/service.yaml]", "prod/kustomization.yaml": overlay,
			}),
			want: []string{"prod Broken ServiceNotFound", "staging Healthy"},
		},
		"a Service that the kustomization does not list": {
			files: webBase.with(tree{"base/kustomization.yaml": "resources: [ingress.yaml, deployment.yaml]"}),
			want:  []string{"base Broken ServiceNotFound"},
		},
		"a Component is no release": {
			files: webBase.with(tree{
				"extra/kustomization.yaml": "kind: Component\nresources: [ingress.yaml]", "extra/ingress.yaml": edit(webIngress, "name: web", "name: gone"),
			}),
			want: []string{"base Healthy"},
		},
		"a base outside the folder": {
			files: webBase.with(tree{"prod/kustomization.yaml": overlay}), input: plumb.Files{Paths: []string{"prod"}},
			want: []string{"prod Healthy base/ingress.yaml:5"},
		},
		"a base that is named": {
			files: webBase.with(tree{"prod/kustomization.yaml": overlay}), input: plumb.Files{Kustomizations: []string{"base"}},
			want: []string{"base Healthy"},
		},
		"a built-in transformer": {
			files: webBase.with(tree{
				"prod/kustomization.yaml": overlay + "transformers: [more]", "prod/more/kustomization.yaml": "resources: [t.yaml]", "prod/p.json": renamePort,
				"prod/more/t.yaml": "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: p.json, target: {kind: Service}}",
			}),
			want: []string{"prod Broken ServicePortNotFound"},
		},
		"inputs that are not there": {
			files: tree{
				".gitignore": "*.env", "a/secret.env": "A=b", "a/kustomization.yaml": "secretGenerator: [{name: a, envs: [secret.env]}]",
				"b/kustomization.yaml": "resources: [made.yaml]", "c/kustomization.yaml": "helmCharts: [{name: web}]",
				"d/kustomization.yaml": "generators: [g.yaml]", "d/g.yaml": custom("viaduct.ai/v1", "ksops", "name: a", ""),
				"e/ingress.yaml": webIngress,
			},
			want: []string{
				"a Unverified: …a/secret.env, which git ignores", "b Unverified: …b/made.yaml, which does not exist", "c Unverified: …Helm plugin",
				"d Unverified: …plugin ksops", "e Unverified ServiceNotFound…Chart web in c may create it",
			},
		},
		"a malformed base": {
			files: webBase.with(tree{"base/service.yaml": webService + "a: [", "other/app.yaml": webApp}),
			want:  []string{"base Unverified: It is malformed", "other Healthy"}, err: "base/service.yaml: line",
		},
		"a patch that does not parse": {
			files: webBase.with(tree{"a/kustomization.yaml": overlay + "patches: [{patch: '[password', target: {kind: Secret}}]"}),
			err:   "PatchTransformer: unable to parse SM or JSON patch",
		},
		"aliases that multiply": {files: tree{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": webService + aliases}, err: "its aliases make"},
		"a cycle":               {files: tree{"a/kustomization.yaml": "resources: [../b]", "b/kustomization.yaml": "resources: [../a]"}, err: "cycle"},
		"a bad schema":          {files: webBase.with(tree{"a/kustomization.yaml": overlay + "openapi: {path: s.json}\nnamespace: a\npatches: [{path: ../base/service.yaml}]", "a/s.json": "{"}), err: "invalid schema"},
		"-k without one":        {files: tree{"a/app.yaml": webApp}, input: plumb.Files{Kustomizations: []string{"a"}}, err: "a has no kustomization.yaml"},
	})
}

func TestAKustomizationFetchesNothing(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	plugin := func(kind, fields string) string {
		return "{apiVersion: builtin, kind: " + kind + ", metadata: {name: a}, target: {kind: Service}, " + fields + "}"
	}
	files := tree{}
	for i, content := range []string{
		"resources: ['URL']", "bases: ['URL']", "components: ['URL']", "crds: ['URL']", "configurations: ['URL']", "openapi: {path: 'URL'}",
		"resources: ['git::URL']", "Resources: ['URL']", "patches: [{path: 'URL'}]", "patchesStrategicMerge: ['URL']",
		"patchesJson6902: [{path: 'URL', target: {name: a}}]", "replacements: [{path: 'URL'}]",
		"configMapGenerator: [{name: a, files: ['key=URL']}]", "secretGenerator: [{name: a, env: 'URL'}]",
		"generators: ['URL']", "transformers: ['URL']", "validators: ['URL']",
		`transformers: ["` + plugin("PatchTransformer", "path: 'URL'") + `"]`,
		`transformers: ["` + plugin("PatchStrategicMergeTransformer", "paths: ['URL']") + `"]`,
		`transformers: ["` + plugin("ReplacementTransformer", "replacements: [{path: 'URL'}]") + `"]`,
		`transformers: ["` + plugin("ValueAddTransformer", "targetFilePath: 'URL'") + `"]`,
		`generators: ["` + plugin("ConfigMapGenerator", "envs: ['URL']") + `"]`,
	} {
		files[fmt.Sprint(i, "/kustomization.yaml")] = "resources: [base]"
		files[fmt.Sprint(i, "/base/kustomization.yaml")] = edit(content, "URL", edit(server.URL, "//", "//user:token@")+"/org/repo")
	}
	files.enter(t)
	report, err := plumb.CheckFiles(t.Context(), nil, plumb.Files{Paths: []string{"."}}, plumb.Options{})
	if err != nil || len(report.Results) != len(files)/2 || requests.Load() > 0 {
		t.Fatalf("%d requests, %v, %+v", requests.Load(), err, report)
	}
	for _, r := range report.Results {
		if r.Verdict != finding.Unverified || !strings.Contains(r.Message, "fetches nothing") || strings.Contains(r.Message, "token") {
			t.Error(describe(r))
		}
	}
}

func TestLooseFiles(t *testing.T) {
	broken := edit(webApp, "targetPort: main", "targetPort: mian")
	runCases(t, map[string]repositoryCase{
		"folders that do not collide are one release": {
			files: tree{"a/ingress.yaml": webIngress, "b/service.yaml": webService, "b/c/deployment.yaml": webDeployment},
			want:  []string{". Healthy a/ingress.yaml:5"},
		},
		"environments with subfolders": {
			files: tree{
				"prod/in/a.yaml": webIngress, "prod/app/a.yaml": edit(webService, "name: http", "name: other"), "prod/app/b.yaml": webDeployment,
				"staging/in/a.yaml": webIngress, "staging/app/a.yaml": webService, "staging/app/b.yaml": webDeployment,
			},
			want: []string{"prod Broken ServicePortNotFound prod/in/a.yaml:5 prod/app/a.yaml:6", "staging Healthy"},
		},
		"a Service in another folder": {
			files: tree{"a/app.yaml": webApp, "b/ingress.yaml": webIngress},
			want:  []string{"a Healthy", "b Unverified ServiceNotFound…It is in a,"},
		},
		"unrelated files": {
			files: tree{"app.yaml": webApp, "tsconfig.json": "{// no\n", "mkdocs.yml": "a: !!python/name:b\nc: [", "README.md": "", ".github/a.yaml": broken},
			want:  []string{". Healthy"}, note: "Passed over 3 files",
		},
		"a template": {
			files: tree{"ingress.yaml": webIngress, "service.yaml": edit(webService, "{name: web}", "\n  name: {{ name }}")},
			want:  []string{". Unverified ServiceNotFound…The template service.yaml", "service.yaml Unverified: It is a template"},
		},
		"a template in another folder": {
			files: tree{"ingress.yaml": webIngress, "old/service.yaml": edit(webService, "{name: web}", "\n  name: {{ name }}")},
			want:  []string{". Broken ServiceNotFound", "old/service.yaml Unverified: It is a template"},
		},
		"a malformed file": {
			files: tree{"a/app.yaml": broken, "b/service.yaml": edit(webService, "port: 80", "port: eighty")},
			want:  []string{"a Broken TargetPortNotFound", "b Unverified: It is malformed"}, err: "b/service.yaml: line 6",
		},
		"ignored and excluded": {
			files: tree{"a/app.yaml": webApp, "a/dist/app.yaml": broken, ".gitignore": "dist/", "a/x/testdata/app.yaml": broken, "a/old/app.yaml": broken},
			input: plumb.Files{Paths: []string{"a"}, Exclude: []string{"**/testdata", "old/**"}}, want: []string{"a Healthy"},
		},
		"a bad glob": {files: tree{"app.yaml": webApp}, input: plumb.Files{Exclude: []string{"["}}, err: "not a valid glob"},
		"links": {
			files: tree{"shared/app.yaml": broken, "a/link": "-> ../shared", "a/same": "-> ../shared", "a/up": "-> ..", "a/none.yaml": "-> none"},
			input: plumb.Files{Paths: []string{"a"}}, want: []string{"a/link Broken TargetPortNotFound a/link/app.yaml:5"},
		},
		"the near miss is named": {
			files: tree{"app.yaml": edit(webApp, "selector: {app: web}", "selector: {app: web, tier: front}")},
			want:  []string{". Unverified SelectorMatchesNoPods…deployment/web, which differs only in the label tier"},
		},
		"values without a chart": {files: tree{"app.yaml": webApp}, input: plumb.Files{Values: []string{"app.yaml"}}, err: "no Helm chart"},
	})
}

func TestWhatFilesCannotShow(t *testing.T) {
	app := func(want string, edits ...string) repositoryCase {
		return repositoryCase{files: tree{"app.yaml": edit(webApp, edits...)}, want: []string{". " + want}}
	}
	beside := func(want, service, object string) repositoryCase {
		ingress := edit(webIngress, "name: web", "name: "+service, "{name: site}", "{name: site, namespace: shop}")
		return repositoryCase{files: tree{"app/ingress.yaml": ingress, "app/other.yaml": object}, want: []string{"app " + want}}
	}
	withTLS := func(secret string) tree {
		return tree{"app.yaml": edit(webApp, "  defaultBackend", "  tls: [{hosts: [a.example.com], secretName: tls}]\n  defaultBackend"), "secret.yaml": secret}
	}
	const mayCreate, forgotten = "Unverified ServiceNotFound…may create it", "Broken ServiceNotFound"
	runCases(t, map[string]repositoryCase{
		"replicas":          app("Unverified…variable ${N:=2}", "replicas: 2", "replicas: ${N:=2}"),
		"a Service's port":  app("Unverified…variable $PORT", "port: 80,", "port: $PORT,"),
		"a backend's port":  app("Unverified…variable ${P}", "port: {name: http}", "port: {number: '${P}'}"),
		"a backend's name":  app("Unverified ServiceNotFound…variable ${S}", "service: {name: web", "service: {name: '${S}'"),
		"a Service's name":  app("Unverified ServiceNotFound…variable ${S}", "Service\nmetadata: {name: web", "Service\nmetadata: {name: 'w${S}'"),
		"a pod's port name": app("Unverified TargetPortNotFound…variable ${P}", "name: main", "name: '${P}'"),
		"a pod's label":     app("Unverified SelectorMatchesNoPods…variable ${A}", "labels: {app: web}", "labels: {app: '${A}'}"),
		"elsewhere":         app("Healthy", "{name: web, ports", "{name: web, image: '${IMAGE}', resources: {limits: {cpu: '${CPU}'}}, ports"),
		"beside a fault":    app("Broken TargetPortNotFound", "replicas: 2", "replicas: ${N}", "targetPort: main", "targetPort: mian"),
		"SOPS": {
			files: withTLS("{apiVersion: v1, kind: Secret, metadata: {name: tls}, data: {tls.crt: 'ENC[AES256_GCM,data:YQ==]', tls.key: 'ENC[a]'}}"),
			want:  []string{". Healthy", ". Unverified…Secret default/tls is encrypted"},
		},
		"sealed": {files: withTLS(custom("bitnami.com/v1alpha1", "SealedSecret", "name: tls", "")), want: []string{". Healthy", ". Unverified…is encrypted"}},

		"a matching name":   beside(mayCreate, "logs-kb-http", custom("kibana.k8s.elastic.co/v1", "Kibana", "name: logs, namespace: shop", "")),
		"another name":      beside(forgotten, "web", custom("kibana.k8s.elastic.co/v1", "Kibana", "name: logs, namespace: shop", "")),
		"another namespace": beside(forgotten, "logs-kb-http", custom("kibana.k8s.elastic.co/v1", "Kibana", "name: logs, namespace: other", "")),
		"a known operator":  beside(mayCreate, "prometheus-operated", custom("monitoring.coreos.com/v1", "Prometheus", "name: main", "")),
		"Flux itself":       beside(mayCreate, "webhook-receiver", custom("fluxcd.controlplane.io/v1", "FluxInstance", "name: flux", "")),
		"a ServiceMonitor":  beside(forgotten, "web", custom("monitoring.coreos.com/v1", "ServiceMonitor", "name: web", "")),
		"a HelmRelease": beside(mayCreate, "argocd-server", custom("helm.toolkit.fluxcd.io/v2", "HelmRelease", "name: cd, namespace: flux",
			"targetNamespace: shop, chart: {spec: {chart: argo-cd}}")),
		"an Application": beside(mayCreate, "web", custom("argoproj.io/v1alpha1", "Application", "name: a, namespace: argocd",
			"destination: {namespace: shop}, source: {chart: web}")),
		"an Application of these files": beside(forgotten, "web", custom("argoproj.io/v1alpha1", "Application", "name: web",
			"destination: {namespace: shop}, source: {path: app}")),
	})
}

func TestDumps(t *testing.T) {
	saved := func(manifest string) string {
		return edit(manifest, "metadata: {name:", "metadata: {uid: a, namespace: shop, name:") + "---\n"
	}
	const pod = `{"metadata": {"name": "web-0", "namespace": "shop", "uid": "a", "labels": {"app": "web"}},
"spec": {"containers": [{"name": "web", "ports": [{"name": "main", "containerPort": 8080}]}]},
"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "READY"}],
"containerStatuses": [{"name": "web", "state": {"waiting": {"reason": "CrashLoopBackOff"}}}]}}`
	pods := func(ready string) string {
		return `{"kind": "PodList", "apiVersion": "v1", "items": [` + edit(pod, "READY", ready) + "]}\n" +
			"==== START logs for container web of pod shop/web-0 ====\n{ level: [\n---\nend==== END logs for container web of pod shop/web-0 ====\n"
	}
	ingress := saved(webIngress + "status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}\n")
	service := saved(webService)
	const slice = `{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, ports: [{name: http, port: 8080}],
metadata: {name: a, namespace: shop, uid: a, labels: {kubernetes.io/service-name: web}}, endpoints: [{addresses: [192.0.2.2]}]}`
	dump := tree{"shop/pods.json": pods("True"), "ingress.yaml": ingress, "shop/services.yaml": service, "shop/slices.yaml": slice}
	runCases(t, map[string]repositoryCase{
		"whole": {files: dump, want: []string{". Healthy ingress.yaml:5"}, note: "dump"},
		"a crash": {
			files: dump.with(tree{"shop/pods.json": pods("False"), "shop/slices.yaml": edit(slice, "2]}", "2], conditions: {ready: false}}")}),
			want:  []string{". Broken PodsNotReady…CrashLoopBackOff"},
		},
		"a crash, and no slices": {files: dump.with(tree{"shop/pods.json": pods("False"), "shop/slices.yaml": ""}), want: []string{". Broken PodsNotReady"}},
		"no slices":              {files: dump.with(tree{"shop/slices.yaml": ""}), want: []string{". Unverified…no EndpointSlices"}},
		"no Services":            {files: dump.with(tree{"shop/services.yaml": ""}), want: []string{". Unverified…no services in namespace shop"}},
		"another namespace":      {files: dump.with(tree{"ingress.yaml": edit(ingress, "shop", "other")}), want: []string{". Unverified…namespace other"}},
		"a missing Service":      {files: dump.with(tree{"ingress.yaml": edit(ingress, "name: web", "name: gone")}), want: []string{". Broken ServiceNotFound"}},
		"no dump without pods":   {files: tree{"app.yaml": saved(webIngress) + service + saved(webDeployment)}, want: []string{". Healthy"}},
	})
}

func TestHelmOutputAndChartsWithoutHelm(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	chart := tree{"charts/a/Chart.yaml": "name: shop", "charts/a/templates/ingress.yaml": "{{- if .Values.a }}\n" + webIngress + "{{- end }}\n"}
	output := "---\n# Source: shop/templates/ingress.yaml\n" + webIngress
	stdin := func() plumb.Files { return plumb.Files{Paths: []string{"-"}, Stdin: strings.NewReader(output)} }
	runCases(t, map[string]repositoryCase{
		"the rest go on":            {files: chart.with(tree{"b/app.yaml": webApp}), want: []string{"b Healthy", "charts/a Unverified: …helm is not on the PATH"}},
		"the template's line":       {files: chart, input: stdin(), want: []string{"stdin Broken ServiceNotFound charts/a/templates/ingress.yaml:6"}},
		"the template's name":       {files: tree{}, input: stdin(), want: []string{"stdin Broken ServiceNotFound shop/templates/ingress.yaml:1"}},
		"output that is checked in": {files: tree{"all.yaml": output}, want: []string{". Broken ServiceNotFound all.yaml:7"}},
	})
}
