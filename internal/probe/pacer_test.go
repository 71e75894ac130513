package probe

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func pacedRound(ctx context.Context, shared *limiter) *Round {
	return &Round{Options: Options{Retried: true}, ctx: ctx, limiter: shared}
}

func TestPacerRepeatsOnceASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared, visits := &limiter{}, map[int]int{}
		for range 30 {
			for host := range 2 {
				visit := func() *Visited {
					visits[host]++
					return &Visited{}
				}
				if pacedRound(t.Context(), shared).paced(visitOf(0, host, 1).key(), visit) == nil {
					t.Fatal("a round got no result")
				}
			}
			time.Sleep(repeatInterval / 10)
		}
		if visits[0] != 3 || visits[1] != 3 {
			t.Errorf("visits in three seconds: %v", visits)
		}
		time.Sleep(repeatInterval)
		synctest.Wait()
		if len(shared.pacer.latest) > 0 {
			t.Errorf("the pacer still holds %v", shared.pacer.latest)
		}
	})
}

func TestPacerDropsWhatAClosedRoundSaw(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared, key, start := &limiter{}, visitOf(0, 0, 1).key(), time.Now()
		closed, cancel := context.WithCancel(t.Context())
		cancel()
		pacedRound(closed, shared).paced(key, func() *Visited { return &Visited{} })

		fresh := &Visited{}
		if got := pacedRound(t.Context(), shared).paced(key, func() *Visited { return fresh }); got != fresh {
			t.Error("the next round got the closed one's result")
		}
		if waited := time.Since(start); waited != repeatInterval {
			t.Errorf("the request was repeated after %s", waited)
		}
	})
}
