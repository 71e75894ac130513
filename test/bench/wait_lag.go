package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	utilrand "k8s.io/apimachinery/pkg/util/rand"

	"github.com/kubeplumb/plumb/internal/lab"
)

func init() {
	register("wait-lag-ingress", "from sending the last change to the exit of plumb wait", func(ctx context.Context, b *bench) error {
		return b.lags(ctx, lab.Ingress, 50, podLast, serviceLast, referrerLast, addressLast)
	})
	register("wait-lag-webhook", "from the first write that works to the exit of plumb wait", func(ctx context.Context, b *bench) error {
		if err := b.lags(ctx, lab.Validating, 250, podLast, serviceLast, referrerLast); err != nil {
			return err
		}
		_, err := b.lagsOf(ctx, lab.Validating, certificateLast)
		return err
	})
}

// ending is a way for an app to become ready.
type ending struct {
	label string
	// plan returns the changes before plumb wait starts, and the one that it waits for.
	plan func(*lab.App) (first []step, last step)
}

var (
	podLast = ending{"the pod becomes ready", func(app *lab.App) ([]step, step) {
		lab.MarkReady(app.Replicas[0].Pod, false)
		return []step{app.Install}, setReady(app.Replicas[0])
	}}
	serviceLast = ending{"the Service is created", func(app *lab.App) ([]step, step) {
		return []step{app.CreateReplicas, app.CreateReferrer}, app.CreateService
	}}
	referrerLast = ending{"the object itself is created", func(app *lab.App) ([]step, step) {
		app.Extra, app.IngressClass = []lab.Object{app.IngressClass}, nil
		return []step{app.CreateReplicas, app.CreateService, app.AwaitEndpoints, app.CreateExtra}, app.CreateReferrer
	}}
	addressLast = ending{"the address is published", func(app *lab.App) ([]step, step) {
		published := map[string]networkingv1.IngressStatus{"status": app.Ingress.Status}
		app.Ingress.Status = networkingv1.IngressStatus{}
		return []step{app.Install}, func(ctx context.Context) error { return app.Lab().Patch(ctx, app.Ingress, published, "status") }
	}}
	certificateLast = ending{"the pod reloads its certificate, and no object changes", func(app *lab.App) ([]step, step) {
		replica := app.Replicas[0]
		good := replica.Certificate()
		replica.SetCertificate(lab.NewCA("stale").Issue(lab.For(app.Host())))
		return []step{app.Install}, func(context.Context) error { replica.SetCertificate(good); return nil }
	}}
)

func (b *bench) lags(ctx context.Context, kind lab.Kind, targetMilliseconds float64, endings ...ending) error {
	b.progress("timing")
	var all durations
	for _, ending := range endings {
		lags, err := b.lagsOf(ctx, kind, ending)
		if err != nil {
			return err
		}
		all = append(all, lags...)
	}
	atMost("median of those rounds", all.median(), targetMilliseconds, milliseconds)
	return nil
}

func (b *bench) lagsOf(ctx context.Context, kind lab.Kind, ending ending) (lags durations, _ error) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 9 {
		// An uneven pause keeps the change from falling in step with plumb's retries.
		pause := time.Duration(400+random.IntN(400)) * time.Millisecond
		// A new name leaves the API server no connection from an earlier round.
		lag, err := b.lag(ctx, b.NewApp("lag-"+utilrand.String(8), kind), ending, pause)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", ending.label, err)
		}
		lags = append(lags, lag)
	}
	note(ending.label, lags.String())
	return lags, nil
}

func (b *bench) lag(ctx context.Context, app *lab.App, ending ending, pause time.Duration) (time.Duration, error) {
	first, last := ending.plan(app)
	if err := inOrder(ctx, first...); err != nil {
		return 0, err
	}
	wait := b.plumbWait(ctx, app)
	select {
	case <-wait.ended:
		return 0, errors.Join(errors.New("plumb wait ended before the last change"), wait.err)
	case <-time.After(pause):
	}
	from := time.Now()
	err := last(ctx)
	if err == nil && app.Kind != lab.Ingress {
		from, err = firstWorkingWrite(ctx, app)
	}
	if err != nil {
		return 0, err
	}
	ended, err := wait.result()
	return ended.Sub(from), errors.Join(err, app.Remove(ctx))
}

// firstWorkingWrite starts a write every 10 ms, and returns when the first one succeeded.
// They overlap, because one that is sent before kube-proxy knows the Service hangs.
func firstWorkingWrite(ctx context.Context, app *lab.App) (at time.Time, _ error) {
	ctx, stop := context.WithTimeout(ctx, 30*time.Second)
	defer stop()
	var writers sync.WaitGroup
	var first sync.Once
	for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		writers.Go(func() {
			if app.Call(ctx) == nil {
				first.Do(func() { at = time.Now() })
				stop()
			}
		})
	}
	writers.Wait()
	if at.IsZero() {
		return at, errors.New("no write worked")
	}
	return at, nil
}
