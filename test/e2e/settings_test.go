package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

func TestSettings(t *testing.T) {
	gone, site := withoutBackend(cluster.NewApp("settings-gone", lab.Ingress)), cluster.NewApp("settings-site", lab.Ingress)
	hook := cluster.NewApp("settings-hook", lab.Validating)
	installApps(t, gone, site, hook)
	confirmWorking(t, site, hook)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, ".plumb.yaml"), []byte(`
ignore:
  - {kind: ing, namespace: "settings-*", reason: ServiceNotFound, until: 2999-06-01, comment: a preview}
  - {name: "*", until: 2020-01-01}
probe:
  - {namespace: settings-hook, level: connect}
`), 0o600))
	theIngress := argumentFor(gone) + " -n " + gone.Name

	t.Run("check picks the file up, and says what it changed", func(t *testing.T) {
		report := inShell(t, dir, "plumb check -o json "+theIngress).ExpectExit(t, 0).Report(t)
		if got := worstFor(t, report, gone); !got.Ignored || got.IgnoredBy != finding.BySettings || report.Settings != ".plumb.yaml" {
			t.Errorf("settings %q: %+v", report.Settings, got)
		}
		expectNote(t, report, "ignore[0] (a preview) ignores 1 result.")
		expectNote(t, report, "ignore[1] ended on 2020-01-01")
		inShell(t, dir, "plumb check "+theIngress).ExpectPrinted(t, "Ignored by settings", "Settings are from .plumb.yaml")
		inShell(t, dir, "plumb check --config= "+theIngress).ExpectExit(t, 1)
		inShell(t, dir, "plumb check --config=absent.yaml").ExpectUnable(t, "absent.yaml")
	})

	t.Run("other commands need the flag", func(t *testing.T) {
		for _, command := range []string{"wait --timeout=20s --fail-fast " + theIngress, "why " + theIngress, "impact service/settings-site -n settings-site"} {
			inShell(t, dir, "plumb "+command).ExpectExit(t, 1)
			inShell(t, dir, "plumb "+command+" --config=.plumb.yaml").ExpectExit(t, 0).ExpectPrinted(t, "Settings are from .plumb.yaml")
		}
	})

	t.Run("paths are excluded", func(t *testing.T) {
		folder := t.TempDir()
		const ingress = "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a}, spec: {defaultBackend: {service: {name: a, port: {number: 80}}}}}"
		for name, content := range map[string]string{
			"old.yaml": ingress, "kept.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}", ".plumb.yaml": "exclude: [old.*]",
		} {
			must(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
		}
		inShell(t, folder, "plumb check -f . --config=").ExpectPrinted(t, "Ingress")
		inShell(t, folder, "plumb check -f .").ExpectExit(t, 0).ExpectPrinted(t, "what matches old.* is left out").ExpectNotPrinted(t, "Ingress")
	})

	t.Run("a level is lowered and never raised", func(t *testing.T) {
		got := inShell(t, dir, "plumb check -v=4 -o json "+argumentFor(hook)).ExpectExit(t, 0)
		expectResult(t, got.Report(t), hook, finding.Healthy, "", finding.Probe)
		expectNote(t, got.Report(t), "Probed at level connect only, since .plumb.yaml says so")
		if strings.Contains(got.Stderr, "dryRun") {
			t.Errorf("it made a dry run: %s", got.Stderr)
		}
		report := inShell(t, dir, "plumb check --probe=none -o json "+argumentFor(hook)).Report(t)
		expectResult(t, report, hook, finding.Healthy, "", finding.Objects)
	})

	t.Run("a Namespace's annotation covers its referrers", func(t *testing.T) {
		log := plumb(t, "check", argumentFor(site), "-n", site.Name, "-v=4", "--probe=none").Stderr
		if regexp.MustCompile(`/api/v1/namespaces(/settings-site)?["?]`).MatchString(log) {
			t.Errorf("a healthy Ingress cost a read of its namespace: %s", log)
		}
		annotate := func(reasons string) {
			patch := map[string]metav1.ObjectMeta{"metadata": {Annotations: map[string]string{finding.IgnoreAnnotation: reasons}}}
			must(t, cluster.Patch(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: gone.Name}}, patch))
		}
		annotate("NoAddress,ServiceMissing")
		report := plumb(t, "check", "-n", gone.Name, "-o", "json").ExpectExit(t, 1).Report(t)
		expectNote(t, report, `Namespace settings-gone lists "ServiceMissing", which is not a reason`)
		annotate("NoAddress, ServiceNotFound")
		report = plumb(t, "check", "-n", gone.Name, "-o", "json").ExpectExit(t, 0).Report(t)
		if got := worstFor(t, report, gone); got.IgnoredBy != finding.ByNamespace {
			t.Errorf("got %+v", got)
		}
		plumb(t, "wait", argumentFor(gone), "-n", gone.Name, "--fail-fast", "--timeout=20s").ExpectExit(t, 0)
	})
}
