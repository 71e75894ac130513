package text

import "strings"

// Capitalize makes a sentence of a clause that starts with an ASCII letter.
func Capitalize(clause string) string { return strings.ToUpper(clause[:1]) + clause[1:] }

// If returns the words if the condition holds, and otherwise the empty string.
func If(condition bool, words string) string {
	if condition {
		return words
	}
	return ""
}

// WithArticle is "an Ingress" or "a Route".
func WithArticle(noun string) string {
	if strings.ContainsAny(noun[:1], "AEIOUaeiou") {
		return "an " + noun
	}
	return "a " + noun
}
