package health

import (
	"context"
	"errors"
	"hash/maphash"
	"net/http"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
)

const (
	probesPerSecond = 400
	// rest lets changes gather between traces, so that a busy cluster does not take a whole core.
	rest = 25 * time.Millisecond
)

// watch runs the trace on every replica, with or without the lease.
type watch struct {
	options controller.Options
	// latest is nil until the first trace.
	latest atomic.Pointer[picture]
	// behind is set while a watch is broken.
	behind   atomic.Bool
	triggers atomic.Pointer[triggers]
}

// triggers wake the writers of the present term.
type triggers struct{ summary, serving controller.Trigger }

func (w *watch) ready(*http.Request) error {
	if p := w.latest.Load(); p == nil || len(p.unread) > 0 {
		return errors.New("the cluster has not been read yet")
	}
	return nil
}

// Start traces until the context ends. What probes see from then on is dropped, so shutdown changes nothing.
func (w *watch) Start(ctx context.Context) error {
	cluster, err := kube.NewLasting(w.options.Config)
	if err != nil {
		return err
	}
	defer cluster.Close()
	picks, err := engine.ParsePicks(nil, "", "")
	if err != nil {
		return err
	}
	monitor := engine.NewMonitor(ctx, engine.Job{
		Client: cluster, Selection: engine.Selection{Picks: picks},
		Probes: probe.Options{Level: probe.Connect, Discovery: true, Direct: w.options.InPod, Retried: true},
	}, engine.Schedule{
		Pace: w.pace, Retries: probesPerSecond, Resync: min(w.options.ProbeInterval, controller.FaultyProbeInterval), WholeCluster: true,
	})
	defer monitor.Close()

	t := newTracker(log.FromContext(ctx).WithName("health"))
	for {
		snapshot, err := monitor.Next()
		if err != nil || ctx.Err() != nil {
			return nil //nolint:nilerr // Next fails only at shutdown.
		}
		w.behind.Store(snapshot.Trouble != nil)
		if next, changed := t.update(snapshot, time.Now()); next != nil {
			w.publish(next, changed)
		}
		time.Sleep(rest)
	}
}

func (w *watch) publish(next *picture, changed []key) {
	w.latest.Store(next)
	triggers := w.triggers.Load()
	if triggers == nil {
		return
	}
	triggers.summary.Enqueue(v1alpha1.ReferenceHealthName)
	for _, k := range changed {
		if k.kind == refs.APIServices {
			triggers.serving.Enqueue(k.name)
		}
	}
}

// pace starts the retries of a probe that hangs without waiting for it, so that they cost one timeout and not three.
func (w *watch) pace(status engine.Status, _ time.Duration) time.Duration {
	faulty := status.Verdict.AtLeast(finding.Degraded)
	switch {
	case status.Pending && status.InFlight < controller.ProbeAttempts,
		!status.Pending && faulty && status.Failing+status.InFlight < controller.ProbeAttempts:
		return controller.ProbeRetry
	case status.InFlight > 0:
		// The next is decided when these are in.
		return max(w.options.ProbeInterval, time.Minute)
	case faulty || blind(&status):
		return jitter(min(w.options.ProbeInterval, controller.FaultyProbeInterval), &status)
	}
	return jitter(w.options.ProbeInterval, &status)
}

var seed = maphash.MakeSeed()

// jitter takes off up to a quarter. It is the same until the next probe, since the monitor keeps the earliest answer.
func jitter(interval time.Duration, status *engine.Status) time.Duration {
	type draw struct {
		name, field string
		probedAt    int64
	}
	random := maphash.Comparable(seed, draw{status.Name, status.Field, status.ProbedAt.UnixNano()})
	return interval - time.Duration(random%uint64(interval/4))
}
