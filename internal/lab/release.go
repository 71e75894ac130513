package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

func (l *Lab) adaptToRelease(ctx context.Context) error {
	banner, err := output(exec.CommandContext(ctx, filepath.Join(l.bin, kubeProxy), "--version"))
	if err != nil {
		return err
	}
	l.Release, err = version.ParseGeneric(strings.TrimPrefix(banner, "Kubernetes "))
	if err != nil {
		return err
	}
	if l.Since(31) {
		l.proxyMode = "nftables"
		return nil
	}
	l.proxyMode = "iptables"
	return l.useLegacyIptables()
}

// Since reports whether the cluster runs Kubernetes 1.minor or later.
func (l *Lab) Since(minor uint) bool { return l.Release.Minor() >= minor }

// useLegacyIptables puts the legacy commands first on the PATH. The others go
// through nftables, which in a user namespace refuses the rules of a hundred Services.
func (l *Lab) useLegacyIptables() error {
	commands, err := exec.LookPath("xtables-legacy-multi")
	if err != nil {
		return fmt.Errorf("kube-proxy %s has no nftables mode: install the package iptables, with its legacy commands", l.Release)
	}
	dir := l.path("iptables")
	errs := []error{
		os.Mkdir(dir, 0o700),
		os.Setenv("PATH", dir+string(filepath.ListSeparator)+os.Getenv("PATH")),
		os.Setenv("XTABLES_LOCKFILE", l.path("xtables.lock")),
	}
	for _, name := range []string{"iptables", "iptables-save", "iptables-restore", "ip6tables", "ip6tables-save", "ip6tables-restore"} {
		errs = append(errs, os.Symlink(commands, filepath.Join(dir, name)))
	}
	return errors.Join(errs...)
}
