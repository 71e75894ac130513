package lab

import (
	"context"
	_ "embed"
	"errors"
	"os"
	"os/exec"
	"strings"
)

//go:embed packages.sh
var packagesScript string

// packageSet is an argument of packages.sh.
type packageSet string

const (
	hostPackages packageSet = "host"
	nodePackages packageSet = "node"
)

// usePackages checks that the lab can run here, and puts the programs that come from packages on this process's PATH.
func usePackages(ctx context.Context, set packageSet) error {
	cmd := exec.CommandContext(ctx, "sh", "-c", packagesScript, "packages.sh", string(set))
	cmd.Stderr = os.Stderr
	path, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		return errors.New("the lab cannot run here") // the script has said why
	}
	if err != nil {
		return err
	}
	return os.Setenv("PATH", strings.TrimSpace(string(path)))
}
