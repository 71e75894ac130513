package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/text"
)

const (
	// labelWidth is the width of a block's labels.
	labelWidth = 10
	// maxEntries is how many referrers, consequences or fixes one block lists.
	maxEntries = 5
)

// Text writes the report for a person: a block for each cause, worst first, and then the totals.
// Results contain only printable text, so they cannot send control sequences to a terminal.
func (s Style) Text(w io.Writer, report *finding.Report) error {
	p := &page{Style: s, out: bufio.NewWriter(w)}
	brief := false
	for _, c := range groupByCause(report.Results) {
		if c[0].Fails(finding.AtRisk) {
			p.block(c)
		} else {
			p.brief(c)
			brief = true
		}
	}
	if brief {
		p.line("")
	}
	p.summary(report)
	return p.out.Flush()
}

// page writes styled text to a buffer.
type page struct {
	Style
	out *bufio.Writer
}

// line writes one line. A write error is returned later, by Flush.
func (p *page) line(parts ...string) {
	for _, part := range parts {
		_, _ = p.out.WriteString(part)
	}
	_ = p.out.WriteByte('\n')
}

// field writes entries under one label, and replaces those after maxEntries with their count.
func (p *page) field(label string, entries []string, layout func(string) string) {
	for i, entry := range entries[:min(len(entries), maxEntries)] {
		if i > 0 {
			label = ""
		}
		p.line("  ", p.faint(fmt.Sprintf("%-*s", labelWidth-2, label)), layout(entry))
	}
	if more := len(entries) - maxEntries; more > 0 {
		p.line(strings.Repeat(" ", labelWidth), p.faint(fmt.Sprintf("and %d more; -o json lists all", more)))
	}
}

func (p *page) prose(words string) string { return p.wrap(words, labelWidth) }

func heading(r *finding.Result) string {
	title := string(r.Verdict)
	if r.Reason != "" {
		title += ": " + string(r.Reason)
	}
	if r.Change != "" {
		title += " (" + string(r.Change) + ")"
	}
	return title
}

// location is FILE:LINE:COLUMN, which editors and terminals open.
func location(r *finding.Result) string {
	if r.File == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d:%d", r.File, r.Line, r.Column)
}

// block prints one cause in full: its message, paths, consequences and fixes.
func (p *page) block(c cause) {
	first := c[0]
	evidence := text.And(c.distinct(func(r *finding.Result) string { return string(r.Evidence) }))
	p.line(p.Verdict(first.Verdict, heading(first)), p.faint("  (evidence: "+evidence+")"))
	p.line("  ", p.wrap(first.Message, 2))
	p.field("path", c.distinct(func(r *finding.Result) string {
		return strings.Join(slices.Concat([]string{r.Referrer()}, r.Path), "\n")
	}), p.path)
	p.field("in", c.distinct(location), func(place string) string { return place })
	p.field("service", c.distinct(serviceLocation), func(place string) string { return place })
	p.field("release", c.distinct(releases), p.prose)
	p.field("breaks", c.distinct(func(r *finding.Result) string { return r.Consequence }), p.prose)
	p.field("fix", fixes(c), p.fix)
	p.line("")
}

// path puts the hops on one line if they fit, with the failing hop in bold.
func (p *page) path(lines string) string {
	hops := strings.Split(lines, "\n")
	separator := " → "
	if p.Width > 0 && labelWidth+utf8.RuneCountInString(strings.Join(hops, separator)) > min(p.Width, maxWidth) {
		hops = []string{hops[0], strings.Join(hops[1:], separator)}[:min(2, len(hops))]
		separator = "\n" + strings.Repeat(" ", labelWidth) + "→ "
	}
	hops[len(hops)-1] = p.bold(hops[len(hops)-1])
	return strings.Join(hops, separator)
}

// fixes returns each piece of advice once, with the commands of all the results that share it.
func fixes(c cause) []string {
	var advice []string
	commands := map[string][]string{}
	for _, fix := range c.distinct(func(r *finding.Result) string { return r.Fix }) {
		lines := strings.Split(fix, "\n")
		if _, seen := commands[lines[0]]; !seen {
			advice = append(advice, lines[0])
		}
		commands[lines[0]] = append(commands[lines[0]], lines[1:]...)
	}
	for i, words := range advice {
		advice[i] = strings.Join(slices.Concat([]string{words}, commands[words][:min(maxEntries, len(commands[words]))]), "\n")
	}
	return advice
}

// fix formats advice and its commands. Commands are not wrapped, so that they can be copied.
func (p *page) fix(fix string) string {
	lines := strings.Split(fix, "\n")
	for i, line := range lines {
		if i == 0 {
			lines[i] = p.prose(line)
		} else {
			lines[i] = p.bold(line)
		}
	}
	return strings.Join(lines, "\n"+strings.Repeat(" ", labelWidth+2))
}

// brief prints two lines for a cause that needs no action now, such as an Idle or ignored one.
func (p *page) brief(c cause) {
	first := c[0]
	title := p.Verdict(first.Verdict, heading(first))
	if first.Ignored {
		title = p.Verdict(finding.Idle, "Ignored by "+ignoredBy(first)+": "+heading(first))
	}
	referrers := c.distinct((*finding.Result).Referrer)
	who := referrers[0]
	if first.File != "" && first.Kind != finding.ReleaseKind {
		who += " at " + location(first) + inReleases(first)
	}
	if len(referrers) > 1 {
		who += fmt.Sprintf(" and %d more", len(referrers)-1)
	}
	p.line(title, "  ", who)
	p.line("  ", p.faint(p.wrap(first.Message, 2)))
}

func (p *page) summary(report *finding.Report) {
	summary := report.Summary
	worst, counts := countVerdicts(summary)
	switch {
	case summary.Total == 0:
		p.line(p.Verdict(finding.Idle, "Nothing in scope names a Service."))
	case summary.AllServe():
		p.line(p.Verdict(worst, "All healthy:"), " ", kinds(report.Results))
	case summary.Healthy == summary.Total:
		p.line(p.Verdict(worst, "No fault found:"), " ", kinds(report.Results))
	default:
		p.line(p.Verdict(worst, strings.Join(counts, ", ")))
	}
	p.contexts(report.Results)
	if changes := changes(report.Results); changes != "" {
		p.line("  ", changes)
	}
	checked := origin(report)
	if summary.Total > 0 {
		p.line("  ", p.faint(evidence(report.Results)+text.If(checked != "", "; "+checked)))
	} else if checked != "" {
		p.line("  ", p.faint(checked))
	}
	if untried := untried(summary); untried != "" {
		p.line("  ", p.wrap(untried, 2))
	}
	for _, note := range summary.Notes {
		p.line("  ", p.wrap(note, 2))
	}
}

// untried says how many of the Healthy results no request has confirmed, and why. It is empty if there are none.
func untried(summary finding.Summary) string {
	judged := fmt.Sprintf("%d of the %d Healthy judged from objects alone", summary.FromObjects, summary.Healthy)
	switch {
	case summary.FromObjects > 0 && summary.Probe == "none":
		return judged + ", since nothing was probed."
	case summary.FromObjects > 0:
		return judged + text.If(len(summary.Notes) > 0, ", as the notes explain") + "."
	case summary.Healthy > 0 && summary.Probe == "connect":
		return "No request was sent, since the probe level is connect."
	}
	return ""
}

// countVerdicts returns the worst verdict other than Idle, and phrases such as "2 Broken", worst first.
func countVerdicts(summary finding.Summary) (worst finding.Verdict, counts []string) {
	worst = finding.Healthy
	for _, verdict := range slices.Backward(finding.Verdicts()) {
		if n := summary.Count(verdict); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, verdict))
			if verdict.AtLeast(worst) && verdict != finding.Idle {
				worst = verdict
			}
		}
	}
	if summary.Ignored > 0 {
		counts = append(counts, fmt.Sprintf("%d ignored", summary.Ignored))
	}
	return worst, counts
}

// kinds counts the referring objects by kind. The results must be sorted.
func kinds(results []finding.Result) string {
	var order []string
	objects := map[string]int{}
	for i, r := range results {
		if i > 0 && sameObject(&results[i-1], &results[i]) {
			continue
		}
		if objects[r.Kind] == 0 {
			order = append(order, r.Kind)
		}
		objects[r.Kind]++
	}
	for i, kind := range order {
		order[i] = text.Count(objects[kind], kind)
	}
	return strings.Join(order, ", ")
}

func sameObject(a, b *finding.Result) bool {
	return a.Context == b.Context && a.Release == b.Release && a.Kind == b.Kind && a.Namespace == b.Namespace && a.Name == b.Name
}

// changes counts what the manifests would do to faults. It is empty unless they were checked against a cluster.
func changes(results []finding.Result) string {
	counts := map[finding.Change]int{}
	for _, r := range results {
		if r.Verdict.AtLeast(finding.AtRisk) || r.Change == finding.Fixed {
			counts[r.Change]++
		}
	}
	delete(counts, "")
	if len(counts) == 0 {
		return ""
	}
	return fmt.Sprintf("Faults: %d introduced, %d unchanged, %d fixed",
		counts[finding.Introduced], counts[finding.Unchanged], counts[finding.Fixed])
}

// evidence counts the results by level of evidence.
func evidence(results []finding.Result) string {
	counts := map[finding.Evidence]int{}
	for _, r := range results {
		counts[r.Evidence]++
	}
	var parts []string
	for _, level := range []finding.Evidence{finding.EndToEnd, finding.Probe, finding.Objects} {
		if counts[level] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[level], level))
		}
	}
	return text.Count(len(results), "reference") + " traced; evidence: " + strings.Join(parts, ", ")
}
