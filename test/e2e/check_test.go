package e2e

import (
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

// referringNames lists the objects in a report that name a backend.
func referringNames(report *finding.Report) (names []string) {
	for _, result := range report.Results {
		if result.Target != nil {
			names = append(names, result.Name)
		}
	}
	return names
}

func TestCheckSelects(t *testing.T) {
	apps := oneOfEachKind("pick")
	apps[4].Ingress.Labels = map[string]string{"team": "web"}
	installWorking(t, apps...)
	const (
		api, crd, site       = "v1.pick-api.example.com", "widgets.pick-converter.example.com", "pick-site"
		mutating, validating = "pick-mutating", "pick-validating"
	)
	for arguments, want := range map[string][]string{
		"-A":                      {api, crd, site, mutating, validating},
		"":                        {api, crd, mutating, validating},
		"-n pick-site":            {site},
		"-n pick-mutating":        {mutating},
		"-n pick-mutating -A":     {api, crd, site, mutating, validating},
		"-n kube-public":          nil,
		"-A -l team=web":          {site},
		"-A -l team=other":        nil,
		"-A ing":                  {site},
		"-A Ingresses":            {site},
		"-A ing/pick-site":        {site},
		"-A ing,crds":             {crd, site},
		"-A apiservice ingress":   {api, site},
		"apiservice " + api:       {api},
		"crd/" + crd + " crd":     {crd},
		"-n pick-site crd/" + crd: {crd},

		"-n pick-site ingresses.v1.networking.k8s.io/pick-site":      {site},
		"mutatingwebhookconfigurations.admissionregistration.k8s.io": {mutating},
	} {
		t.Run(arguments, func(t *testing.T) {
			report := plumb(t, strings.Fields("check --probe=none -o json "+arguments)...).ExpectExit(t, 0).Report(t)
			if got := referringNames(report); !slices.Equal(got, want) {
				t.Errorf("checked %q, want %q", got, want)
			}
		})
	}

	t.Run("a healthy cluster is two lines", func(t *testing.T) {
		got := plumb(t, "check", "-A").ExpectExit(t, 0)
		if strings.Count(got.Stdout, "\n") != 2 || !strings.Contains(got.Stdout, "All healthy") || !strings.Contains(got.Stdout, "4 end-to-end") || got.Stderr != "" {
			t.Errorf("stdout: %s\nstderr: %s", got.Stdout, got.Stderr)
		}
	})
}

func TestCheckReports(t *testing.T) {
	gone := withoutBackend(cluster.NewApp("gone", lab.Validating))
	gone.Extra = append(gone.Extra, gone.ReferrerOf(lab.Mutating), gone.ReferrerOf(lab.Ingress))
	// While this one is down, so is discovery.
	goneAPI := withoutBackend(cluster.NewApp("gone-api", lab.APIService))
	expiring := withTLSSecret(cluster.NewApp("expiring", lab.Ingress), lab.Valid(-85*lab.Day, 5*lab.Day))
	partly := cluster.NewApp("partly", lab.Validating)
	partly.AddReplica().Stopped = true
	known := withoutBackend(cluster.NewApp("known", lab.Ingress))
	known.Annotations = map[string]string{finding.IgnoreAnnotation: "NoAddress, ServiceNotFound"}
	mistaken := withoutBackend(cluster.NewApp("mistaken", lab.Ingress))
	mistaken.Annotations = map[string]string{finding.IgnoreAnnotation: "NoAddress,ServiceMissing"}
	installApps(t, gone, goneAPI, expiring, partly, known, mistaken)
	confirmWorking(t, partly)

	t.Run("exit codes", func(t *testing.T) {
		for arguments, want := range map[string]int{
			"-n gone":                       1,
			"-n gone -o json":               1,
			"-n gone -o yaml":               1,
			"-n gone --fail-on Broken":      1,
			"-n partly":                     1,
			"-n partly --fail-on Broken":    0,
			"-n expiring":                   0,
			"-n expiring --fail-on atrisk":  1,
			"-n expiring --fail-on Idle":    1,
			"-n known --fail-on Unverified": 0,
			"-n mistaken":                   1,
		} {
			t.Run(arguments, func(t *testing.T) {
				if got := plumb(t, strings.Fields("check "+arguments)...).ExpectExit(t, want); got.Stdout == "" || got.Stderr != "" {
					t.Errorf("stdout: %s\nstderr: %s", got.Stdout, got.Stderr)
				}
			})
		}
	})

	t.Run("an ignored result stays in the report", func(t *testing.T) {
		report := plumb(t, "check", "ingress", "-A", "-o", "json").Report(t)
		if got := expectResult(t, report, known, finding.Broken, finding.ServiceNotFound, finding.Objects); !got.Ignored || report.Summary.Ignored != 1 {
			t.Errorf("ignored: %t, and %d in the summary", got.Ignored, report.Summary.Ignored)
		}
		expectNote(t, report, `"ServiceMissing", which is not a reason`)
	})

	t.Run("json is stable and equals yaml", func(t *testing.T) {
		first := plumb(t, "check", "-A", "--probe=connect", "-o", "json")
		second, timeLine := plumb(t, "check", "-A", "--probe=connect", "-o", "json"), regexp.MustCompile(`"time": .*`)
		if timeLine.ReplaceAllString(second.Stdout, "") != timeLine.ReplaceAllString(first.Stdout, "") {
			t.Errorf("two runs differ:\n%s\n%s", first.Stdout, second.Stdout)
		}
		var fromYAML finding.Report
		must(t, yaml.UnmarshalStrict([]byte(plumb(t, "check", "-A", "--probe=connect", "-o", "yaml").Stdout), &fromYAML))
		fromYAML.Time = first.Report(t).Time
		if !reflect.DeepEqual(&fromYAML, first.Report(t)) {
			t.Errorf("yaml: %+v\njson: %s", fromYAML, first.Stdout)
		}
		expectResult(t, &fromYAML, goneAPI, finding.Broken, finding.ServiceNotFound, finding.Objects)
	})

	t.Run("one block per cause and the worst first", func(t *testing.T) {
		page := plumb(t, "check", "-A").Stdout
		if n := strings.Count(page, "Service gone/gone does not exist"); n != 1 {
			t.Errorf("the shared cause is told %d times", n)
		}
		rest := page
		for _, words := range []string{
			"Broken: ServiceNotFound", "Service gone/gone does not exist", "Ingress gone/gone", "MutatingWebhookConfiguration gone", "ValidatingWebhookConfiguration gone",
			"Every create of configmaps in namespace gone is rejected", "fix", "Degraded: ConnectionRefused", "partly-1", "AtRisk: CertificateExpiring", "Ignored",
		} {
			var found bool
			if _, rest, found = strings.Cut(rest, words); !found {
				t.Fatalf("%q is missing or out of order:\n%s", words, page)
			}
		}
		if strings.ContainsAny(page, "\x1b\r") {
			t.Errorf("escape codes in a pipe: %q", page)
		}
	})

	t.Run("a fix goes to the server that was named", func(t *testing.T) {
		server := gateway(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) { apiServer.ServeHTTP(w, r) })
		if fix := worstFor(t, plumbInLab(t, "check", argumentFor(gone), "-o", "json", server).Report(t), gone).Fix; strings.Count(fix, server) != 2 {
			t.Errorf("the get and the delete should both have %s: %s", server, fix)
		}
	})

	t.Run("the printed fix works on the cluster that was checked", func(t *testing.T) {
		report := plumb(t, "check", argumentFor(goneAPI), "--kubeconfig", cluster.Kubeconfig, "-o", "json").Report(t)
		_, command, _ := strings.Cut(worstFor(t, report, goneAPI).Fix, "\n")
		shell := cluster.Laptop(t.Context(), "sh", "-c", command)
		shell.Dir, shell.Env = t.TempDir(), append(shell.Env, "KUBECONFIG=/dev/null")
		if output, err := shell.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", command, err, output)
		}
		plumb(t, "check", argumentFor(goneAPI)).ExpectUnable(t, "not found")
	})
}

func TestCommandsThatNeedNoCluster(t *testing.T) {
	for arguments, words := range map[string]string{
		"version":                        "plumb ",
		"--version":                      "plumb ",
		"--help":                         "Exit codes",
		"check --help":                   "plumb check -A",
		"explain":                        "UnreachableFromAPIServer",
		"explain certificateuntrusted":   "does not chain",
		"completion bash":                "__start_plumb",
		"completion zsh":                 "#compdef plumb",
		"completion fish":                "complete -c plumb",
		"__complete check ing":           "ingress\n",
		"__complete check --probe c":     "connect\n",
		"__complete check --fail-on At":  "AtRisk\n",
		"__complete explain Certificate": "CertificateExpired\n",
	} {
		t.Run(arguments, func(t *testing.T) {
			if got := plumbInLab(t, strings.Fields(arguments)...).ExpectExit(t, 0); !strings.Contains(got.Stdout, words) {
				t.Errorf("want %q in: %s", words, got.Stdout)
			}
		})
	}
}
