package gce

import (
	"context"
	"slices"
	"time"

	"google.golang.org/api/googleapi"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/text"
)

// missingScopes are the scopes that a list left out while answering 200.
type missingScopes struct{ sets.Set[string] }

// harmlessWarnings are the codes that do not mean that a scope was left out.
var harmlessWarnings = []string{"NO_RESULTS_ON_PAGE", "DEPRECATED_RESOURCE_USED", "DEPRECATED_TYPE_USED", "EXPERIMENTAL_TYPE_USED"}

// addWarning counts a scope as missing, unless its warning is known to be harmless.
func (m missingScopes) addWarning(scope, code string) {
	if !slices.Contains(harmlessWarnings, code) {
		m.Insert(scope)
	}
}

// pageReader reads the page that its options ask for, and returns the next one's token.
type pageReader func(context.Context, missingScopes, ...googleapi.CallOption) (next string, err error)

// pages reads a whole list, and fails with Partial if that leaves out a scope.
func (c *Client) pages(ctx context.Context, method, zone string, page pageReader) error {
	missing := missingScopes{sets.New[string]()}
	var from []googleapi.CallOption
	for {
		var next string
		err := c.read(ctx, method, zone, func(ctx context.Context) (err error) {
			next, err = page(ctx, missing, from...)
			return err
		})
		if err != nil {
			return err
		}
		if next == "" {
			break
		}
		from = []googleapi.CallOption{googleapi.QueryParameter("pageToken", next)}
	}
	if missing.Len() == 0 {
		return nil
	}
	err := &Error{Partial, text.Printable("the list leaves out " + text.And(sets.List(missing.Set)))}
	countFailure(method, err)
	return err
}

// QuotaWait is how long a rate limit may last before it counts as a failure. Compute Engine's
// quotas refill once a minute, and other requests may use up one refill.
const QuotaWait = 150 * time.Second

// read sends one read, and repeats it while it is rate limited. A list that gave up would start
// again from its first page, and never finish if it needs more than one minute's quota.
func (c *Client) read(ctx context.Context, method, zone string, send func(context.Context) error) error {
	deadline := time.Now().Add(QuotaWait)
	for {
		err := c.call(ctx, method, zone, send)
		if CauseOf(err) != Throttled || time.Now().After(deadline) {
			return err
		}
	}
}
