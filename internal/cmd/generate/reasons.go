package main

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/kubeplumb/plumb/finding"
)

const introduction = `<!-- Generated from finding/catalogue.go by make generate. Do not edit. -->

# Reasons

A reason is a stable name for a root cause, the same in every output format. ` + "`plumb explain REASON`" + ` prints its entry.
To keep a known fault in the report and out of the exit code, list its reason in the annotation
` + "`" + finding.IgnoreAnnotation + `: "Reason,..."` + "`" + ` on the referring object.

| hop | reasons |
|---|---|`

func reasonsPage() []byte {
	var hops []string
	links := map[string][]string{}
	var entries bytes.Buffer
	for _, entry := range finding.Catalogue() {
		if links[entry.Hop] == nil {
			hops = append(hops, entry.Hop)
		}
		links[entry.Hop] = append(links[entry.Hop], fmt.Sprintf("[%s](#%s)", entry.Reason, strings.ToLower(string(entry.Reason))))
		fmt.Fprintf(&entries, "\n## %s\n\n%s\n\n- **Causes:** %s\n- **Fix:** %s\n- **A wait** %s.\n",
			entry.Reason, entry.Meaning, entry.Causes, entry.Fix, entry.Wait)
	}
	out := fmt.Appendln(nil, introduction)
	for _, hop := range hops {
		out = fmt.Appendf(out, "| %s | %s |\n", hop, strings.Join(links[hop], ", "))
	}
	return append(out, entries.Bytes()...)
}
