package e2e

import (
	"testing"

	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

func waitArguments(app *lab.App, flags ...string) []string {
	return append([]string{"wait", argumentFor(app), "-n", app.Name, "--timeout=90s"}, flags...)
}

func startWait(t *testing.T, args ...string) *labtest.Process {
	t.Helper()
	return labtest.Start(t, cluster.Laptop(t.Context(), plumbBinary, args...))
}

// keepsPromise wants exit 0, and the very next request to work.
func keepsPromise(t *testing.T, w *labtest.Process, app *lab.App) run {
	t.Helper()
	result := w.Finish().ExpectExit(t, 0)
	if err := app.Call(t.Context()); err != nil {
		t.Errorf("the request after the wait failed: %v\nstdout: %s\nstderr: %s", err, result.Stdout, result.Stderr)
	}
	return result
}
