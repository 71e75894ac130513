package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/state/live"
	"github.com/kubeplumb/plumb/internal/trace"
)

// Schedule says when a Monitor looks again at what no watch can show.
type Schedule struct {
	// Pace is how long after the start of a reference's last probe the next is due. The
	// status is pending until the first is in. A change that needs other probes gets them at once.
	Pace func(status Status, sinceChange time.Duration) time.Duration
	// Retries limits how many references are probed again in a second, all together.
	Retries int
	// Resync is how often everything is traced again, since certificates expire unannounced.
	Resync time.Duration
	// HintsAfter is how long the monitor runs before it watches whole kinds only to word a fault better.
	HintsAfter time.Duration
	// WholeCluster is for a monitor that never stops: see wholeCluster.
	WholeCluster bool
}

// Status is the latest on one result.
type Status struct {
	trace.Outcome
	// Pending is set while reads or probes of the present objects are outstanding.
	// The outcome is then the previous one, or, if Unknown is set too, no verdict at all.
	Pending, Unknown bool
	// Behind is set while the watch of a kind that the outcome rests on is broken.
	Behind bool
	// Probing is set when what is outstanding is probes.
	Probing bool
	// ProbedAt is when the probes behind the outcome started. It is zero for an outcome of objects alone.
	ProbedAt time.Time
	// Failing counts the rounds of probes in a row that were Degraded or worse.
	Failing int
	// InFlight counts the rounds under way. It is set only for Pace.
	InFlight int
}

// Snapshot is the state of everything that is selected.
type Snapshot struct {
	// Statuses are the monitor's own, and good only until its next snapshot.
	Statuses []*Status
	// Unread holds the picks that have not been read, with state.ErrUnread or the API server's refusal.
	Unread map[Pick]error
	// Empty lists the picks that were read and match nothing.
	Empty []Pick
	// NotInstalled lists the picked kinds that the cluster does not serve, which read as empty.
	NotInstalled []*refs.Kind
	// Behind lists the picked kinds whose objects may have come or gone unseen.
	Behind []*refs.Kind
	// Trouble is set while the snapshot may be behind the cluster.
	Trouble error
	// Connected is set once the API server has answered. Shaken is set for a while after a watch broke.
	Connected, Shaken bool
}

// Monitor traces a selection again whenever the cluster changes. One goroutine uses it.
type Monitor struct {
	job      Job
	schedule Schedule
	ctx      context.Context
	started  time.Time

	store   *state.Store
	watcher *live.Watcher
	whole   *wholeCluster
	wake    chan struct{}
	next    time.Time
	resync  time.Time

	units   []*unit
	empty   []Pick
	limiter *rate.Limiter
	// blank has observed nothing, so a trace over it wants every probe that it needs.
	blank   *probe.Round
	closing sync.WaitGroup
}

// NewMonitor starts nothing until Next is called. Close it after use.
func NewMonitor(ctx context.Context, job Job, schedule Schedule) *Monitor {
	m := &Monitor{
		job: job, schedule: schedule, ctx: ctx, started: time.Now(), store: state.NewStore(), wake: make(chan struct{}, 1),
		limiter: rate.NewLimiter(rate.Limit(schedule.Retries), schedule.Retries),
		blank:   probe.NewRound(ctx, job.Client, job.Probes, nil),
	}
	m.watcher = live.NewWatcher(ctx, job.Client, m.store, m.signal)
	if schedule.WholeCluster {
		m.whole = newWholeCluster(m.store, m.watcher)
	}
	return m
}

func (m *Monitor) signal() {
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

// Close returns when nothing of the monitor runs.
func (m *Monitor) Close() {
	m.watcher.Close()
	for _, u := range m.units {
		m.keepRounds(u, func(*round) bool { return false })
	}
	m.closing.Wait()
	m.blank.Close()
}

// Reprobe has every reference probed again now.
func (m *Monitor) Reprobe() {
	for _, u := range m.units {
		u.urgent = true
	}
	m.signal()
}

// Next blocks until something may have changed, and fails only when the monitor's context ends.
func (m *Monitor) Next() (*Snapshot, error) {
	select {
	case <-m.wake:
	case <-time.After(time.Until(m.next)):
	case <-m.ctx.Done():
	}
	if m.ctx.Err() != nil {
		return nil, context.Cause(m.ctx)
	}
	m.store.Lock()
	defer m.store.Unlock()

	now, changes := time.Now(), m.watcher.TakeChanges()
	resync := !now.Before(m.resync) || m.whole != nil && m.whole.crowded()
	if resync {
		m.resync = now.Add(m.schedule.Resync)
	}
	snapshot := &Snapshot{Unread: m.job.Selection.unread(m.store), Trouble: m.watcher.Err(), Connected: m.watcher.Connected(), Shaken: m.watcher.RecentOutage()}
	wanted := m.watchPicks(snapshot)
	if slices.ContainsFunc(m.job.Selection.Picks, func(pick Pick) bool { return changes.Kinds.Has(&pick.Kind.Type) }) {
		m.reselect()
	}

	snapshot.Statuses = make([]*Status, 0, len(m.units))
	in := trace.Input{State: m.store.View(), Now: m.job.Client.Now(), Rollouts: m.job.Rollouts, Hops: m.job.Hops}
	if m.whole != nil {
		m.whole.begin(resync)
	}
	var u *unit
	in.State.Consulted = func(kind *resource.Type, namespace string) {
		if !slices.Contains(u.kinds, kind) {
			u.kinds = append(u.kinds, kind)
		}
		if m.whole != nil {
			m.whole.consulted(kind, namespace)
		}
	}
	for _, u = range m.units {
		changed := u.touchedBy(changes)
		if changed {
			u.changed = now
		}
		if changed || resync || u.hasNews() || u.looksWide && len(changes.Kinds) > 0 {
			for _, want := range m.refresh(u, in) {
				if want.Need == state.Required || want.Need == state.Hint && now.Sub(m.started) >= m.schedule.HintsAfter {
					wanted = append(wanted, want.Query)
				}
			}
		}
		behind := snapshot.Trouble != nil && slices.ContainsFunc(u.kinds, m.watcher.Behind)
		for i := range u.statuses {
			u.statuses[i].Behind = behind
			snapshot.Statuses = append(snapshot.Statuses, &u.statuses[i])
		}
	}
	if m.whole != nil {
		wanted = m.whole.end(resync, wanted)
	}
	m.watcher.Want(wanted)
	m.next = m.launch(now, m.resync)
	snapshot.setEmpty(m.empty)
	snapshot.NotInstalled = m.job.Selection.notInstalled(m.store)
	snapshot.Behind = m.behindKinds()
	return snapshot, nil
}

func (s *Snapshot) setEmpty(picks []Pick) {
	s.Empty = slices.DeleteFunc(slices.Clone(picks), func(pick Pick) bool { return s.Unread[pick] != nil })
}

// watchPicks returns the named picks that need a watch, which they may share.
func (m *Monitor) watchPicks(snapshot *Snapshot) (named []resource.Query) {
	for pick, err := range snapshot.Unread {
		switch {
		case !errors.Is(err, state.ErrUnread):
		case pick.Name == "":
			m.watcher.Start(pick.query())
		default:
			named = append(named, pick.query())
		}
	}
	return named
}
