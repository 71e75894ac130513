package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"golang.org/x/term"

	"github.com/kubeplumb/plumb/internal/report"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// terminalSize is zero for anything but a terminal that understands escape sequences.
func terminalSize(file *os.File) (width, height int) {
	width, height, err := term.GetSize(int(file.Fd()))
	if err != nil || isLog(file) || os.Getenv("TERM") == "dumb" || !enableEscapes(file) {
		return 0, 0
	}
	if width == 0 {
		return 80, 24
	}
	return width, height
}

func styleOf(file *os.File) report.Style {
	width, _ := terminalSize(file)
	return report.Style{Width: width, Colour: width > 0 && os.Getenv("NO_COLOR") == ""}
}

// statusLines is a few lines on a terminal that are redrawn in place. Anywhere else it shows nothing.
type statusLines struct {
	out   *os.File
	drawn int
}

func newStatusLines(out *os.File) *statusLines { return &statusLines{out: out} }

func (l *statusLines) clear() { l.show() }

// show replaces what was shown before.
func (l *statusLines) show(entries ...string) {
	width, height := terminalSize(l.out)
	if width == 0 {
		return
	}
	var frame strings.Builder
	if l.drawn > 0 {
		fmt.Fprintf(&frame, "\x1b[%dA\x1b[J", l.drawn)
	}
	// A line that the terminal wrapped or scrolled away could not be erased.
	rows := fitRows(entries, width-1, max(1, height-1))
	for _, row := range rows {
		frame.WriteString(row + "\n")
	}
	l.drawn = len(rows)
	_, _ = l.out.WriteString(frame.String())
}

// fitRows wraps entries into at most height rows of width characters. If they do not fit, the last row says how many are left out.
func fitRows(entries []string, width, height int) (rows []string) {
	const indent = "    "
	fullyShown := 0
	for _, entry := range entries {
		for line := range strings.SplitSeq(entry, "\n") {
			wrapped := wordwrap.WrapString(line, uint(max(1, width-len(indent)-1)))
			rows = append(rows, strings.Split(strings.ReplaceAll(wrapped, "\n", "\n"+indent), "\n")...)
		}
		if len(rows) < height {
			fullyShown++
		}
		if len(rows) > height {
			break
		}
	}
	switch {
	case len(rows) <= height:
	case height > 1:
		rows = append(rows[:height-1], fmt.Sprintf("  and %d more", len(entries)-fullyShown))
	case len(entries) > 1:
		more := fmt.Sprintf("; and %d more", len(entries)-1)
		rows = []string{fmt.Sprintf("%.*s%s", max(0, width-len(more)), rows[0], more)}
	default:
		rows = rows[:1]
	}
	for i, row := range rows {
		rows[i] = fmt.Sprintf("%.*s", width, row)
	}
	return rows
}
