// Package text formats lists, counts and commands, and makes text from a cluster safe to print.
package text

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"al.essio.dev/pkg/shellescape"
)

// Printable escapes whatever a terminal would act on or hide: control
// characters, line breaks, direction overrides and bytes that are not UTF-8.
func Printable(s string) string {
	hidden := func(r rune) bool { return r == utf8.RuneError || !unicode.IsGraphic(r) }
	if !strings.ContainsFunc(s, hidden) {
		return s
	}
	var out strings.Builder
	for _, r := range s {
		if hidden(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

const maxClipLength = 300

// Clip shortens text from outside plumb to one line of limited length.
func Clip(s string) string {
	s = strings.Join(strings.Fields(s), " ")
	if utf8.RuneCountInString(s) <= maxClipLength {
		return s
	}
	return fmt.Sprintf("%.*s…", maxClipLength, s)
}

// Command returns a command line that a shell splits back into exactly args.
func Command(args ...string) string { return shellescape.QuoteCommand(args) }

// Count is "1 pod" or "2 pods".
func Count(n int, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case strings.HasSuffix(noun, "s"):
		return strconv.Itoa(n) + " " + noun + "es"
	default:
		return strconv.Itoa(n) + " " + noun + "s"
	}
}

const maxListItems = 6

// And is "a, b and c". A long list ends in "and 9 more".
func And(items []string) string { return list(items, "and") }

// Or is "a, b or c". A long list ends in "or 9 more".
func Or(items []string) string { return list(items, "or") }

func list(items []string, conjunction string) string {
	switch n := len(items); {
	case n < 2:
		return strings.Join(items, "")
	case n > maxListItems:
		return fmt.Sprintf("%s %s %d more", strings.Join(items[:maxListItems-1], ", "), conjunction, n-maxListItems+1)
	default:
		return strings.Join(items[:n-1], ", ") + " " + conjunction + " " + items[n-1]
	}
}
