package controller

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

func TestTheChartsSettingsAndANamespaceIgnoreFaults(t *testing.T) {
	isolate(t)
	render := func(template string) string {
		rendered, err := helm(t.Context(), "template", "plumb", chart, "-s", "templates/"+template, "--set", "settings.ignore[0].namespace=by-settings")
		must(t, err)
		return rendered
	}
	var stored corev1.ConfigMap
	must(t, yaml.Unmarshal([]byte(render("settings.yaml")), &stored))
	must(t, labtest.Contains(render("deployment.yaml"), "--config=/etc/plumb/settings.yaml", "mountPath: /etc/plumb", stored.Name, "checksum/settings"))
	file := filepath.Join(t.TempDir(), "settings.yaml")
	must(t, os.WriteFile(file, []byte(stored.Data["settings.yaml"]), 0o600))

	bySettings, byNamespace := newApp(t, "by-settings", lab.Ingress), newApp(t, "by-namespace", lab.Ingress)
	for _, app := range []*lab.App{bySettings, byNamespace} {
		app.Service, app.Replicas = nil, nil
	}
	install(t, bySettings, byNamespace)
	startPod(t, release, "--leader-elect=false", "--config="+file)
	awaitIgnored := func(want string) {
		awaitHealth(t, func(status *v1alpha1.ReferenceHealthStatus) error {
			var ignored []string
			for _, kind := range status.Kinds {
				for _, f := range kind.Findings {
					ignored = append(ignored, fmt.Sprint(f.Namespace, "=", f.Ignored))
				}
			}
			return labtest.Contains(strings.Join(ignored, " "), "by-settings=true", want)
		})
	}
	awaitIgnored("by-namespace=false")
	patch := map[string]metav1.ObjectMeta{"metadata": {Annotations: map[string]string{finding.IgnoreAnnotation: "ServiceNotFound"}}}
	must(t, cluster.Patch(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: byNamespace.Name}}, patch))
	awaitIgnored("by-namespace=true")
}
