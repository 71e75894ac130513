package controller

import "strings"

// LeftOut reports whether a result of Lines ends with a count.
func LeftOut(lines []string) bool {
	return len(lines) > 0 && strings.HasPrefix(lines[len(lines)-1], ellipsis)
}
