package report

import (
	"bufio"
	"crypto/sha256"
	_ "embed" // For the page's HTML, CSS and script.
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

// HTML writes a self-contained page. The report is embedded as JSON with <, > and & escaped, and the script renders it only as text.
// The page's Content-Security-Policy blocks every other script and all network requests.
func HTML(w io.Writer, report *finding.Report) error {
	policy := "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; " +
		"style-src " + cspHash(htmlStyle) + "; script-src " + cspHash(htmlScript)
	filled := strings.NewReplacer("{{policy}}", policy, "{{style}}", htmlStyle, "{{script}}", htmlScript).Replace(htmlPage)
	head, tail, _ := strings.Cut(filled, "{{report}}")
	out := bufio.NewWriter(w)
	_, _ = out.WriteString(head)
	if err := json.NewEncoder(out).Encode(report); err != nil {
		return err
	}
	_, _ = out.WriteString(tail)
	return out.Flush()
}

// cspHash hashes an inline script or style. It normalizes line endings as a browser does, since a checkout may have CRLF.
func cspHash(inline string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(inline, "\r\n", "\n")))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
