package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/text"
)

// ImpactJSON writes the report as JSON, including the removed object and the removal steps.
func ImpactJSON(w io.Writer, report *finding.ImpactReport) error {
	head := *report
	head.Report = withoutResults(report.Report)
	return streamJSON(w, head, report.Results)
}

// ImpactYAML writes the same document as ImpactJSON does.
func ImpactYAML(w io.Writer, report *finding.ImpactReport) error {
	head := *report
	head.Report = nil
	if err := writeYAML(w, head); err != nil {
		return err
	}
	return YAML(w, report.Report)
}

// Impact writes as text what would break, what would not, the removal steps and a summary.
func (s Style) Impact(w io.Writer, report *finding.ImpactReport) error {
	p := &page{Style: s, out: bufio.NewWriter(w)}
	var breaking, others []finding.Result
	for _, r := range report.Results {
		if !r.Fails(finding.Degraded) {
			others = append(others, r)
			continue
		}
		// All of these faults are introduced, so the heading need not say so.
		r.Change = ""
		// The removal steps already contain the fixes.
		if len(report.Order) > 0 && r.Target != nil {
			r.Fix = ""
		}
		breaking = append(breaking, r)
	}
	for _, c := range groupByCause(breaking) {
		p.block(c)
	}
	p.unbroken(others)
	p.order(report.Order)

	switch {
	case len(breaking) > 0:
		p.line(p.Verdict(finding.Broken, fmt.Sprintf("Without %s, %s would break.", report.Removal, text.Count(len(breaking), "reference"))))
	case report.Partial:
		p.line(p.Verdict(finding.Unverified, fmt.Sprintf("Without %s, nothing that plumb may read would break.", report.Removal)))
	default:
		p.line(p.Verdict(finding.Healthy, fmt.Sprintf("Without %s, no reference that works now would break.", report.Removal)))
	}
	for _, note := range report.Summary.Notes {
		p.line("  ", p.wrap(note, 2))
	}
	return p.out.Flush()
}

// unbroken lists the references that the removal affects but does not break.
func (p *page) unbroken(results []finding.Result) {
	for _, c := range groupByCause(results) {
		p.brief(c)
	}
	var surviving []string
	for _, r := range results {
		if r.Verdict == finding.Healthy {
			surviving = append(surviving, strings.TrimSpace(r.Referrer()+": "+r.Message))
		}
	}
	if len(surviving) > 0 {
		p.line(p.Verdict(finding.Healthy, "Would go on working"))
		p.field("", surviving, p.prose)
	}
	if len(results) > 0 {
		p.line("")
	}
}

func (p *page) order(steps []string) {
	if len(steps) == 0 {
		return
	}
	p.line(p.bold("To remove it for good, go in this order"))
	for i, step := range steps {
		p.field(fmt.Sprintf("%d.", i+1), []string{step}, p.fix)
	}
	p.line("")
}
