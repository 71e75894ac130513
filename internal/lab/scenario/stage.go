package scenario

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kubeplumb/plumb/internal/lab"
)

// Staged is a scenario with its app in a lab.
type Staged struct {
	Scenario
	App *lab.App

	witness *lab.App
}

// Stage is a batch of scenarios in a lab.
type Stage []*Staged

// Plan makes the app of each scenario that the lab's release of Kubernetes
// allows, and installs nothing.
func Plan(l *lab.Lab, scenarios []Scenario) (stage Stage) {
	for _, s := range scenarios {
		if !l.Since(s.since) {
			continue
		}
		staged := &Staged{Scenario: s, App: l.NewApp(s.Name, s.Kind)}
		if s.setup != nil {
			s.setup(staged.App)
		}
		if s.bystander {
			staged.witness = l.NewApp(s.Name+"-bystander", lab.APIService)
		}
		stage = append(stage, staged)
	}
	return stage
}

// Install installs the scenarios side by side.
func (stage Stage) Install(ctx context.Context) error {
	const atOnce = 32
	var (
		gate    sync.Mutex
		started int
		stalled error
	)
	keepPace := func(l *lab.Lab) error {
		gate.Lock()
		defer gate.Unlock()
		if started++; started%atOnce == 0 && stalled == nil && l.Routing() == lab.ByClusterIP {
			stalled = l.AwaitProxy(ctx)
		}
		return stalled
	}
	err := stage.each(atOnce, func(s *Staged) error {
		if err := keepPace(s.App.Lab()); err != nil {
			return err
		}
		if s.witness != nil {
			if err := errors.Join(s.witness.Install(ctx), works.confirm(ctx, s.witness)); err != nil {
				return err
			}
		}
		if err := s.App.Install(ctx); err != nil || s.then == nil {
			return err
		}
		return s.then(ctx, s.App)
	})
	return cmp.Or(stalled, err)
}

// Confirm returns when real requests have shown every scenario's truth, in the
// lab's present routing mode.
func (stage Stage) Confirm(ctx context.Context) error {
	return stage.each(64, func(s *Staged) error {
		truth, _ := s.Expect(s.App.Lab().Routing())
		return truth.confirm(ctx, s.App)
	})
}

// Remove leaves the cluster as it was, but for empty namespaces.
func (stage Stage) Remove(ctx context.Context) error {
	return stage.each(32, func(s *Staged) (err error) {
		if s.undo != nil {
			err = s.undo(ctx, s.App)
		}
		err = errors.Join(err, s.App.Remove(ctx))
		if s.witness != nil {
			err = errors.Join(err, s.witness.Remove(ctx))
		}
		return err
	})
}

// each reports every error, not just the first.
func (stage Stage) each(atOnce int, do func(*Staged) error) error {
	errs := make([]error, len(stage))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, s := range stage {
		group.Go(func() error {
			errs[i] = do(s)
			return nil
		})
	}
	return errors.Join(group.Wait(), errors.Join(errs...))
}
