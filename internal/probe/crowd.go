package probe

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/kubeplumb/plumb/internal/sleep"
)

// A probe counts as busy only until it has taken much longer than others do: one that waits on dropped packets costs
// nothing, so many of those overlap and together take one timeout. Probes that slow each other down stay busy.
const (
	busyProbes = 48
	busyFor    = 200 * time.Millisecond
	openProbes = 1024
	// openTunnels bounds memory: each tunnel's SPDY session holds a compressor of over 1 MiB.
	openTunnels = 128
	// crowdedFor is how long a crowd's last probes may still feel it.
	crowdedFor = 30 * time.Second
)

// crowd keeps probes from making each other time out.
type crowd struct {
	// owner outlives every round that queues with it, and so runs the gauge.
	owner               *Round
	busy, open, tunnels chan struct{}
	// size counts the probes that have yet to end, and waiting those that have yet to start.
	size, waiting atomic.Int32
	lastLarge     atomic.Pointer[time.Time]
	// answers is how long probes take that get one. handshaking is the same for tunnels, which no handler delays.
	answers, handshaking average
	gauge                gauge
	// scraping lets one round at a time read the API server's metrics, which are costly to write out.
	scraping chan struct{}
	// apiServers is how many the cluster has, or zero until that is read.
	apiServers atomic.Int32
}

func newCrowd(owner *Round) *crowd {
	return &crowd{
		owner: owner, busy: make(chan struct{}, busyProbes), open: make(chan struct{}, openProbes),
		tunnels: make(chan struct{}, openTunnels), scraping: make(chan struct{}, 1),
	}
}

// admit runs a probe when there is room, unless ctx has ended by then.
func (r *Round) admit(ctx context.Context, probe func()) {
	c := r.crowd
	c.size.Add(1)
	defer c.size.Add(-1)
	c.waiting.Add(1)
	c.open <- struct{}{}
	defer func() { <-c.open }()
	c.busy <- struct{}{}
	c.waiting.Add(-1)
	running, done := context.WithCancel(ctx)
	defer done()
	if c.size.Load() > busyProbes {
		c.lastLarge.Store(new(time.Now()))
	}
	if c.large() && c.gauge.running.CompareAndSwap(false, true) {
		c.owner.helpers.Go(func() { c.gauge.run(c.owner.ctx, r.client, func() bool { return c.size.Load() > 0 && c.large() }) })
	}
	start := time.Now()
	go func() {
		await(running, func() time.Time { return start.Add(max(busyFor, 3*c.answers.get(), c.gauge.congestion())) })
		<-c.busy
	}()
	if ctx.Err() == nil {
		probe()
	}
}

// QueueWith makes a new round's probes take turns with those of another, which must be closed last.
func (r *Round) QueueWith(other *Round) { r.crowd = other.crowd }

func (c *crowd) large() bool {
	last := c.lastLarge.Load()
	return c.size.Load() > busyProbes || last != nil && time.Since(*last) < crowdedFor
}

// Congested reports whether probes are slow because there are many of them.
func (c *crowd) Congested() bool { return c.waiting.Load() > 0 || c.gauge.congestion() > time.Second }

// allowance is the delay that may be the crowd's own doing, and so is not held against a backend.
func (c *crowd) allowance() time.Duration {
	if !c.large() {
		return 0
	}
	return 2 * max(c.handshaking.get(), c.gauge.congestion())
}

// outlasts reports whether ctx is still running at the deadline, put off by the allowance.
func (c *crowd) outlasts(ctx context.Context, deadline time.Time) bool {
	return await(ctx, func() time.Time { return deadline.Add(c.allowance()) })
}

// await reports whether a deadline, which may move, came before ctx ended.
func await(ctx context.Context, deadline func() time.Time) bool {
	for left := time.Until(deadline()); left > 0; left = time.Until(deadline()) {
		if !sleep.For(ctx, min(left, busyFor)) {
			return false
		}
	}
	return ctx.Err() == nil
}

// average favours recent samples. It may lose one that comes at the same moment as another.
type average struct{ value atomic.Int64 }

func (a *average) get() time.Duration { return time.Duration(a.value.Load()) }

func (a *average) add(sample time.Duration) {
	if old := a.get(); old > 0 {
		sample = old + (sample-old)/8
	}
	a.value.Store(int64(sample))
}
