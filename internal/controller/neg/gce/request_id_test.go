package gce

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

func TestWhenARequestIDIsUsedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, ref := &Client{unanswered: map[plan.Ref]request{}}, plan.Ref{Zone: "a", Name: "web"}
		first := c.requestID(ref, "detach x")
		time.Sleep(requestTimeout)
		for _, cause := range []Cause{Unknown, Throttled} {
			c.requestEnded(ref, first, cause)
			if c.requestID(ref, "detach x") != first {
				t.Errorf("a new id after %s", cause)
			}
		}
		c.requestEnded(ref, c.requestID(ref, "attach x"), "")
		c.requestEnded(ref, first, Unknown)
		second := c.requestID(ref, "detach x")
		if second == first {
			t.Error("the same id after the change was undone")
		}
		c.requestEnded(ref, second, Unknown)
		time.Sleep(2 * requestIDLifetime)
		if c.requestID(ref, "detach x") == second {
			t.Error("the same id much later")
		}
	})
}
