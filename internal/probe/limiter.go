package probe

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/memo"
	"github.com/kubeplumb/plumb/internal/sleep"
)

const (
	// maxActive is how many probes may load the API server at once. A probe stops counting as active once it has taken much
	// longer than others do: waiting on dropped packets costs nothing, so many such probes overlap and take one timeout together.
	maxActive = 48
	// minActiveTime is the least time for which a running probe counts as active.
	minActiveTime = 200 * time.Millisecond
	// maxRunning bounds all probes, active or not.
	maxRunning = 1024
	// maxTunnels bounds memory: each tunnel's SPDY session holds a compressor of over 1 MiB.
	maxTunnels = 128
	// Few tunnels to apps are new at any time, which saves that memory. Many may stay open, so that apps which hang cost one timeout.
	maxNewAppTunnels = 24
	maxAppTunnels    = 256
	// burstCooldown is how long after a burst its last probes may still be slowed by it.
	burstCooldown = 30 * time.Second
)

// limiter bounds the probes that run at once, so that they do not make each other time out. Rounds can share one.
type limiter struct {
	// owner outlives every round that shares the limiter, and so runs the latency sampler.
	owner *Round
	// active, running and tunnels are semaphores. So is scraping, since the API server's metrics are costly to write out.
	active, running, tunnels, scraping chan struct{}
	appTunnels, newAppTunnels          chan struct{}
	// unfinished counts the probes that have yet to end, and queued those that have yet to start.
	unfinished, queued atomic.Int32
	// lastBurst is when there were last more than maxActive unfinished probes.
	lastBurst atomic.Pointer[time.Time]
	// answerTime is how long probes take that get an answer. handshakeTime is the same for tunnels, which no handler delays.
	answerTime, handshakeTime movingAverage
	latency                   latencySampler
	// apiServers is how many the cluster has, or zero until that is read. It is kept here so that it is read once for all rounds.
	apiServers atomic.Int32

	// These keep the requests to apps few.
	budget     budget
	pacer      pacer
	perBackend memo.Map[types.NamespacedName, chan struct{}]
}

func newLimiter(owner *Round) *limiter {
	return &limiter{
		owner:    owner,
		active:   make(chan struct{}, maxActive),
		running:  make(chan struct{}, maxRunning),
		tunnels:  make(chan struct{}, maxTunnels),
		scraping: make(chan struct{}, 1),

		appTunnels:    make(chan struct{}, maxAppTunnels),
		newAppTunnels: make(chan struct{}, maxNewAppTunnels),
	}
}

// runLimited runs a probe when there is room, unless ctx has ended by then.
func (l *limiter) runLimited(ctx context.Context, probe func()) {
	l.unfinished.Add(1)
	defer l.unfinished.Add(-1)
	l.queued.Add(1)
	l.running <- struct{}{}
	defer func() { <-l.running }()
	l.active <- struct{}{}
	l.queued.Add(-1)
	if l.unfinished.Load() > maxActive {
		l.lastBurst.Store(new(time.Now()))
	}
	l.sampleLatencyInBurst()

	probing, done := context.WithCancel(ctx)
	defer done()
	start := time.Now()
	go func() {
		waitUntil(probing, func() time.Time { return start.Add(max(minActiveTime, 3*l.answerTime.get(), l.latency.congestion())) })
		<-l.active
	}()
	if ctx.Err() == nil {
		probe()
	}
}

// sampleLatencyInBurst starts the latency sampler if there is a burst and it is not running.
func (l *limiter) sampleLatencyInBurst() {
	if !l.inBurst() || !l.latency.running.CompareAndSwap(false, true) {
		return
	}
	needed := func() bool { return l.unfinished.Load() > 0 && l.inBurst() }
	l.owner.background.Go(func() { l.latency.run(l.owner.ctx, l.owner.client, needed) })
}

// QueueWith makes a new round's probes take turns with those of another, which must be closed last.
func (r *Round) QueueWith(other *Round) { r.limiter = other.limiter }

// inBurst reports whether there are, or lately were, more probes than may be active at once.
func (l *limiter) inBurst() bool {
	if l.unfinished.Load() > maxActive {
		return true
	}
	last := l.lastBurst.Load()
	return last != nil && time.Since(*last) < burstCooldown
}

// Congested reports whether probes are slow because there are many of them.
func (l *limiter) Congested() bool {
	return l.queued.Load() > 0 || l.latency.congestion() > time.Second
}

// queueingDelay is the delay that a burst of probes may cause itself, and that is therefore not held against a backend.
func (l *limiter) queueingDelay() time.Duration {
	if !l.inBurst() {
		return 0
	}
	return 2 * max(l.handshakeTime.get(), l.latency.congestion())
}

// timesOut waits for the deadline plus the queueing delay. It returns false if ctx ends first.
func (l *limiter) timesOut(ctx context.Context, deadline time.Time) bool {
	return waitUntil(ctx, func() time.Time { return deadline.Add(l.queueingDelay()) })
}

// waitUntil waits for a deadline that may move. It returns false if ctx ends first.
func waitUntil(ctx context.Context, deadline func() time.Time) bool {
	for left := time.Until(deadline()); left > 0; left = time.Until(deadline()) {
		if !sleep.For(ctx, min(left, minActiveTime)) {
			return false
		}
	}
	return ctx.Err() == nil
}
