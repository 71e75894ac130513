package report

import (
	"bufio"
	"crypto/sha256"
	_ "embed" // The page's parts.
	"encoding/base64"
	"encoding/json"
	"io"
	"strings"

	"github.com/kubeplumb/plumb/finding"
)

var (
	//go:embed html/page.html
	htmlPage string
	//go:embed html/page.css
	htmlStyle string
	//go:embed html/page.js
	htmlScript string
)

// HTML writes one page that needs nothing beside it. The report goes in as JSON, with <, > and & escaped,
// and the script only ever makes text of it. The page's policy lets no other script run, and nothing load.
func HTML(w io.Writer, report *finding.Report) error {
	head, tail, _ := strings.Cut(strings.NewReplacer(
		"{{policy}}", "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src "+digest(htmlStyle)+"; script-src "+digest(htmlScript),
		"{{style}}", htmlStyle, "{{script}}", htmlScript,
	).Replace(htmlPage), "{{report}}")
	out := bufio.NewWriter(w)
	_, _ = out.WriteString(head)
	if err := json.NewEncoder(out).Encode(report); err != nil {
		return err
	}
	_, _ = out.WriteString(tail)
	return out.Flush()
}

// digest is of the text as a browser reads it, whatever line ends a checkout gave it.
func digest(inline string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(inline, "\r\n", "\n")))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
