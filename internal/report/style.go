package report

import (
	"strings"

	"github.com/fatih/color"
	"github.com/mitchellh/go-wordwrap"

	"github.com/kubeplumb/plumb/finding"
)

// Style says how text is laid out. The zero value suits a log: no colour, and no wrapping, so that grep finds whole messages.
type Style struct {
	Colour bool
	// Width is the terminal's, or zero.
	Width int
}

// maxWidth keeps lines readable in a wide terminal.
const maxWidth = 110

func (s Style) colorize(words string, attributes ...color.Attribute) string {
	if !s.Colour {
		return words
	}
	painter := color.New(attributes...)
	painter.EnableColor()
	return painter.Sprint(words)
}

func (s Style) faint(words string) string { return s.colorize(words, color.Faint) }

func (s Style) bold(words string) string { return s.colorize(words, color.Bold) }

// Verdict returns words in a verdict's colour, after its symbol.
func (s Style) Verdict(verdict finding.Verdict, words string) string {
	switch verdict {
	case finding.Healthy:
		return s.colorize("✓ "+words, color.FgGreen, color.Bold)
	case finding.Broken:
		return s.colorize("✗ "+words, color.FgRed, color.Bold)
	case finding.Degraded, finding.AtRisk:
		return s.colorize("! "+words, color.FgYellow, color.Bold)
	case finding.Unverified:
		return s.colorize("? "+words, color.FgCyan)
	default:
		return s.faint("- " + words)
	}
}

// wrap breaks prose that starts at column indent, and indents the following lines to that column.
func (s Style) wrap(prose string, indent int) string {
	room := min(s.Width, maxWidth) - indent
	if room < 30 {
		return prose
	}
	return strings.ReplaceAll(wordwrap.WrapString(prose, uint(room)), "\n", "\n"+strings.Repeat(" ", indent))
}
