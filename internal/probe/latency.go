package probe

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/sleep"
)

const (
	// queuesPerProbe is about how many times a probe waits in a queue, where the sampler's request waits once.
	queuesPerProbe = 8
	sampleTimeout  = 4 * time.Second
	sampleInterval = 200 * time.Millisecond
	// maxRoundTrip is the most of a sample that is put down to distance.
	maxRoundTrip = 200 * time.Millisecond
)

// latencySampler measures how congested the API server is, by timing a request that costs it nothing.
// Before any probe has an answer, only that tells backends that hang from an API server that is overloaded.
type latencySampler struct {
	running atomic.Bool
	// sent is when the request in flight was sent, or nil if there is none.
	sent    atomic.Pointer[time.Time]
	average movingAverage
	// roundTrip is the fastest sample, in nanoseconds.
	roundTrip atomic.Int64
}

// run takes samples for as long as they are needed.
func (s *latencySampler) run(ctx context.Context, client *kube.Client, needed func() bool) {
	defer s.running.Store(false)
	for needed() {
		took := s.sample(ctx, client)
		if ctx.Err() != nil {
			return
		}
		s.average.add(took)
		if fastest := time.Duration(s.roundTrip.Load()); fastest == 0 || took < fastest {
			s.roundTrip.Store(int64(min(took, maxRoundTrip)))
		}
		if !sleep.For(ctx, sampleInterval) {
			return
		}
	}
}

func (s *latencySampler) sample(ctx context.Context, client *kube.Client) time.Duration {
	ctx, cancel := context.WithTimeout(ctx, sampleTimeout)
	defer cancel()
	start := time.Now()
	s.sent.Store(&start)
	defer s.sent.Store(nil)
	// A refusal takes as long as an answer.
	_, _ = client.Do(ctx, kube.Request{Path: "/version"})
	return time.Since(start)
}

// congestion is how long a probe may spend in queues now. Distance alone adds little to it.
func (s *latencySampler) congestion() time.Duration {
	if !s.running.Load() {
		return 0
	}
	took := s.average.get()
	if sent := s.sent.Load(); sent != nil {
		took = max(took, time.Since(*sent))
	}
	return queuesPerProbe * max(0, took-time.Duration(s.roundTrip.Load()))
}

// movingAverage is an average of durations that favours recent ones. It may lose one that comes at the same moment as another.
type movingAverage struct{ value atomic.Int64 }

func (a *movingAverage) get() time.Duration { return time.Duration(a.value.Load()) }

func (a *movingAverage) add(sample time.Duration) {
	if old := a.get(); old > 0 {
		sample = old + (sample-old)/8
	}
	a.value.Store(int64(sample))
}
