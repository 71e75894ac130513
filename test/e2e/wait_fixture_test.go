package e2e

import (
	"context"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubeplumb/plumb/internal/lab"
)

// waiting is a plumb wait in the background.
type waiting struct {
	cmd    *exec.Cmd
	stdout strings.Builder
	stderr lockedBuffer
	ended  chan struct{}
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func waitArguments(app *lab.App, flags ...string) []string {
	return append([]string{"wait", argumentFor(app), "-n", app.Name, "--timeout=90s"}, flags...)
}

func startWait(t *testing.T, args ...string) *waiting {
	t.Helper()
	return start(t, cluster.Laptop(t.Context(), plumbBinary, args...))
}

func start(t *testing.T, cmd *exec.Cmd) *waiting {
	t.Helper()
	w := &waiting{cmd: cmd, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &w.stdout, &w.stderr
	must(t, cmd.Start())
	go func() {
		defer close(w.ended)
		_ = cmd.Wait()
	}()
	t.Cleanup(func() { <-w.ended })
	return w
}

// holdsOn returns once the progress has the words, and fails if the wait ends before or soon after.
func (w *waiting) holdsOn(t *testing.T, words string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for seen := 0; seen < 15; {
		select {
		case <-w.ended:
			t.Fatalf("the wait ended with exit %d instead of holding on %q\nstdout: %s\nstderr: %s", w.cmd.ProcessState.ExitCode(), words, &w.stdout, &w.stderr)
		case <-ctx.Done():
			t.Fatalf("the progress never said %q:\n%s", words, &w.stderr)
		case <-time.After(10 * time.Millisecond):
		}
		if strings.Contains(w.stderr.String(), words) {
			seen++
		}
	}
}

func (w *waiting) finish() run {
	<-w.ended
	return run{stdout: w.stdout.String(), stderr: w.stderr.String(), exitCode: w.cmd.ProcessState.ExitCode()}
}

// keepsPromise wants exit 0, and the very next request to work.
func (w *waiting) keepsPromise(t *testing.T, app *lab.App) run {
	t.Helper()
	result := w.finish().expectExit(t, 0)
	if err := app.Call(t.Context()); err != nil {
		t.Errorf("the request after the wait failed: %v\nstdout: %s\nstderr: %s", err, result.stdout, result.stderr)
	}
	return result
}

func (r run) expectSaid(t *testing.T, words ...string) run {
	t.Helper()
	for _, want := range words {
		if !strings.Contains(r.stdout+r.stderr, want) {
			t.Errorf("the output lacks %q\nstdout: %s\nstderr: %s", want, r.stdout, r.stderr)
		}
	}
	return r
}
