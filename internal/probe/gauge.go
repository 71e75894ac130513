package probe

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/sleep"
)

const (
	// turnsPerProbe is about how often a probe queues where the gauge's request queues once.
	turnsPerProbe = 8
	gaugeLimit    = 4 * time.Second
)

// gauge times a request that costs the API server nothing. Before any probe has an
// answer, only that tells backends which hang from an API server that is swamped.
type gauge struct {
	running atomic.Bool
	// asked is when the request that is out was sent.
	asked    atomic.Pointer[time.Time]
	usual    average
	quickest atomic.Int64
}

func (g *gauge) run(ctx context.Context, client *kube.Client, needed func() bool) {
	defer g.running.Store(false)
	for needed() {
		asking, cancel := context.WithTimeout(ctx, gaugeLimit)
		start := time.Now()
		g.asked.Store(&start)
		// A refusal takes as long as an answer.
		_, _ = client.Do(asking, kube.Request{Path: "/version"})
		cancel()
		if g.asked.Store(nil); ctx.Err() != nil {
			return
		}
		took := time.Since(start)
		g.usual.add(took)
		if quickest := time.Duration(g.quickest.Load()); quickest == 0 || took < quickest {
			g.quickest.Store(int64(min(took, busyFor)))
		}
		if !sleep.For(ctx, busyFor) {
			return
		}
	}
}

// congestion is how long a probe may spend in queues now. Mere distance adds little to it.
func (g *gauge) congestion() time.Duration {
	if !g.running.Load() {
		return 0
	}
	took := g.usual.get()
	if asked := g.asked.Load(); asked != nil {
		took = max(took, time.Since(*asked))
	}
	return turnsPerProbe * max(0, took-time.Duration(g.quickest.Load()))
}
