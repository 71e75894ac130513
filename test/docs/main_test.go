// Package docs checks the manual against the product. CONTRIBUTING.md says what that asks of a page.
package docs

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
	"github.com/kubeplumb/plumb/internal/lab/scenario"
)

const root = "../.."

var cluster *lab.Lab

func TestMain(m *testing.M) {
	lab.Suite{Commands: []string{"plumb", "plumb-controller"}, SetUp: setUp}.Run(m)
}

// setUp installs the demo's apps and starts the controller, which ends with the lab.
func setUp(ctx context.Context, started *lab.Lab) error {
	cluster = started
	demo := scenario.Plan(cluster, scenario.Demo())
	// kubectl wait fails at once on a CRD that has no conditions yet.
	err := lab.Eventually(ctx, func(ctx context.Context) error {
		if output, err := shell(ctx, "kubectl apply -f deploy/chart/crds && kubectl wait --for=condition=Established -f deploy/chart/crds").CombinedOutput(); err != nil {
			return fmt.Errorf("installing the CRDs: %w\n%s", err, output)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := demo.Install(ctx); err != nil {
		return err
	}
	if err := demo.Confirm(ctx); err != nil {
		return err
	}
	return shell(ctx, "exec plumb-controller --leader-elect=false").Start()
}

// shell is a command as a reader would type it in a clone, with the lab for a cluster.
func shell(ctx context.Context, command string) *exec.Cmd {
	cmd := cluster.Laptop(ctx, "sh", "-c", command)
	cmd.Dir, cmd.Env = root, append(cmd.Env, "PATH="+filepath.Dir(lab.Command("plumb"))+":"+os.Getenv("PATH"))
	return cmd
}

var must = labtest.Must

// read takes a path from the repository's root.
func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(root, path))
	must(t, err)
	return string(content)
}
