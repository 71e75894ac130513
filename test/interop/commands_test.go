//go:build interop

package interop

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

// onLaptop runs a program that must succeed, and returns its output.
func onLaptop(t *testing.T, stdin, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := cluster.Laptop(t.Context(), program, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, &stderr)
	}
	return string(stdout)
}

func kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return onLaptop(t, "", "kubectl", args...)
}

func apply(t *testing.T, manifests string) {
	t.Helper()
	onLaptop(t, manifests, "kubectl", "apply", "--server-side", "--force-conflicts", "--validate=false", "-f", "-")
}

// testdata reads files as one stream of manifests.
func testdata(t *testing.T, names ...string) (manifests string) {
	t.Helper()
	for _, name := range names {
		text, err := os.ReadFile(filepath.Join("testdata", name))
		must(t, err)
		manifests += "---\n" + string(text)
	}
	return manifests
}

// run is a run of plumb.
type run struct {
	cmd        *exec.Cmd
	stdout     strings.Builder
	stderrFile string
	ended      chan struct{}
}

// startPlumb runs plumb on the laptop, unless it is to send requests to an address that only the cluster's network reaches.
func startPlumb(t *testing.T, stdin string, args ...string) *run {
	t.Helper()
	args = slices.Concat(args, []string{"-o", "json", "--kubeconfig", cluster.Kubeconfig})
	r := &run{cmd: cluster.Laptop(t.Context(), lab.Command("plumb"), args...), stderrFile: filepath.Join(t.TempDir(), "stderr"), ended: make(chan struct{})}
	if slices.Contains(args, requestIngress) {
		r.cmd = exec.CommandContext(t.Context(), lab.Command("plumb"), args...)
	}
	stderr, err := os.Create(r.stderrFile)
	must(t, err)
	defer stderr.Close()
	r.cmd.Stdin, r.cmd.Stdout, r.cmd.Stderr = strings.NewReader(stdin), &r.stdout, stderr
	must(t, r.cmd.Start())
	go func() {
		defer close(r.ended)
		_ = r.cmd.Wait() // ProcessState says the same
	}()
	t.Cleanup(func() { <-r.ended })
	return r
}

func plumb(t *testing.T, args ...string) *run {
	t.Helper()
	return startPlumb(t, "", args...)
}

func (r *run) stderr() string {
	text, _ := os.ReadFile(r.stderrFile)
	return string(text)
}

// report waits for the run to end with the code.
func (r *run) report(t *testing.T, code int) *finding.Report {
	t.Helper()
	<-r.ended
	var report finding.Report
	if err := json.Unmarshal([]byte(r.stdout.String()), &report); err != nil || r.cmd.ProcessState.ExitCode() != code {
		t.Fatalf("%s: %s, want exit %d\n%s%s", r.cmd, r.cmd.ProcessState, code, describe(&report), r.stderr())
	}
	return &report
}

// holdsOn returns once a wait's progress has the words. It fails if the wait ends first.
func (r *run) holdsOn(t *testing.T, words string) {
	t.Helper()
	eventually(t, func(context.Context) error {
		select {
		case <-r.ended:
			t.Fatalf("the wait ended with %s instead of holding on %q\n%s%s", r.cmd.ProcessState, words, &r.stdout, r.stderr())
		default:
		}
		return contains(r.stderr(), words)
	})
}

func describe(report *finding.Report) string {
	var text strings.Builder
	for _, r := range report.Results {
		if r.Target != nil || r.Verdict != finding.Healthy {
			fmt.Fprintf(&text, "%s %s/%s %s: %s %s (%s) %s %s\n", r.Kind, r.Namespace, r.Name, r.Field, r.Verdict, r.Reason, r.Evidence, r.Message, r.Fix)
		}
	}
	for _, note := range report.Summary.Notes {
		fmt.Fprintln(&text, "note:", note)
	}
	return text.String()
}

// contains says which of the words text lacks.
func contains(text string, words ...string) error {
	for _, word := range words {
		if !strings.Contains(text, word) {
			return fmt.Errorf("%q is not in:\n%s", word, text)
		}
	}
	return nil
}
