package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/test/bench/fleet"
)

func init() {
	register("controller-5000", "the controller with 5,000 apps and 200 webhooks", controllerAtScale)
}

func controllerAtScale(ctx context.Context, b *bench) error {
	const apps, webhooks = 5000, 200
	if err := b.installChart(ctx); err != nil {
		return err
	}
	hooks, err := b.installWebhooks(ctx, 0, webhooks, func(*lab.App) {})
	if err != nil {
		return err
	}
	// This one's retries are part of the first results.
	if _, err := b.installWebhooks(ctx, webhooks, 1, func(app *lab.App) { app.Replicas[0].Stopped = true }); err != nil {
		return err
	}
	all, err := b.load(ctx, apps, 1000)
	if err != nil {
		return err
	}

	w, err := b.startController(ctx)
	if err != nil {
		return err
	}
	at, err := w.until("every reference", func(status *v1alpha1.ReferenceHealthStatus) bool {
		healthy := map[string]int32{}
		for _, kind := range status.Kinds {
			healthy[kind.Kind] = kind.Healthy
		}
		return healthy[string(lab.Ingress)] == apps && healthy[string(lab.Validating)] == webhooks &&
			strings.Contains(validatingMessage(status), string(finding.ConnectionRefused))
	})
	if err != nil {
		return err
	}
	atMost("from start to all first results", inMilliseconds(at.Sub(w.started)), 15000, milliseconds)
	if err := b.idleMinute(ctx); err != nil {
		return err
	}
	return errors.Join(b.churn(ctx, w, hooks, all), w.stop())
}

func (b *bench) idleMinute(ctx context.Context) error {
	b.progress("idling")
	// Events and conditions of the first results are still on their way.
	time.Sleep(2 * time.Second)
	before, err := b.writesButLeases(ctx)
	if err != nil {
		return err
	}
	time.Sleep(time.Minute)
	after, err := b.writesButLeases(ctx)
	atMost("writes in an idle minute, leases aside", after-before, 0, count)
	return err
}

// churn breaks and mends a webhook again and again, in three ways, and replaces an Ingress each time.
func (b *bench) churn(ctx context.Context, w *watched, hooks []*lab.App, apps *fleet.Fleet) error {
	const rounds = 300
	b.progress("breaking and mending %d times", rounds)
	var lags durations
	var resident []float64
	for round := range rounds {
		app := hooks[round%len(hooks)]
		listed := func(status *v1alpha1.ReferenceHealthStatus) bool {
			return strings.Contains(validatingMessage(status), app.Domain())
		}
		began := time.Now()
		if err := b.setFault(ctx, app, round%3, true); err != nil {
			return err
		}
		at, err := w.until("the fault of "+app.Name, listed)
		if err != nil {
			return err
		}
		lags = append(lags, at.Sub(began))
		if err := errors.Join(b.setFault(ctx, app, round%3, false), b.replaceIngress(ctx, apps, round)); err != nil {
			return err
		}
		if _, err := w.until("the repair of "+app.Name, func(status *v1alpha1.ReferenceHealthStatus) bool { return !listed(status) }); err != nil {
			return err
		}
		now, err := w.memory("VmRSS")
		if err != nil {
			return err
		}
		resident = append(resident, now)
	}
	slices.Sort(lags)
	note("from the write of a fault to its condition", lags.String())
	atMost("99th percentile", inMilliseconds(lags[rounds*99/100-1]), 250, milliseconds)
	peak, err := w.memory("VmHWM")
	atMost("peak resident memory", peak, 100, mebibytes)
	program, programErr := w.memory("RssFile")
	note("of which pages of the program's file", mebibytes.of(program))
	early, late := median(resident[:rounds/3]), median(resident[rounds*2/3:])
	note("memory in the first and last third of the churn", fmt.Sprintf("%s, %s", mebibytes.of(early), mebibytes.of(late)))
	atMost("growth", late/early, 1.05, times)
	return errors.Join(err, programErr)
}

// setFault's last way also takes the time of the EndpointSlice controller.
func (b *bench) setFault(ctx context.Context, app *lab.App, way int, broken bool) error {
	switch way {
	case 0:
		ports := slices.Clone(app.Service.Spec.Ports)
		if broken {
			ports[0].Port++
		}
		return b.Patch(ctx, app.Service, map[string]any{"spec": map[string]any{"ports": ports}})
	case 1:
		if app.Ref.Service = app.Name; broken {
			app.Ref.Service = "missing"
		}
		return b.Patch(ctx, app.Referrer(), app.Referrer())
	}
	return app.Replicas[0].SetReady(ctx, !broken)
}

// replaceIngress leaves a broken Ingress of a new name, which the next round takes away.
func (b *bench) replaceIngress(ctx context.Context, apps *fleet.Fleet, round int) error {
	ingress := func(round int) lab.Object {
		object := b.NewApp(fmt.Sprintf("passing-%d", round), lab.Ingress).Ingress
		object.Namespace = apps.Namespace(round)
		return object
	}
	if round > 0 {
		if err := b.Delete(ctx, ingress(round-1)); err != nil {
			return err
		}
	}
	return b.Create(ctx, ingress(round))
}
