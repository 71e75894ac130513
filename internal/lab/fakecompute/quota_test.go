package fakecompute

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAQuotaRefillsOnlyOnTheMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQuota(2, time.Minute)
		for i, step := range []struct {
			after time.Duration
			want  bool
		}{
			{0, true}, {0, true}, {0, false}, {59 * time.Second, false},
			{time.Second, true},
			// What was not used is not carried over.
			{5 * time.Minute, true}, {0, true}, {0, false},
		} {
			time.Sleep(step.after)
			if got := q.allow(); got != step.want {
				t.Errorf("request %d: allowed is %t", i, got)
			}
		}
	})
}
