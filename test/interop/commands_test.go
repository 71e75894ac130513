//go:build interop

package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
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
type run struct{ *labtest.Process }

// startPlumb runs plumb on the laptop, unless it is to send requests to an address that only the cluster's network reaches.
func startPlumb(t *testing.T, stdin string, args ...string) *run {
	t.Helper()
	args = slices.Concat(args, []string{"-o", "json", "--kubeconfig", cluster.Kubeconfig})
	cmd := cluster.Laptop(t.Context(), lab.Command("plumb"), args...)
	if slices.Contains(args, requestIngress) {
		cmd = exec.CommandContext(t.Context(), lab.Command("plumb"), args...)
	}
	cmd.Stdin = strings.NewReader(stdin)
	return &run{labtest.Start(t, cmd)}
}

func plumb(t *testing.T, args ...string) *run {
	t.Helper()
	return startPlumb(t, "", args...)
}

// report waits for the run to end with the code.
func (r *run) report(t *testing.T, code int) *finding.Report {
	t.Helper()
	result := r.Finish()
	report := result.Report(t)
	if result.ExitCode != code {
		t.Fatalf("%s: exit %d, want %d\n%s%s", r.Cmd, result.ExitCode, code, describe(report), result.Stderr)
	}
	return report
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
