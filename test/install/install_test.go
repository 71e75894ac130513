//go:build install

// Package install tests each way of installing plumb, outside the checkout. All but the library's test use the last commit.
package install

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

const module = "github.com/kubeplumb/plumb"

var checkout, _ = filepath.Abs("../..")

// place is a directory and additions to the environment.
type place struct {
	dir string
	env []string
}

// run returns the standard output of a command that must exit with code.
func (p place) run(t *testing.T, code int, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = p.dir, &stderr
	cmd.Env = append(cmd.Environ(), p.env...)
	stdout, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || cmd.ProcessState.ExitCode() != code {
		t.Fatalf("%s: want exit %d, got %v\n%s%s", cmd, code, err, stdout, &stderr)
	}
	return string(stdout)
}

var must = labtest.Must

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return content
}

func expectIn(t *testing.T, output string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(output, word) {
			t.Errorf("want %q in:\n%s", word, output)
		}
	}
}

// release is the version that the chart names, as a tag.
func release(t *testing.T) string {
	var chart struct{ AppVersion string }
	must(t, yaml.Unmarshal(read(t, checkout, "deploy/chart/Chart.yaml"), &chart))
	return "v" + chart.AppVersion
}

// guardedCache returns the user's module cache, in the form of a proxy, and fails the test if it leaves the release there.
func guardedCache(t *testing.T) string {
	dir := filepath.Join(strings.TrimSpace(place{dir: checkout}.run(t, 0, "go", "env", "GOMODCACHE")), "cache/download")
	pattern := filepath.Join(dir, module, "@v", release(t)+".*")
	before, _ := filepath.Glob(pattern)
	t.Cleanup(func() {
		if after, _ := filepath.Glob(pattern); len(after) > len(before) {
			t.Errorf("left in the user's module cache: %q", after)
		}
	})
	return dir
}

// userAgent returns the name under which a program came to a server that refuses it everything.
func userAgent(visit func(url string)) string {
	var agent atomic.Value
	agent.Store("")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		agent.Store(r.UserAgent())
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	visit(server.URL)
	return agent.Load().(string)
}

// asPlugin gives the plumb in bin its two other names, as docs/install.md says to.
func asPlugin(t *testing.T, bin string) {
	must(t, os.Symlink("plumb", filepath.Join(bin, "kubectl-plumb")))
	must(t, os.Symlink("plumb", filepath.Join(bin, "kubectl_complete-plumb")))
}

func expectVersion(t *testing.T, program, version string) {
	t.Helper()
	away := place{dir: t.TempDir(), env: []string{"KUBECONFIG=" + os.DevNull}}
	expectIn(t, away.run(t, 0, program, "version"), "plumb "+version+" (go")
	expectIn(t, away.run(t, 0, program, "--version"), "plumb "+version+" (go")
	if agent := userAgent(func(url string) { away.run(t, 2, program, "check", "--server", url) }); agent != "plumb/"+version {
		t.Errorf("the User-Agent is %q", agent)
	}
	var sarif struct {
		Runs []struct {
			Tool struct{ Driver struct{ Version string } }
		}
	}
	must(t, json.Unmarshal([]byte(away.run(t, 1, program, "check", "-o", "sarif", "-f", filepath.Join(checkout, "examples/manifests"))), &sarif))
	if got := sarif.Runs[0].Tool.Driver.Version; got != version {
		t.Errorf("SARIF has the version %q", got)
	}
}

// inLab runs a script in an empty directory, with bin first on the PATH, against a cluster where one replica of a webhook has a wrong certificate.
// Nothing but that cluster can be reached from there.
func inLab(t *testing.T, bin, script string, env ...string) string {
	t.Helper()
	env = append(env, "BIN="+bin, "AWAY="+t.TempDir())
	return place{dir: checkout, env: env}.run(t, 0, "go", "run", "./internal/lab/cmd/lab", "shell", "--scenarios=^one-untrusted.*validating", "--",
		"sh", "-ec", `exec 2>&1; cd "$AWAY"; PATH="$BIN:$PATH"; `+script)
}

const (
	asPlumb   = `plumb check -A || echo "plumb exited $?";`
	asKubectl = `kubectl plumb check -A || echo "kubectl plumb exited $?"; kubectl plumb check --help; kubectl plumb explain Nothing || true;`
	fault     = "Degraded: CertificateUntrusted"
)

func expectPlugin(t *testing.T, output string) {
	t.Helper()
	expectIn(t, output, fault, "\nkubectl plumb exited 1\n", "  kubectl plumb check [KIND", "  kubectl plumb check -A\n", "'kubectl plumb explain' lists them")
}

// expectInstalled wants the plumb in bin to have the version, and to find a real fault under both of its names.
func expectInstalled(t *testing.T, bin, version string) {
	t.Helper()
	expectVersion(t, filepath.Join(bin, "plumb"), version)
	asPlugin(t, bin)
	alone, plugged, _ := strings.Cut(inLab(t, bin, asPlumb+asKubectl+`kubectl __complete plumb check --probe ''`), "\nplumb exited 1\n")
	expectIn(t, alone, fault)
	expectPlugin(t, plugged)
	expectIn(t, plugged, "\nnone\nconnect\ncall\n")
}
