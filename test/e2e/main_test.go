// Package e2e runs the plumb binary against a real control plane. All its tests
// share one lab, so each removes what it installs and none runs in parallel.
package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

var (
	cluster     *lab.Lab
	plumbBinary = lab.Command("plumb")
)

var (
	must        = labtest.Must
	removeAfter = labtest.RemoveAfter
	argumentFor = labtest.ArgumentFor
)

func TestMain(m *testing.M) {
	lab.Suite{Commands: []string{"plumb"}, Helm: true, NoLeftovers: true, SetUp: func(_ context.Context, started *lab.Lab) error {
		cluster = started
		return nil
	}}.Run(m)
}

type run = labtest.Result

// plumb runs plumb on the laptop, as an administrator unless the arguments
// name another kubeconfig.
func plumb(t *testing.T, args ...string) run {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	return labtest.Run(t, cluster.Laptop(ctx, plumbBinary, args...))
}

// plumbInLab runs plumb with no kubeconfig, where it can reach the servers that a test starts.
func plumbInLab(t *testing.T, args ...string) run {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, plumbBinary, args...)
	cmd.Env = []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + os.DevNull}
	return labtest.Run(t, cmd)
}

// inShell runs a script on the laptop, with plumb on its PATH.
func inShell(t *testing.T, dir, script string) run {
	t.Helper()
	return labtest.Run(t, recipeShell(t, dir, script))
}

func recipeShell(t *testing.T, dir, script string, environment ...string) *exec.Cmd {
	cmd := cluster.Laptop(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = append(append(cmd.Env, environment...), "HOME="+dir, "PATH="+filepath.Dir(plumbBinary)+":"+os.Getenv("PATH"))
	return cmd
}
