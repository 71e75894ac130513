package lab

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// binEnv names a directory of ready-made programs.
	binEnv = "PLUMB_LAB_BIN"
	// logsEnv names a directory that keeps the programs' logs after the lab ends.
	logsEnv = "PLUMB_LAB_LOGS"
	// dirEnv is set only inside the lab, to its private directory.
	dirEnv = "PLUMB_LAB_DIR"
	// webAppEnv is set only inside a lab with a real node, to the path of the test app.
	webAppEnv = "PLUMB_LAB_WEB_APP"
)

// Inside reports whether this process already runs in the lab's namespaces.
// Work that needs the network, such as a build, belongs outside.
func Inside() bool { return os.Getenv(dirEnv) != "" }

// Enter runs this program again from the start, in new user, network, mount
// and PID namespaces, and exits with its status. In that second run it returns
// nil at once. An error says why the lab cannot run here and what to do.
func Enter(ctx context.Context) error {
	if Inside() {
		return nil
	}
	if err := usePackages(ctx, hostPackages); err != nil {
		return err
	}
	return enter(ctx, runInNamespaces)
}

// EnterWithRealNode is [Enter] for a lab whose node is real: a kubelet runs its pods in containers.
func EnterWithRealNode(ctx context.Context) error {
	if Inside() {
		return nil
	}
	if err := usePackages(ctx, nodePackages); err != nil {
		return err
	}
	webApp, err := buildWebApp(ctx)
	if err != nil {
		return err
	}
	return enter(ctx, runInNodeNamespaces, webAppEnv+"="+webApp)
}

func enter(ctx context.Context, run func(*exec.Cmd) error, env ...string) error {
	bin, err := Programs(ctx, os.Stderr)
	if err != nil {
		return err
	}
	// Each lab mounts its own memory file system here, which ends with it.
	dir, err := cacheDir("mount")
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, self, os.Args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(slices.DeleteFunc(os.Environ(), namesProxy),
		binEnv+"="+bin, dirEnv+"="+dir, "PATH="+bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
	cmd.Env = append(cmd.Env, env...)
	err = run(cmd)
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		return err
	}
	os.Exit(cmd.ProcessState.ExitCode())
	return nil
}

// namesProxy finds the HTTP proxy settings: no proxy is reachable from the lab.
func namesProxy(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return strings.HasSuffix(strings.ToLower(name), "_proxy")
}

func cacheDir(name string) (string, error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(base, "plumb", "lab", name)
	return dir, os.MkdirAll(dir, 0o755)
}
