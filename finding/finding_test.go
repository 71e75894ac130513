package finding

import (
	"go/ast"
	"go/parser"
	"go/token"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestEveryReasonHasOneCompleteEntry(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "reason.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	var declared, listed []string
	for node := range ast.Preorder(file) {
		if constant, ok := node.(*ast.ValueSpec); ok {
			declared = append(declared, constant.Names[0].Name)
		}
	}
	for _, entry := range Catalogue() {
		listed = append(listed, string(entry.Reason))
		if slices.Contains([]string{entry.Hop, string(entry.Wait), entry.Meaning, entry.Causes, entry.Fix}, "") {
			t.Errorf("%s has an empty field", entry.Reason)
		}
		if found, _ := Lookup(strings.ToUpper(string(entry.Reason))); found != entry {
			t.Errorf("Lookup does not find %s", entry.Reason)
		}
	}
	slices.Sort(declared)
	if slices.Sort(listed); !slices.Equal(declared, listed) {
		t.Errorf("declared: %v\nin the catalogue: %v", declared, listed)
	}
}

func TestAReportFailsAtItsVerdictAndEveryBetterOne(t *testing.T) {
	order := []Verdict{Healthy, Idle, Unverified, AtRisk, Degraded, Broken}
	for i, verdict := range order {
		report := NewReport([]Result{{Verdict: verdict}, {Verdict: Broken, Ignored: true}}, nil)
		for j, threshold := range order {
			if got := report.Fails(threshold); got != (i >= j) {
				t.Errorf("%s fails at %s: %t", verdict, threshold, got)
			}
			if got := report.Summary.Count(threshold); (got == 1) != (i == j) {
				t.Errorf("%s counts %d as %s", verdict, got, threshold)
			}
		}
	}
}

func TestNewReportSortsObjectsAndKeepsTheOrderOfFields(t *testing.T) {
	want := []Result{
		{Kind: "APIService", Name: "z"},
		{Kind: "Ingress", Namespace: "a", Name: "z", Field: "rules[2]"},
		{Kind: "Ingress", Namespace: "a", Name: "z", Field: "rules[10]"},
		{Kind: "Ingress", Namespace: "b", Name: "a"},
	}
	report := NewReport([]Result{want[3], want[1], want[0], want[2]}, []string{"b", "a", "b"})
	if !reflect.DeepEqual(report.Results, want) || !slices.Equal(report.Summary.Notes, []string{"a", "b"}) {
		t.Errorf("got %+v", report)
	}
}
