package controller

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestLinesFitACondition(t *testing.T) {
	for _, c := range []struct{ count, length, wantKept int }{{0, 0, 0}, {1, 50000, 1}, {200, 300, 200}, {5000, 300, 248}} {
		var lines []string
		for i := c.count; i > 0; i-- {
			lines = append(lines, fmt.Sprintf("hook-%05d: %s", i, strings.Repeat("é", c.length)))
		}
		got := FitLines(lines)
		message, kept := strings.Join(got, "\n"), len(got)
		if kept > 0 && strings.HasPrefix(got[kept-1], ellipsis) {
			if kept--; !strings.HasSuffix(message, fmt.Sprintf("and %d more", c.count-kept)) {
				t.Errorf("%+v ends in %q", c, got[kept])
			}
		}
		if len(message) > 32768 || !utf8.ValidString(message) || !slices.IsSorted(got) || kept < c.wantKept {
			t.Errorf("%+v: %d bytes in %d lines", c, len(message), kept)
		}
	}
}
