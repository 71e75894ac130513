package controller

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeplumb/plumb/finding"
)

const (
	// MaxLine is the longest line of a condition's message, in bytes.
	MaxLine = 1024
	// minLine is how far lines may be truncated to make room for others.
	minLine = 128
	// maxMessage stays under the 32,768 bytes that a condition's message may have, with room for the closing count.
	maxMessage = 32000

	ellipsis = "…"
)

// FitLines sorts lines and fits them into a condition's message. It first truncates
// the longest lines. If that is not enough, it ends with a count of the lines left out.
func FitLines(lines []string) []string {
	lines = slices.Sorted(slices.Values(lines))
	width := MaxLine
	for width > minLine && sizeAt(lines, width) > maxMessage {
		width -= minLine / 4
	}
	size := 0
	for i := range lines {
		lines[i] = Truncate(lines[i], width)
		size += len(lines[i]) + 1
		if size > maxMessage {
			return append(lines[:i], fmt.Sprintf("%s and %d more", ellipsis, len(lines)-i))
		}
	}
	return lines
}

// sizeAt is the size of the message if each line is truncated to width.
func sizeAt(lines []string, width int) (size int) {
	for _, line := range lines {
		size += min(len(line), width) + 1
	}
	return size
}

// Cause formats a result's reason and message as "Reason: message".
func Cause(reason finding.Reason, message string) string {
	if reason == "" {
		return message
	}
	return string(reason) + ": " + message
}

// Truncate cuts text to at most limit bytes, and marks the cut with an ellipsis.
func Truncate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}
