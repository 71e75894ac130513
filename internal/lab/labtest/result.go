package labtest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/kubeplumb/plumb/finding"
)

// longestQuote is how much of an output a failure shows.
const longestQuote = 12000

// Result is a finished run of plumb.
type Result struct {
	Stdout, Stderr string
	// ExitCode is -1 if a signal ended it.
	ExitCode int
	args     []string
}

func (r Result) String() string {
	return fmt.Sprintf("exit %d from %.500s\nstdout: %.*s\nstderr: %.*s", r.ExitCode, strings.Join(r.args, " "), longestQuote, r.Stdout, longestQuote, r.Stderr)
}

// Report decodes the output of a run with -o json.
func (r Result) Report(t *testing.T) *finding.Report {
	t.Helper()
	var report finding.Report
	if err := json.Unmarshal([]byte(r.Stdout), &report); err != nil {
		t.Fatalf("no report (%v): %s", err, r)
	}
	return &report
}

// ExpectExit wants the exit code.
func (r Result) ExpectExit(t *testing.T, code int) Result {
	t.Helper()
	if r.ExitCode != code {
		t.Errorf("want exit %d, got %s", code, r)
	}
	return r
}

// ExpectUnable wants exit 2, no report, and one line that holds the words.
func (r Result) ExpectUnable(t *testing.T, words string) {
	t.Helper()
	if r.ExitCode != 2 || r.Stdout != "" || strings.Count(r.Stderr, "\n") != 1 || !strings.HasPrefix(r.Stderr, "plumb: ") || !strings.Contains(r.Stderr, words) {
		t.Errorf("want exit 2 and one line with %q, got %s", words, r)
	}
}

// ExpectSaid wants each phrase on stdout or stderr.
func (r Result) ExpectSaid(t *testing.T, phrases ...string) Result {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(r.Stdout+r.Stderr, phrase) {
			t.Errorf("the output lacks %q: %s", phrase, r)
		}
	}
	return r
}

// ExpectPrinted logs stdout, and wants each phrase there.
func (r Result) ExpectPrinted(t *testing.T, phrases ...string) Result {
	t.Helper()
	t.Log("\n" + r.Stdout)
	for _, phrase := range phrases {
		if !strings.Contains(r.Stdout, phrase) {
			t.Errorf("the output lacks %q\nstderr: %s", phrase, r.Stderr)
		}
	}
	return r
}

// ExpectNotPrinted wants none of the phrases on stdout.
func (r Result) ExpectNotPrinted(t *testing.T, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(r.Stdout, phrase) {
			t.Errorf("the output has %q:\n%s", phrase, r.Stdout)
		}
	}
}
