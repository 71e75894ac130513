package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

func init() {
	register("controller-dead-webhooks", "webhooks that hang for their whole 10 s timeout", controllerDeadWebhooks)
}

func hang(app *lab.App) {
	app.Replicas[0].Handler = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
}

func controllerDeadWebhooks(ctx context.Context, b *bench) error {
	if err := b.installChart(ctx); err != nil {
		return err
	}
	var took []float64
	installed := 0
	for _, dead := range []int{1, 100} {
		if _, err := b.installWebhooks(ctx, installed, dead-installed, hang); err != nil {
			return err
		}
		installed = dead
		w, err := b.startController(ctx)
		if err != nil {
			return err
		}
		at, err := w.until("every dead webhook", func(status *v1alpha1.ReferenceHealthStatus) bool {
			return strings.Count(validatingMessage(status), string(finding.ResponseTimeout)) == dead
		})
		if err := errors.Join(err, w.stop()); err != nil {
			return err
		}
		took = append(took, inMilliseconds(at.Sub(w.started)))
		atMost(fmt.Sprintf("from start to %d reported, three tries each", dead), took[len(took)-1], 15000, milliseconds)
	}
	atMost("100 against 1", took[1]/took[0], 1.25, times)
	return nil
}
