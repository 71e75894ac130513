// Package text words lists and counts, and keeps text from a cluster inert.
package text

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"al.essio.dev/pkg/shellescape"
)

// Printable spells out whatever a terminal would act on or hide: control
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

const clipLength = 300

// Clip makes one short line of text that others wrote.
func Clip(s string) string {
	s = strings.Join(strings.Fields(s), " ")
	if utf8.RuneCountInString(s) <= clipLength {
		return s
	}
	return fmt.Sprintf("%.*s…", clipLength, s)
}

// Command is a command line that a shell splits back into exactly args.
func Command(args ...string) string { return shellescape.QuoteCommand(args) }

// Kubectl is a command line on an object in a namespace, or in none.
func Kubectl(namespace string, args ...string) string {
	if namespace != "" {
		args = append([]string{"-n", namespace}, args...)
	}
	return "kubectl " + Command(args...)
}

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

const listLength = 6

// And is "a, b and c". A long list ends in "and 9 more".
func And(items []string) string { return list(items, "and") }

// Or is "a, b or c". A long list ends in "or 9 more".
func Or(items []string) string { return list(items, "or") }

func list(items []string, conjunction string) string {
	switch n := len(items); {
	case n < 2:
		return strings.Join(items, "")
	case n > listLength:
		return fmt.Sprintf("%s %s %d more", strings.Join(items[:listLength-1], ", "), conjunction, n-listLength+1)
	default:
		return strings.Join(items[:n-1], ", ") + " " + conjunction + " " + items[n-1]
	}
}
