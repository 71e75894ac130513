// Package e2e runs the plumb binary against a real control plane. All its tests
// share one lab, so each removes what it installs and none runs in parallel.
package e2e

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

var (
	cluster     *lab.Lab
	plumbBinary = lab.Command("plumb")
)

func TestMain(m *testing.M) {
	lab.Suite{Commands: []string{"plumb"}, SetUp: func(_ context.Context, started *lab.Lab) error {
		cluster = started
		return nil
	}}.Run(m)
}

// run is a finished run of plumb.
type run struct {
	stdout, stderr string
	exitCode       int
}

// plumb runs plumb on the laptop, as an administrator unless the arguments
// name another kubeconfig.
func plumb(t *testing.T, args ...string) run {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := cluster.Laptop(ctx, plumbBinary, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil || !cmd.ProcessState.Exited() {
		t.Fatalf("plumb %s did not finish: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return run{stdout: stdout.String(), stderr: stderr.String(), exitCode: cmd.ProcessState.ExitCode()}
}

// report decodes the output of a run with -o json.
func (r run) report(t *testing.T) *finding.Report {
	t.Helper()
	var report finding.Report
	if err := json.Unmarshal([]byte(r.stdout), &report); err != nil {
		t.Fatalf("no report (%v); exit %d\nstdout: %s\nstderr: %s", err, r.exitCode, r.stdout, r.stderr)
	}
	return &report
}

// removeAfter removes an app or a stage when the test ends.
func removeAfter(t *testing.T, installed interface{ Remove(context.Context) error }) {
	t.Cleanup(func() {
		// The test's own context has ended by now.
		if err := installed.Remove(context.Background()); err != nil {
			t.Error(err)
		}
	})
}

// must ends the test on an error.
func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
