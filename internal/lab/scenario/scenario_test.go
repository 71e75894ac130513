package scenario

import (
	"bytes"
	"os"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeplumb/plumb/finding"
)

func TestDocsAreCurrent(t *testing.T) {
	page, err := os.ReadFile("../../../docs/scenarios.md")
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(page, Markdown()) {
		t.Error("docs/scenarios.md is stale: run make generate")
	}
}

func TestEachNameCanBeItsOwnNamespace(t *testing.T) {
	seen := map[string]bool{}
	for _, s := range All() {
		if problems := validation.IsDNS1035Label(s.Name); len(problems) > 0 || seen[s.Name] {
			t.Errorf("%s: used before: %t, problems: %v", s.Name, seen[s.Name], problems)
		}
		seen[s.Name] = true
	}
}

func TestWantRejectsEachDifference(t *testing.T) {
	want := degraded(finding.NotTLS).at(finding.Probe).naming("{app}-2")
	right := finding.Result{Verdict: finding.Degraded, Reason: finding.NotTLS, Evidence: finding.Probe, Message: "pod hook-2", Fix: "serve TLS"}
	if err := want.Check("hook", right); err != nil {
		t.Fatal(err)
	}
	for name, spoil := range map[string]func(*finding.Result){
		"verdict":  func(r *finding.Result) { r.Verdict = finding.Broken },
		"reason":   func(r *finding.Result) { r.Reason = finding.BadResponse },
		"evidence": func(r *finding.Result) { r.Evidence = finding.Objects },
		"replica":  func(r *finding.Result) { r.Message = "pod hook-1" },
		"fix":      func(r *finding.Result) { r.Fix = "" },
		"ignored":  func(r *finding.Result) { r.Ignored = true },
	} {
		wrong := right
		spoil(&wrong)
		if want.Check("hook", wrong) == nil {
			t.Errorf("a result with the wrong %s passed", name)
		}
	}
}
