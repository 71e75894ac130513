package labtest

import (
	"context"
	"testing"

	"github.com/kubeplumb/plumb/internal/lab"
)

// RemoveAfter removes an app or a stage when the test ends.
func RemoveAfter(t *testing.T, installed interface{ Remove(context.Context) error }) {
	t.Cleanup(func() {
		// The test's own context has ended by now.
		if err := installed.Remove(context.Background()); err != nil {
			t.Error(err)
		}
	})
}

// ArgumentFor is the KIND/NAME of an app's referrer.
func ArgumentFor(app *lab.App) string { return string(app.Kind) + "/" + app.Referrer().GetName() }

// FailOnLeftovers fails the test if it leaves objects behind that later tests would see, and removes them.
// Call it first, so that it runs after the test's other cleanups.
func FailOnLeftovers(t *testing.T, cluster *lab.Lab) {
	t.Helper()
	before, err := cluster.SharedObjects(t.Context())
	Must(t, err)
	t.Cleanup(func() {
		if err := cluster.RemoveLeftovers(context.Background(), before); err != nil {
			t.Error(err)
		}
	})
}
