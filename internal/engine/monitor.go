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
	// Interval is how long after the start of a reference's last probe the next is due. The status is
	// pending until the first is in. A change that needs other probes gets them at once.
	Interval func(status Status, sinceChange time.Duration) time.Duration
	// Retries limits how many references are probed again in a second, all together.
	Retries int
	// Resync is how often everything is traced again, since certificates expire unannounced.
	Resync time.Duration
	// HintsAfter is how long the monitor runs before it watches whole kinds only to give better advice.
	HintsAfter time.Duration
	// WholeCluster is for a monitor that never stops: see wholeCluster.
	WholeCluster bool
}

// Monitor traces a selection again whenever something that it read changes. One goroutine uses it.
type Monitor struct {
	job      Job
	schedule Schedule
	ctx      context.Context
	started  time.Time

	store   *state.Store
	watcher *live.Watcher
	whole   *wholeCluster
	wake    chan struct{}
	// nextWake is when Next returns although nothing has changed.
	nextWake, nextResync time.Time

	units []*unit
	// onServices holds the selected referrers that are Services.
	onServices []*refs.Referrer
	// emptySelectors are those that match no object.
	emptySelectors []ObjectSelector
	limiter        *rate.Limiter
	// blank has observed nothing, so a trace over it wants every probe that it needs.
	blank   *probe.Round
	closing sync.WaitGroup
}

// NewMonitor starts nothing until Next is called. Close it after use.
func NewMonitor(ctx context.Context, job Job, schedule Schedule) *Monitor {
	if schedule.WholeCluster {
		job.Selection = job.Selection.withServiceKinds()
	}
	m := &Monitor{
		job: job, schedule: schedule, ctx: ctx, started: time.Now(), wake: make(chan struct{}, 1),
		store:   state.NewStore(job.Selection.Kinds.Schema()),
		limiter: rate.NewLimiter(rate.Limit(schedule.Retries), schedule.Retries),
		blank:   probe.NewRound(ctx, job.Client, job.Probes, nil),
	}
	m.watcher = live.NewWatcher(ctx, job.Client, m.store, m.Wake)
	if schedule.WholeCluster {
		m.whole = newWholeCluster(m.store, m.watcher)
	}
	return m
}

// Wake makes Next return now. Any goroutine may call it.
func (m *Monitor) Wake() {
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
	m.Wake()
}

// Relist lists everything again. Until a kind's list is in, snapshots have a WatchErr and the kind is Behind.
func (m *Monitor) Relist() {
	m.store.Lock()
	defer m.store.Unlock()
	m.watcher.Relist()
}

// Next blocks until something may have changed. It fails only when the monitor's context ends.
func (m *Monitor) Next() (*Snapshot, error) {
	select {
	case <-m.wake:
	case <-time.After(time.Until(m.nextWake)):
	case <-m.ctx.Done():
	}
	if m.ctx.Err() != nil {
		return nil, context.Cause(m.ctx)
	}
	m.store.Lock()
	defer m.store.Unlock()

	now, changes := time.Now(), m.watcher.TakeChanges()
	resync := !now.Before(m.nextResync) || m.whole.watchesTooMuch()
	if resync {
		m.nextResync = now.Add(m.schedule.Resync)
	}
	unread := m.job.Selection.unread(m.store)
	wanted := m.watchSelection(unread)
	if m.selectionChanged(changes) {
		m.updateUnits()
	}
	m.whole.begin(resync)
	wanted = append(wanted, m.traceUnits(now, changes, resync)...)
	m.watcher.Want(m.whole.end(resync, wanted))
	m.nextWake = m.startRounds(now, m.nextResync)
	return m.snapshot(unread), nil
}

// selectionChanged reports whether a selected referrer may have been added, edited or removed.
func (m *Monitor) selectionChanged(changes live.Changes) bool {
	selection, before := m.job.Selection, m.onServices
	if selection.services != nil && changes[state.Services] != nil {
		m.onServices = nil
		for _, kind := range selection.Kinds {
			if kind.OnService != nil {
				m.onServices = append(m.onServices, m.store.Referrers(kind.Type, *selection.services)...)
			}
		}
	}
	isChanged := func(selector ObjectSelector) bool { return changes[selector.Kind.Type] != nil }
	return !slices.Equal(before, m.onServices) || slices.ContainsFunc(selection.Selectors, isChanged)
}

// watchSelection watches the kinds that have yet to be read. It returns the queries by name, which may share a watch.
func (m *Monitor) watchSelection(unread map[ObjectSelector]error) (byName []resource.Query) {
	for selector, err := range unread {
		switch {
		case !errors.Is(err, state.ErrUnread):
		case selector.Name == "":
			m.watcher.Start(selector.query())
		default:
			byName = append(byName, selector.query())
		}
	}
	return byName
}

// traceUnits traces those whose inputs have changed, or all for a resync. It returns the objects that they want watched.
func (m *Monitor) traceUnits(now time.Time, changes live.Changes, resync bool) (wanted []resource.Query) {
	in := m.job.input(m.store)
	// A monitor that never stops watches pods only while a fault needs them.
	in.FewReplicas = m.whole == nil && hasFewReplicas(m.store, m.selected)
	withHints := now.Sub(m.started) >= m.schedule.HintsAfter
	hosts := m.store.TakeChangedHosts()
	for _, u := range m.units {
		changed := u.referrerChanged || slices.ContainsFunc(u.reads, changes.Affect) || hosts.HasAny(u.reads...)
		if changed {
			u.changedAt = now
		}
		if changed || resync || u.hasNewProbes() {
			wanted = append(wanted, m.traceUnit(u, in, withHints)...)
		}
	}
	return wanted
}

// selected yields the referrer of each unit.
func (m *Monitor) selected(yield func(selected) bool) {
	for _, u := range m.units {
		if !yield(u.selected) {
			return
		}
	}
}

func (m *Monitor) traceUnit(u *unit, in trace.Input, withHints bool) (wanted []resource.Query) {
	for _, want := range m.refresh(u, in) {
		if want.Need == state.Required || (want.Need == state.Hint && withHints) {
			wanted = append(wanted, want.Query)
		}
	}
	u.reads = append(u.reads[:0], in.State.TakeReads()...)
	m.whole.record(u.reads)
	return wanted
}

func (m *Monitor) snapshot(unread map[ObjectSelector]error) *Snapshot {
	s := &Snapshot{
		Statuses: make([]*Status, 0, len(m.units)), Unread: unread, NotInstalled: m.job.Selection.notInstalled(m.store),
		WatchErr: m.watcher.Err(), Connected: m.watcher.Connected(), RecentOutage: m.watcher.RecentOutage(),
	}
	s.setEmpty(m.emptySelectors)
	for _, selector := range m.job.Selection.Selectors {
		if m.watcher.Behind(selector.Kind.Type) {
			s.Behind = append(s.Behind, selector.Kind.Type)
		}
	}
	isBehind := func(read state.Read) bool { return m.watcher.Behind(read.Kind) }
	for _, u := range m.units {
		behind := s.WatchErr != nil && (m.watcher.Behind(u.Kind) || slices.ContainsFunc(u.reads, isBehind))
		for i := range u.statuses {
			u.statuses[i].Behind = behind
			s.Statuses = append(s.Statuses, &u.statuses[i])
		}
	}
	return s
}
