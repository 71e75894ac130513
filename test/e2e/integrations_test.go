package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

func readYAML[T any](t *testing.T, path string) (document T) {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	must(t, yaml.Unmarshal(content, &document))
	return document
}

func TestTheActionsScriptAnnotatesAndFails(t *testing.T) {
	steps := readYAML[struct {
		Runs struct{ Steps []struct{ Run string } }
	}](t, "../../action.yml").Runs.Steps
	sarif := filepath.Join(t.TempDir(), "a report.sarif")
	cmd := exec.CommandContext(t.Context(), "bash", "-eo", "pipefail", "-c", steps[len(steps)-1].Run)
	cmd.Dir = "../.."
	cmd.Env = []string{"RUNNER_TEMP=" + filepath.Dir(plumbBinary), "PATHS=examples/manifests\n", "NAMESPACE=", "FAIL_ON=Degraded", "WITH_CLUSTER=false", "SARIF_FILE=" + sarif}
	labtest.Run(t, cmd).ExpectExit(t, 1).ExpectSaid(t, "::error file=examples/manifests/shop.yaml,line=39,col=13,title=Broken%3A SelectorMatchesNoPods::")
	if version := readYAML[struct{ Version string }](t, sarif).Version; version != "2.1.0" {
		t.Errorf("SARIF version %q", version)
	}
}

func TestThePreCommitHooksCommandFails(t *testing.T) {
	hook := readYAML[[]struct {
		Entry string
		Args  []string
	}](t, "../../.pre-commit-hooks.yaml")[0]
	cmd := exec.CommandContext(t.Context(), plumbBinary, append(strings.Fields(hook.Entry)[1:], hook.Args...)...)
	cmd.Dir = "../../examples/manifests"
	labtest.Run(t, cmd).ExpectExit(t, 1).ExpectSaid(t, "shop.yaml:43:13")
}
