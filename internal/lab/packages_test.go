package lab_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

// hideSbin runs in a mount namespace of its own. The script looks in those directories whatever the PATH.
const hideSbin = `mount -t tmpfs none /usr/sbin && mount -t tmpfs none /sbin/ && PATH="$0" exec /bin/sh packages.sh host`

func TestMissingProgramIsNamedWithItsCommand(t *testing.T) {
	bin := t.TempDir()
	for _, name := range []string{"id", "uname", "unshare", "nsenter", "true", "tr", "sed", "mkdir", "mktemp", "chmod", "rm"} {
		program, err := exec.LookPath(name)
		must(t, err)
		must(t, os.Symlink(program, filepath.Join(bin, name)))
	}
	// This system has ip and dnf, and neither nft nor apt-get.
	for _, name := range []string{"ip", "dnf"} {
		must(t, os.WriteFile(filepath.Join(bin, name), nil, 0o755))
	}
	cache := t.TempDir()
	cmd := exec.CommandContext(t.Context(), "unshare", "--mount", "sh", "-c", hideSbin, bin)
	cmd.Env = append(os.Environ(), "XDG_CACHE_HOME="+cache)
	labtest.Run(t, cmd).ExpectExit(t, 1).ExpectSaid(t, "Run: dnf install nftables\n")

	left, err := filepath.Glob(filepath.Join(cache, "plumb/lab/*"))
	if err != nil || len(left) > 0 {
		t.Errorf("the cache has %v, %v", left, err)
	}
}
