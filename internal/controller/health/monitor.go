package health

import (
	"context"
	"errors"
	"hash/maphash"
	"net/http"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/kinds"
	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/probe"
)

const (
	probesPerSecond = 400
	// batchPeriod lets changes accumulate between traces, so that a busy cluster does not take a whole core.
	batchPeriod = 25 * time.Millisecond
)

// tracedKinds are the kinds of referrer in logs and metrics.
var tracedKinds = kinds.All().Types()

// watchedKinds also get conditions and events. Services with NEGs do not, since every rollout passes through their faults.
var watchedKinds = kinds.All().Watchable().Types()

// monitor traces every reference in the cluster. It runs on every replica, with or without the lease.
type monitor struct {
	options controller.Options
	// engine is nil until Start.
	engine atomic.Pointer[engine.Monitor]
	// latest is nil until the first trace.
	latest atomic.Pointer[report]
	// watchBroken is set while any watch is not following the cluster.
	watchBroken atomic.Bool
	// term is this replica's latest term as leader, or nil.
	term    atomic.Pointer[term]
	outages outageCounter
}

// ready is the readiness check. It passes once every kind has been listed.
func (m *monitor) ready(*http.Request) error {
	latest := m.latest.Load()
	if latest == nil || latest.unlisted.Len() > 0 {
		return errors.New("the cluster has not been read yet")
	}
	return nil
}

// startTerm has the monitor read the cluster again, and then publish its reports to the term's reconcilers.
func (m *monitor) startTerm(t *term) {
	m.term.Store(t)
	if running := m.engine.Load(); running != nil {
		running.Wake()
	}
}

// NeedLeaderElection is false so that followers have metrics too.
func (*monitor) NeedLeaderElection() bool { return false }

// Start traces until the context ends. Probes that the shutdown cancels are dropped, so they change no result.
func (m *monitor) Start(ctx context.Context) error {
	cluster, err := kube.NewLasting(m.options.Config)
	if err != nil {
		return err
	}
	defer cluster.Close()
	everything, err := engine.ParseSelection(kinds.All(), nil, "", "")
	if err != nil {
		return err
	}
	running := engine.NewMonitor(ctx, engine.Job{
		Client: cluster, Selection: everything, Settings: m.options.Settings,
		Probes: probe.Options{
			Level: probe.Connect, Discovery: true, Direct: m.options.InPod, Retried: true,
			Apps: m.options.RequestProbes, AppRequests: m.options.RequestProbes,
		},
	}, engine.Schedule{
		Interval: m.nextProbeAfter, Retries: probesPerSecond, Resync: m.failingProbeInterval(), WholeCluster: true,
	})
	defer running.Close()
	m.engine.Store(running)
	m.run(ctx, running)
	return nil
}

func (m *monitor) run(ctx context.Context, running *engine.Monitor) {
	tracker := newTracker(log.FromContext(ctx).WithName("health"))
	var current *term
	for {
		if latest := m.term.Load(); latest != current {
			// A follower's watches may be behind without its knowing, so a new leader trusts nothing that it saw before.
			current = latest
			tracker.markStale(time.Now())
			running.Relist()
			running.Reprobe()
		}
		snapshot, err := running.Next()
		if err != nil || ctx.Err() != nil {
			return // Next fails only at shutdown.
		}
		m.watchBroken.Store(snapshot.WatchErr != nil)
		if next, changed := tracker.update(snapshot, time.Now()); next != nil {
			m.outages.observe(next)
			m.latest.Store(next)
			if current != nil {
				current.publish(next, changed)
			}
		}
		time.Sleep(batchPeriod)
	}
}

func (m *monitor) failingProbeInterval() time.Duration {
	return min(m.options.ProbeInterval, controller.FaultyProbeInterval)
}

// nextProbeAfter returns the time from the start of a reference's last probe to the start of its next.
// Retries do not wait for a probe that hangs, so three attempts cost one timeout and not three.
func (m *monitor) nextProbeAfter(status engine.Status, _ time.Duration) time.Duration {
	failing := status.Verdict.AtLeast(finding.Degraded)
	attempts := status.InFlight
	if !status.Pending {
		attempts += status.Failing
	}
	unconfirmed := status.Pending || failing
	switch {
	case unconfirmed && attempts < controller.ProbeAttempts:
		return controller.ProbeRetry
	case status.InFlight > 0:
		// The engine asks again when those probes have finished.
		return max(m.options.ProbeInterval, time.Minute)
	case failing || hasClientError(&status):
		return jitter(m.failingProbeInterval(), &status)
	}
	return jitter(m.options.ProbeInterval, &status)
}

var jitterSeed = maphash.MakeSeed()

// jitter shortens an interval by up to a quarter, to spread probes out. It gives the same
// answer until the next probe, because the engine asks many times and keeps the earliest answer.
func jitter(interval time.Duration, status *engine.Status) time.Duration {
	type probeKey struct {
		name, id string
		probedAt int64
	}
	random := maphash.Comparable(jitterSeed, probeKey{status.Name, status.ID, status.ProbedAt.UnixNano()})
	return interval - time.Duration(random%uint64(interval/4))
}
