package gce

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/api/googleapi"
)

var errRateLimited = &Error{Throttled, "rate limited"}

func TestAListOutlastsQuotasThatRefillEachMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pages, perMinute = 25, 10
		client := &Client{overall: rate.NewLimiter(rate.Inf, 1), limiters: map[limiterKey]*rateLimiter{}}
		start, served, refused := time.Now(), 0, 0
		err := client.pages(t.Context(), "list_groups", "", func(context.Context, missingScopes, ...googleapi.CallOption) (string, error) {
			if served == perMinute*(1+int(time.Since(start).Minutes())) {
				refused++
				return "", errRateLimited
			}
			served++
			if served == pages {
				return "", nil
			}
			return "next", nil
		})
		// It needs two refills, should notice each at once, and should ask about once a second meanwhile.
		if took := time.Since(start); err != nil || took > 2*time.Minute+2*time.Second || refused > 150 {
			t.Errorf("ended after %s and %d refusals with %v", took, refused, err)
		}
	})
}

func TestAReadGivesUpOnAQuotaThatNeverRefills(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := &Client{overall: rate.NewLimiter(rate.Inf, 1), limiters: map[limiterKey]*rateLimiter{}}
		if err := client.read(t.Context(), "get", "a", func(context.Context) error { return errRateLimited }); CauseOf(err) != Throttled {
			t.Errorf("got %v", err)
		}
	})
}
