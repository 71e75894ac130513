package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"golang.org/x/term"

	"github.com/kubeplumb/plumb/internal/report"
)

// terminalSize is zero for anything but a terminal that understands escape sequences.
func terminalSize(file *os.File) (width, height int) {
	width, height, err := term.GetSize(int(file.Fd()))
	if err != nil || os.Getenv("TERM") == "dumb" || !enableEscapes(file) {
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

// live is a few lines on a terminal that are redrawn in place. Anywhere else it shows nothing.
type live struct {
	out   *os.File
	drawn int
}

func newLive(out *os.File) *live { return &live{out: out} }

// show replaces what was shown before.
func (l *live) show(entries ...string) {
	width, height := terminalSize(l.out)
	if width == 0 {
		return
	}
	var frame strings.Builder
	if l.drawn > 0 {
		fmt.Fprintf(&frame, "\x1b[%dA\x1b[J", l.drawn)
	}
	// A line that the terminal wrapped or scrolled away could not be erased.
	rows := fit(entries, width-1, max(1, height-1))
	for _, row := range rows {
		frame.WriteString(row + "\n")
	}
	l.drawn = len(rows)
	_, _ = l.out.WriteString(frame.String())
}

// fit wraps entries into at most height rows of width characters. If they need more, the last row counts those not shown in full.
func fit(entries []string, width, height int) (rows []string) {
	const indent = "    "
	whole := 0
	for _, entry := range entries {
		for line := range strings.SplitSeq(entry, "\n") {
			wrapped := wordwrap.WrapString(line, uint(max(1, width-len(indent)-1)))
			rows = append(rows, strings.Split(strings.ReplaceAll(wrapped, "\n", "\n"+indent), "\n")...)
		}
		if len(rows) < height {
			whole++
		}
		if len(rows) > height {
			break
		}
	}
	switch {
	case len(rows) <= height:
	case height > 1:
		rows = append(rows[:height-1], fmt.Sprintf("  and %d more", len(entries)-whole))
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

// stdin is standard input if files name it. It ends with ctx, so that an interrupt need not wait for the writer.
func stdin(ctx context.Context, files []string) io.Reader {
	if !slices.Contains(files, "-") {
		return nil
	}
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(writer, os.Stdin)
		writer.CloseWithError(err)
	}()
	return reader
}
