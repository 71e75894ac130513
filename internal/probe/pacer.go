package probe

import (
	"sync"
	"time"

	"github.com/kubeplumb/plumb/internal/sleep"
)

// repeatInterval is the least time between two visits with the same request.
const repeatInterval = time.Second

// pacer keeps a wait, whose rounds may follow each other quickly, from repeating a request to an app too often.
type pacer struct {
	mu     sync.Mutex
	latest map[visitKey]*pacedVisit
}

type pacedVisit struct {
	started time.Time
	// done is closed when visited is set. That stays nil if the visit's round was closed first.
	done    chan struct{}
	visited *Visited
}

// paced returns the result of the same visit if that began within the last second. Otherwise it makes the visit.
func (r *Round) paced(key visitKey, visit func() *Visited) *Visited {
	if !r.Retried {
		return visit()
	}
	for {
		latest, isNew := r.pacer.claim(key)
		if isNew {
			defer close(latest.done)
			visited := visit()
			if r.ctx.Err() == nil {
				latest.visited = visited
			}
			return visited
		}
		select {
		case <-latest.done:
		case <-r.ctx.Done():
			return nil
		}
		if latest.visited != nil || !sleep.For(r.ctx, time.Until(latest.started.Add(repeatInterval))) {
			return latest.visited
		}
	}
}

// claim returns the latest visit of a key, and whether that is one which the caller must now make.
func (p *pacer) claim(key visitKey) (_ *pacedVisit, isNew bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if latest := p.latest[key]; latest != nil && time.Since(latest.started) < repeatInterval {
		return latest, false
	}
	if p.latest == nil {
		p.latest = map[visitKey]*pacedVisit{}
	}
	claimed := &pacedVisit{started: time.Now(), done: make(chan struct{})}
	p.latest[key] = claimed
	time.AfterFunc(repeatInterval, func() { p.forget(key, claimed) })
	return claimed, true
}

func (p *pacer) forget(key visitKey, old *pacedVisit) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.latest[key] == old {
		delete(p.latest, key)
	}
}
