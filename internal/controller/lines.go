package controller

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeplumb/plumb/finding"
)

const (
	// maxMessage leaves room for the last line under the 32,768 that a condition's message may have.
	maxMessage = 32000
	// A line is cut to make room for others, but not below minLine.
	minLine, maxLine = 128, 1024
)

// Lines sorts lines and fits them into a condition's message: first by cutting
// the longest, and then by ending with a count of those left out.
func Lines(lines []string) []string {
	lines = slices.Sorted(slices.Values(lines))
	size := func(width int) (total int) {
		for _, line := range lines {
			total += min(len(line), width) + 1
		}
		return total
	}
	width := maxLine
	for width > minLine && size(width) > maxMessage {
		width -= minLine / 4
	}
	total := 0
	for i := range lines {
		lines[i] = Shorten(lines[i], width)
		if total += len(lines[i]) + 1; total > maxMessage {
			return append(lines[:i], fmt.Sprintf("%s and %d more", ellipsis, len(lines)-i))
		}
	}
	return lines
}

const ellipsis = "…"

// LeftOut reports whether a result of Lines ends with a count.
func LeftOut(lines []string) bool {
	return len(lines) > 0 && strings.HasPrefix(lines[len(lines)-1], ellipsis)
}

// Cause is a result's reason and message.
func Cause(reason finding.Reason, message string) string {
	if reason == "" {
		return message
	}
	return string(reason) + ": " + message
}

// Shorten cuts text to at most limit bytes.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}
