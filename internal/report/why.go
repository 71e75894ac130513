package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/text"
)

const (
	hopWidth = 11
	// maxListed is how many events or blocked objects a block shows.
	maxListed = 15
)

// Why writes each reference hop by hop, worst first. References with the same trace are shown together.
func (s Style) Why(w io.Writer, report *finding.Report) error {
	p := &page{Style: s, out: bufio.NewWriter(w)}
	for _, sentence := range report.Summary.Answer {
		p.line(p.wrap(sentence, 0))
	}
	for i, same := range groupByTrace(report.Results) {
		if i > 0 || len(report.Summary.Answer) > 0 {
			p.line("")
		}
		p.trace(same)
	}
	if len(report.Summary.Notes) > 0 {
		p.line("")
	}
	for _, note := range report.Summary.Notes {
		p.line(p.wrap(note, 0))
	}
	return p.out.Flush()
}

func groupByTrace(results []finding.Result) []cause {
	var grouped []cause
	index := map[string]int{}
	for i := range results {
		r := &results[i]
		key := fmt.Sprint(r.Verdict, r.Reason, r.Message, r.Evidence, r.Ignored, r.IgnoredBy, r.Target, r.Trace)
		if _, seen := index[key]; !seen {
			index[key] = len(grouped)
			grouped = append(grouped, nil)
		}
		grouped[index[key]] = append(grouped[index[key]], r)
	}
	slices.SortStableFunc(grouped, func(a, b cause) int { return b[0].Verdict.Compare(a[0].Verdict) })
	return grouped
}

// trace prints the hops and replicas that a group of results share.
func (p *page) trace(c cause) {
	first := c[0]
	remark := "evidence: " + string(first.Evidence)
	if first.Ignored {
		remark += "; ignored by " + ignoredBy(first)
	}
	p.line(p.Verdict(first.Verdict, heading(first)), p.faint("  ("+remark+")"))
	for _, r := range c {
		p.line("  ", p.bold(r.Referrer()), "  ", p.faint(r.Field))
	}
	trace := cmp.Or(first.Trace, &finding.Trace{})
	// The replicas are printed after the hops that are decided from objects, and before the API server's own call.
	before := slices.IndexFunc(trace.Hops, func(h finding.Hop) bool {
		return h.Name == finding.HopCall || h.Name == finding.HopRequest || h.Name == finding.HopConnection
	})
	if before <= 0 {
		before = len(trace.Hops)
	}
	p.hops(trace.Hops[:before], 4)
	for _, replica := range trace.Replicas {
		p.replica(replica)
	}
	p.hops(trace.Hops[before:], 4)

	if first.Message != "" && !slices.ContainsFunc(trace.Hops, func(h finding.Hop) bool { return h.Detail == first.Message }) {
		label := "cause"
		if !first.Verdict.AtLeast(finding.Unverified) {
			label = "note"
		}
		p.field(label, []string{first.Message}, p.prose)
	}
	p.field("breaks", c.distinct(func(r *finding.Result) string { return r.Consequence }), p.prose)
	p.relatedObjects(trace)
	p.field("fix", fixes(c), p.fix)
}

var hopVerdicts = map[finding.HopState]finding.Verdict{
	finding.Passed: finding.Healthy, finding.Failed: finding.Broken, finding.Risky: finding.AtRisk,
	finding.Unseen: finding.Unverified, finding.Skipped: finding.Idle,
}

func (p *page) hops(hops []finding.Hop, indent int) {
	for _, hop := range hops {
		name := p.Verdict(hopVerdicts[hop.State], fmt.Sprintf("%-*s", hopWidth, hop.Name))
		p.line(strings.Repeat(" ", indent), name, " ", p.wrap(hop.Detail, indent+hopWidth+3))
	}
}

func (p *page) replica(r finding.Replica) {
	var name []string
	if r.Pod != "" {
		name = append(name, "pod "+r.Pod)
	}
	if r.Address != "" {
		name = append(name, net.JoinHostPort(r.Address, strconv.Itoa(int(r.Port))))
	}
	if r.Node != "" {
		name = append(name, "on "+r.Node)
	}
	p.line("      ", p.Verdict(hopVerdicts[r.State], name[0]), " ", p.faint(strings.Join(append(name[1:], "("+r.Detail+")"), " ")))
	p.hops(r.Hops, 8)
}

func (p *page) relatedObjects(trace *finding.Trace) {
	p.list("blocks", len(trace.Blocked), func(i int) string {
		blocked := trace.Blocked[i]
		if blocked.Namespace != "" {
			blocked.Object += " in namespace " + blocked.Namespace
		}
		return blocked.Object + ": " + blocked.Message + "."
	})
	p.list("events", len(trace.Events), func(i int) string {
		event := trace.Events[i]
		return fmt.Sprintf("%s: %s, %s, last %s ago: %s", event.Object, event.Reason, text.Count(int(event.Count), "time"),
			duration.ShortHumanDuration(max(0, time.Since(event.LastSeen))), event.Message)
	})
	p.list("policy", len(trace.Policies), func(i int) string {
		policy := trace.Policies[i]
		return "NetworkPolicy " + policy.Namespace + "/" + policy.Name + " may be the cause. " + policy.Message
	})
}

// list is like field, but shows up to maxListed entries.
func (p *page) list(label string, count int, entry func(int) string) {
	for i := range min(count, maxListed) {
		p.field(label, []string{entry(i)}, p.prose)
		label = ""
	}
	if count > maxListed {
		p.field("", []string{fmt.Sprintf("and %d more; -o json lists all", count-maxListed)}, p.faint)
	}
}
