package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/text"
)

// The ways in which a wait ends without the objects serving.
var (
	ErrTimeout  = errors.New("timed out")
	ErrNeedsFix = errors.New("a fault will not heal by itself")
)

const (
	// A failed probe is retried after a fifth of the time since the last change, within these bounds.
	quickestRetry = 80 * time.Millisecond
	slowestRetry  = 2 * time.Second
	// quietStart is how long a wait says nothing of probes that are on their way.
	quietStart = 500 * time.Millisecond
	// lastLook bounds the look after the timeout.
	lastLook = 3 * time.Second
)

// WaitJob is what a wait is to do.
type WaitJob struct {
	Job
	Timeout time.Duration
	// Once looks a single time, without watching.
	Once           bool
	FailFast       bool
	AllowNoAddress bool
	// Progress gets what is unmet, and what keeps plumb from seeing the cluster, whenever either changes.
	Progress func(unmet []Unmet, watchErr error)
}

type waiter struct {
	WaitJob
	last     *readiness
	reported string
	started  time.Time
}

// Wait returns nil once everything in the selection serves. It always returns the last report that it had, and what was unmet.
func Wait(ctx context.Context, job WaitJob) (*finding.Report, []Unmet, error) {
	job.waiting, job.Probes.Thorough, job.Probes.EveryReplica = true, true, true
	w := &waiter{WaitJob: job, last: &readiness{undecided: true}, started: time.Now()}
	err := w.wait(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("%w: %w", ErrTimeout, err)
	}
	unmet := w.last.unmet
	if err != nil {
		unmet = append(unmet, w.last.unanswered...)
	}
	return job.report(w.last.notes, w.last.outcomes), unmet, err
}

func (w *waiter) wait(ctx context.Context) error {
	if w.Once {
		return w.lookOnce(ctx)
	}
	expired := fmt.Errorf("%w after %s", ErrTimeout, w.Timeout)
	watching, cancel := context.WithTimeoutCause(ctx, w.Timeout, expired)
	defer cancel()
	err := w.watch(watching)
	if !errors.Is(err, expired) {
		if err != nil && ctx.Err() != nil {
			// Callers test for the context's error, not for its cause.
			return ctx.Err()
		}
		return err
	}
	// A watch may have died unnoticed, or a retry may be a moment away.
	looking, cancel := context.WithTimeout(ctx, lastLook)
	defer cancel()
	if w.lookOnce(looking) == nil {
		return nil
	}
	return cmp.Or(ctx.Err(), expired)
}

func (w *waiter) lookOnce(ctx context.Context) error {
	snapshot, err := snapshotOnce(ctx, w.Job)
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	w.last = w.assess(snapshot)
	switch {
	case w.last.ready():
		return nil
	case len(w.last.denied) > 0:
		return w.forbidden()
	case len(snapshot.Empty) > 0:
		return fmt.Errorf("%w at a single look", ErrNotFound)
	}
	return fmt.Errorf("%w: not serving at a single look", ErrTimeout)
}

func (w *waiter) forbidden() error {
	return fmt.Errorf("%w to %s, which the wait needs", ErrForbidden, text.Or(w.last.denied))
}

func (w *waiter) interval(status Status, sinceChange time.Duration) time.Duration {
	permission, temporary := w.missingEvidence(status.Outcome)
	if !status.Pending && !w.Holds(status.Outcome) && permission == "" && temporary == "" {
		// What serves is probed again when all else does.
		return w.Timeout
	}
	// A slow probe is given time before another overtakes it.
	if status.Unknown {
		return min(max(sinceChange/2, 3*quickestRetry), slowestRetry)
	}
	return min(max(sinceChange/5, quickestRetry), slowestRetry)
}

func (w *waiter) watch(ctx context.Context) error {
	job := w.Job
	job.Probes.Retried = true
	monitor := NewMonitor(ctx, job, Schedule{Interval: w.interval, Retries: 25, Resync: slowestRetry, HintsAfter: 5 * time.Second})
	defer monitor.Close()
	// readySince is when everything first served together.
	var readySince time.Time
	for {
		snapshot, err := monitor.Next()
		if err != nil {
			return err
		}
		w.last = w.assess(snapshot)
		if err := w.fatalError(snapshot); err != nil {
			return err
		}
		w.reportProgress(snapshot.WatchErr)
		switch {
		case w.FailFast && snapshot.WatchErr == nil && slices.ContainsFunc(w.last.unmet, func(u Unmet) bool { return u.NeedsFix }):
			return ErrNeedsFix
		case !w.last.ready():
			readySince = time.Time{}
			continue
		case readySince.IsZero():
			// Earlier passes may be minutes old, and the first may predate the API server's loading of a new webhook.
			readySince = time.Now()
			monitor.Reprobe()
		}
		if !slices.ContainsFunc(snapshot.Statuses, func(s *Status) bool { return !s.ProbedAt.IsZero() && s.ProbedAt.Before(readySince) }) {
			return nil
		}
	}
}

// fatalError returns an error that no waiting will end. Just after an outage, the API server may still refuse everyone.
func (w *waiter) fatalError(snapshot *Snapshot) error {
	switch {
	case snapshot.WatchErr != nil && !snapshot.Connected:
		return snapshot.WatchErr
	case snapshot.RecentOutage:
		return nil
	case apierrors.IsUnauthorized(snapshot.WatchErr):
		return snapshot.WatchErr
	case len(w.last.denied) > 0:
		return w.forbidden()
	}
	return nil
}

// reportProgress calls Progress if what is unmet has changed.
func (w *waiter) reportProgress(watchErr error) {
	unmet := w.last.unmet
	if len(unmet) == 0 && time.Since(w.started) > quietStart {
		unmet = w.last.unanswered
	}
	var current strings.Builder
	if watchErr != nil {
		current.WriteString("watch error")
	}
	for _, u := range unmet {
		fmt.Fprintln(&current, u.Step, u.Result.Kind, u.Result.Namespace, u.Result.Name, u.Result.Field, u.Result.Message)
	}
	if current.Len() > 0 && current.String() != w.reported {
		w.reported = current.String()
		w.Progress(unmet, watchErr)
	}
}
