package report

import (
	"bytes"
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/xeipuuv/gojsonschema"

	"github.com/kubeplumb/plumb/finding"
)

func forCI(t *testing.T, write func(ForCI) Writer) string {
	t.Helper()
	site := func(name string, verdict finding.Verdict, reason finding.Reason) finding.Result {
		return finding.Result{
			Kind: "Ingress", Namespace: "web", Name: name, Verdict: verdict, Reason: reason,
			Message: "100% <odd>", File: "a b,c.yaml", Line: 7, Column: 3,
		}
	}
	results := []finding.Result{
		site("a-fine", finding.Healthy, ""), site("b-broken", finding.Broken, finding.ServiceNotFound),
		site("c-ignored", finding.Broken, finding.NoAddress),
		site("d-old", finding.Broken, finding.PodsNotReady), site("e-unseen", finding.Unverified, ""),
	}
	results[1].Fix, results[2].Ignored, results[3].Change, results[4].File = "Do this:\n::error::x", true, finding.Unchanged, ""
	var out bytes.Buffer
	if err := write(ForCI{FailOn: finding.Degraded})(&out, finding.NewReport(results, []string{"A note."})); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// sarifSchema is the OASIS schema that go-sarif holds. Its own Validate checks a re-encoded copy, which would hide mistakes.
func sarifSchema(t *testing.T) string {
	t.Helper()
	dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", reflect.TypeFor[sarif.Report]().PkgPath()).Output()
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "schema.go"))
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(string(source), "`")[1]
}

func TestSARIFIsValid(t *testing.T) {
	written := forCI(t, func(ci ForCI) Writer { return ci.SARIF })
	log, err := sarif.FromString(written)
	if err != nil {
		t.Fatal(err)
	}
	result, err := gojsonschema.Validate(gojsonschema.NewStringLoader(sarifSchema(t)), gojsonschema.NewStringLoader(written))
	if err != nil || !result.Valid() {
		t.Fatalf("against the schema: %v %v", err, result)
	}
	var levels []string
	for _, result := range log.Runs[0].Results {
		levels = append(levels, *result.RuleID+" "+result.Level)
	}
	if got := strings.Join(levels, ", "); got != "ServiceNotFound error, NoAddress note, PodsNotReady warning, Unverified note" {
		t.Error(got)
	}
	if !strings.Contains(written, `"uri": "a%20b,c.yaml"`) || !strings.Contains(written, `"startLine": 7`) {
		t.Errorf("no place in:\n%s", written)
	}
}

func TestJUnitFailsWhatFailsTheRun(t *testing.T) {
	var suites struct {
		Suite junitSuite `xml:"testsuite"`
	}
	if err := xml.Unmarshal([]byte(forCI(t, func(ci ForCI) Writer { return ci.JUnit })), &suites); err != nil {
		t.Fatal(err)
	}
	suite := suites.Suite
	if suite.Tests != 5 || suite.Failures != 1 || suite.Skipped != 3 || !strings.Contains(suite.Cases[1].Failure.Text, "100% <odd>") {
		t.Errorf("%+v", suite)
	}
}

func TestGitHubCommandsStayOnOneLine(t *testing.T) {
	lines := strings.Split(forCI(t, func(ci ForCI) Writer { return ci.GitHub }), "\n")
	const want = "::error file=a b%2Cc.yaml,line=7,col=3,title=Broken%3A ServiceNotFound::" +
		"Ingress web/b-broken: 100%25 <odd>%0AFix: Do this:%0A::error::x"
	if lines[0] != want {
		t.Errorf("got  %s\nwant %s", lines[0], want)
	}
	for _, line := range lines[1:] {
		if strings.HasPrefix(line, "::error") {
			t.Errorf("a second error: %s", line)
		}
	}
}
