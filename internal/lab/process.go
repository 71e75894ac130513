package lab

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// process is one running program of the control plane.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

// start runs a program until ready returns nil, and leaves it running. If the
// program ends or never gets ready, the error has the end of its log.
func (l *Lab) start(ctx context.Context, name string, args []string, ready func(context.Context) error) error {
	return l.startAs(ctx, name, exec.Command(filepath.Join(l.bin, name), args...), ready)
}

func (l *Lab) logPath(name string) string {
	return filepath.Join(cmp.Or(os.Getenv(logsEnv), l.dir), name+".log")
}

// startAs is start for a command with an environment, or a second one of a program.
func (l *Lab) startAs(ctx context.Context, name string, cmd *exec.Cmd, ready func(context.Context) error) error {
	if err := os.MkdirAll(filepath.Dir(l.logPath(name)), 0o755); err != nil {
		return err
	}
	log, err := os.OpenFile(l.logPath(name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()

	cmd.Stdout, cmd.Stderr = log, log
	cmd.Env = append(cmd.Env, "PATH="+os.Getenv("PATH"), "SSL_CERT_FILE="+l.path("public-ca.crt"), "SSL_CERT_DIR="+l.path("none"))
	detach(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	p := &process{cmd: cmd, exited: make(chan struct{})}
	l.processes[name] = p
	go func() {
		_ = cmd.Wait() // ProcessState says the same
		cancel(fmt.Errorf("it ended with %s", cmd.ProcessState))
		close(p.exited)
	}()
	if err := Eventually(ctx, ready); err != nil {
		return fmt.Errorf("%s did not get ready: %w\n%s", name, err, lastLines(log.Name(), 15))
	}
	return nil
}

func (l *Lab) stop(name string) {
	if p := l.processes[name]; p != nil {
		_ = p.cmd.Process.Kill() // fails only if it has ended already
		<-p.exited
		delete(l.processes, name)
	}
}

func lastLines(path string, n int) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}

// output runs a short command. Its error has what the command said.
func output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", cmd, err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(string(stdout)), nil
}

func feed(cmd *exec.Cmd, script string) error {
	cmd.Stdin = strings.NewReader(script)
	_, err := output(cmd)
	return err
}
