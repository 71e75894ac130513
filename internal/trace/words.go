package trace

import "strings"

func capitalized(sentence string) string { return strings.ToUpper(sentence[:1]) + sentence[1:] }

func ifSo(condition bool, words string) string {
	if condition {
		return words
	}
	return ""
}

// colon ends a line of advice, which commands may follow.
func colon(commands []string) string {
	if len(commands) == 0 {
		return "."
	}
	return ":"
}
