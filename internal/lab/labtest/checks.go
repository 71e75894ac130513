// Package labtest has what the test suites share: running plumb and its
// controller, and judging what they print.
package labtest

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/kubeplumb/plumb/internal/lab"
)

// Must ends the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually ends the test if [lab.Eventually] gives up.
func Eventually(t *testing.T, try func(context.Context) error) {
	t.Helper()
	Must(t, lab.Eventually(t.Context(), try))
}

// Contains says which of the words text lacks.
func Contains(text string, words ...string) error {
	for _, word := range words {
		if !strings.Contains(text, word) {
			return fmt.Errorf("%q is not in:\n%s", word, text)
		}
	}
	return nil
}
