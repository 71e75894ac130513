package report

import (
	"strings"

	"github.com/fatih/color"
	"github.com/mitchellh/go-wordwrap"

	"github.com/kubeplumb/plumb/finding"
)

// Style says how text is laid out. The zero value suits a log: no colour, and no wrapping to get in grep's way.
type Style struct {
	Colour bool
	// Width is the terminal's, or zero.
	Width int
}

// maxWidth keeps lines readable in a wide terminal.
const maxWidth = 110

func (s Style) paint(words string, attributes ...color.Attribute) string {
	if !s.Colour {
		return words
	}
	brush := color.New(attributes...)
	brush.EnableColor()
	return brush.Sprint(words)
}

func (s Style) faint(words string) string { return s.paint(words, color.Faint) }

func (s Style) bold(words string) string { return s.paint(words, color.Bold) }

// Verdict paints words in a verdict's colour, after its symbol.
func (s Style) Verdict(verdict finding.Verdict, words string) string {
	switch verdict {
	case finding.Healthy:
		return s.paint("✓ "+words, color.FgGreen, color.Bold)
	case finding.Broken:
		return s.paint("✗ "+words, color.FgRed, color.Bold)
	case finding.Degraded, finding.AtRisk:
		return s.paint("! "+words, color.FgYellow, color.Bold)
	case finding.Unverified:
		return s.paint("? "+words, color.FgCyan)
	default:
		return s.faint("- " + words)
	}
}

// wrap breaks prose that starts at column indent, and indents the lines after the first as far.
func (s Style) wrap(prose string, indent int) string {
	room := min(s.Width, maxWidth) - indent
	if room < 30 {
		return prose
	}
	return strings.ReplaceAll(wordwrap.WrapString(prose, uint(room)), "\n", "\n"+strings.Repeat(" ", indent))
}
