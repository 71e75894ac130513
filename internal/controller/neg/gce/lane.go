package gce

import (
	"context"
	"sync"
	"time"

	"github.com/kubeplumb/plumb/internal/sleep"
)

const (
	// laneWidth bounds the requests that one lane has open.
	laneWidth = 32
	// longestHold is also how late a lane notices that a quota has been refilled.
	longestHold = time.Second
	// longestGap keeps a lane that has lost out to others from falling far behind. Holds do the rest.
	longestGap = 80 * time.Millisecond
)

// lane paces one method in one zone, so that a zone in trouble holds up no other.
// It knows no limit beforehand: it slows down when refused, and creeps back.
type lane struct {
	// head is held by the request that is next, and queues the rest in order.
	head chan struct{}
	open chan struct{}

	mu sync.Mutex
	// gap follows a steady limit. hold waits out a quota that is used up.
	gap, hold       time.Duration
	next, refusedAt time.Time
	streak          int
}

func newLane() *lane {
	return &lane{head: make(chan struct{}, 1), open: make(chan struct{}, laneWidth)}
}

// enter waits for a turn. Unless it fails, the caller must vacate.
func (l *lane) enter(ctx context.Context) error {
	select {
	case l.head <- struct{}{}:
		defer func() { <-l.head }()
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case l.open <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	for wait := l.take(); wait > 0; wait = l.take() {
		if !sleep.For(ctx, wait) {
			l.vacate()
			return ctx.Err()
		}
	}
	return nil
}

// take uses the next turn if it has come, and otherwise says how far off it is.
func (l *lane) take() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	wait := time.Until(l.next)
	if wait <= 0 {
		l.next = time.Now().Add(l.gap)
	}
	return wait
}

func (l *lane) vacate() { <-l.open }

// learn sets the pace by how a request ended.
func (l *lane) learn(sent time.Time, cause Cause) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case cause == Withdrawn:
	case cause != Throttled:
		// The longer nothing is refused, the faster it speeds up, to take over what other lanes have stopped using.
		l.streak = min(l.streak+1, 30)
		l.gap, l.hold = l.gap*time.Duration(100-l.streak)/100, 0
	case sent.Before(l.refusedAt):
		// It was on its way before the last refusal, so it says nothing about the new pace.
	default:
		if l.hold == 0 {
			l.gap = min(l.gap*5/4+time.Millisecond, longestGap)
		}
		l.hold = min(max(2*l.hold, l.gap), longestHold)
		l.refusedAt, l.streak = time.Now(), 0
		l.next = l.refusedAt.Add(l.hold)
	}
}
