package report

import (
	"bufio"
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubeplumb/plumb/finding"
)

// ForCI writes the formats that CI systems read. In each format, a result is an error only if it fails the run.
type ForCI struct {
	FailOn finding.Verdict
	// Version is plumb's version.
	Version string
}

type severity int

const (
	notReported severity = iota
	notice
	warning
	failure
)

func (ci ForCI) severity(r *finding.Result) severity {
	switch {
	case r.Fails(ci.FailOn):
		return failure
	case r.Verdict.AtLeast(finding.AtRisk) && !r.Ignored:
		return warning
	case r.Verdict != finding.Healthy:
		return notice
	}
	return notReported
}

// plainText returns a result's message, consequence and fix as lines.
func plainText(r *finding.Result) string {
	lines := []string{r.Referrer() + inReleases(r) + ": " + r.Message, r.Consequence}
	if r.ServiceLocation != nil {
		lines = append(lines, "Service: "+serviceLocation(r))
	}
	if r.Fix != "" {
		lines = append(lines, "Fix: "+r.Fix)
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

// inFile reports whether a result has a location that an annotation can point to.
func inFile(r *finding.Result) bool { return r.File != "" && r.File != finding.Stdin }

// repositoryPath returns a clean path with forward slashes, which CI systems expect on Windows too.
func repositoryPath(path string) string { return filepath.ToSlash(filepath.Clean(path)) }

// GitHub writes a workflow command for each result that is not Healthy, worst first, since GitHub shows only the first few.
func (ci ForCI) GitHub(w io.Writer, report *finding.Report) error {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	p := &page{out: bufio.NewWriter(w)}
	for _, r := range slices.Concat(groupByCause(report.Results)...) {
		level := map[severity]string{failure: "error", warning: "warning", notice: "notice"}[ci.severity(r)]
		if level == "" {
			continue
		}
		place := ""
		if inFile(r) {
			place = fmt.Sprintf("file=%s,line=%d,col=%d,", property.Replace(repositoryPath(r.File)), r.Line, r.Column)
		}
		p.line("::", level, " ", place, "title=", property.Replace(heading(r)), "::", data.Replace(plainText(r)))
	}
	for _, note := range report.Summary.Notes {
		p.line("::notice title=plumb::", data.Replace(note))
	}
	_, counts := countVerdicts(report.Summary)
	p.line("plumb: ", strings.Join(append(counts, fmt.Sprint(report.Summary.Total, " in all")), ", "))
	return p.out.Flush()
}

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
	Notes string      `xml:"system-out,omitempty"`
}

type junitCase struct {
	Name    string       `xml:"name,attr"`
	Class   string       `xml:"classname,attr"`
	File    string       `xml:"file,attr,omitempty"`
	Line    int          `xml:"line,attr,omitempty"`
	Failure *junitDetail `xml:"failure"`
	Skipped *junitDetail `xml:"skipped"`
	Output  string       `xml:"system-out,omitempty"`
}

type junitDetail struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// JUnit writes a test case for each result. A result that is not Healthy and does not fail the run is marked as skipped.
func (ci ForCI) JUnit(w io.Writer, report *finding.Report) error {
	suite := junitSuite{junitCounts: junitCounts{Name: "plumb", Tests: len(report.Results)}, Notes: strings.Join(report.Summary.Notes, "\n")}
	for i := range report.Results {
		r := &report.Results[i]
		name := strings.TrimSpace(r.Referrer()+" "+r.Field) + inReleases(r)
		test := junitCase{Name: name, Class: r.Kind, File: r.File, Line: r.Line}
		switch ci.severity(r) {
		case failure:
			test.Failure = &junitDetail{Message: heading(r) + ": " + r.Message, Type: string(r.Reason), Text: plainText(r)}
			suite.Failures++
		case warning, notice:
			test.Skipped, test.Output = &junitDetail{Message: heading(r) + ": " + r.Message}, plainText(r)
			suite.Skipped++
		}
		suite.Cases = append(suite.Cases, test)
	}
	out := bufio.NewWriter(w)
	_, _ = out.WriteString(xml.Header)
	encoder := xml.NewEncoder(out)
	encoder.Indent("", "  ")
	err := encoder.Encode(struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suite junitSuite `xml:"testsuite"`
	}{junitCounts: suite.junitCounts, Suite: suite})
	if err != nil {
		return err
	}
	_ = out.WriteByte('\n')
	return out.Flush()
}
