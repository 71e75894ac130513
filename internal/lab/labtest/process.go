package labtest

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Process is a command in the background. It writes to files, so whatever it
// has written can be read at once, from any goroutine.
type Process struct {
	Cmd *exec.Cmd
	// Ended is closed when the command has ended.
	Ended <-chan struct{}
	dir   string
	err   error
}

// Start starts a command. The test does not end before it, so the command's context must end with the test's.
func Start(t *testing.T, cmd *exec.Cmd) *Process {
	t.Helper()
	ended := make(chan struct{})
	p := &Process{Cmd: cmd, Ended: ended, dir: t.TempDir()}
	for name, stream := range map[string]*io.Writer{"stdout": &cmd.Stdout, "stderr": &cmd.Stderr} {
		file, err := os.Create(filepath.Join(p.dir, name))
		Must(t, err)
		defer file.Close()
		*stream = file
	}
	Must(t, cmd.Start())
	go func() {
		defer close(ended)
		p.err = cmd.Wait()
	}()
	t.Cleanup(func() { <-ended })
	return p
}

// Run runs a command, which must exit by itself.
func Run(t *testing.T, cmd *exec.Cmd) Result {
	t.Helper()
	p := Start(t, cmd)
	result := p.Finish()
	if result.ExitCode < 0 {
		t.Fatalf("it did not finish (%v): %s", p.err, result)
	}
	return result
}

// Stderr returns what the process has written there so far.
func (p *Process) Stderr() string { return p.read("stderr") }

func (p *Process) read(stream string) string {
	text, _ := os.ReadFile(filepath.Join(p.dir, stream))
	return string(text)
}

// Finish waits for the process to end.
func (p *Process) Finish() Result {
	<-p.Ended
	return Result{Stdout: p.read("stdout"), Stderr: p.Stderr(), ExitCode: p.Cmd.ProcessState.ExitCode(), args: p.Cmd.Args}
}

// Stop sends SIGTERM, and returns an error unless the process ends cleanly.
func (p *Process) Stop() error {
	_ = p.Cmd.Process.Signal(syscall.SIGTERM) // fails only if it has ended already
	<-p.Ended
	return p.err
}

// HoldsOn returns once stderr has the words, and fails if the process ends before or soon after.
func (p *Process) HoldsOn(t *testing.T, words string) {
	t.Helper()
	timeout := time.After(90 * time.Second)
	for seen := 0; seen < 15; {
		select {
		case <-p.Ended:
			t.Fatalf("it ended instead of holding on %q: %s", words, p.Finish())
		case <-timeout:
			t.Fatalf("it never said %q:\n%.*s", words, longestQuote, p.Stderr())
		case <-time.After(10 * time.Millisecond):
		}
		if strings.Contains(p.Stderr(), words) {
			seen++
		}
	}
}
