//go:build unix

package helm

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubeplumb/plumb/internal/state/manifest"
)

// render runs a shell script in place of helm.
func render(t *testing.T, script string, timeout time.Duration) (string, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "helm"), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return Renderer{Timeout: timeout, MaxOutput: 1 << 20}.Render(t.Context(), dir, Chart{Name: "a"})
}

func TestHelmIsStoppedAtItsLimits(t *testing.T) {
	for script, c := range map[string]struct {
		timeout time.Duration
		says    string
	}{
		"exec sleep 60":                  {50 * time.Millisecond, "within 50ms"},
		"exec head -c 9000000 /dev/zero": {time.Minute, "more than 1 MiB"},
	} {
		_, err := render(t, script, c.timeout)
		if _, unverified := errors.AsType[*manifest.UnverifiedError](err); !unverified || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: %v", script, err)
		}
	}
}

func TestHelmGetsNoClusterAndNoPlugins(t *testing.T) {
	for _, name := range []string{"KUBECONFIG", "HELM_PLUGINS", "HELM_KUBETOKEN"} {
		t.Setenv(name, "of-the-user")
	}
	env, err := render(t, "env", time.Minute)
	if err != nil || strings.Contains(env, "of-the-user") || !strings.Contains(env, "KUBECONFIG="+os.DevNull) {
		t.Errorf("helm got the user's settings, or failed: %v", err)
	}
}
