package report

import (
	"bufio"
	"fmt"
	"io"

	"github.com/kubeplumb/plumb/finding"
)

// Explain writes one reason's entry.
func (s Style) Explain(w io.Writer, entry finding.Entry) error {
	p := &page{Style: s, out: bufio.NewWriter(w)}
	p.line(p.bold(string(entry.Reason)), p.faint("  (hop: "+entry.Hop+")"))
	p.line("  ", p.wrap(entry.Meaning, 2))
	p.field("causes", []string{entry.Causes}, p.prose)
	p.field("fix", []string{entry.Fix}, p.prose)
	p.field("wait", []string{string(entry.Wait)}, p.prose)
	return p.out.Flush()
}

// Reasons lists every reason under its hop.
func (s Style) Reasons(w io.Writer) error {
	p := &page{Style: s, out: bufio.NewWriter(w)}
	hop := ""
	for _, entry := range finding.Catalogue() {
		label := ""
		if entry.Hop != hop {
			label, hop = entry.Hop, entry.Hop
		}
		p.line(p.faint(fmt.Sprintf("%-12s", label)), string(entry.Reason))
	}
	return p.out.Flush()
}
