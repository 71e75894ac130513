package main

import (
	"context"
	"fmt"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

func init() {
	register("check-firewalled", "100 webhooks, each with its own pod behind a firewall that drops packets", checkFirewalled)
}

func checkFirewalled(ctx context.Context, b *bench) error {
	const timeoutSeconds = 5
	var checks []*subject
	installed := 0
	for _, webhooks := range []int{1, 100} {
		b.progress("installing webhooks")
		for ; installed < webhooks; installed++ {
			app := b.NewApp(fmt.Sprintf("hook-%d", installed), lab.Validating)
			app.Replicas[0].Firewalled, app.Webhooks[0].TimeoutSeconds = true, new(int32(timeoutSeconds))
			err := app.Install(ctx)
			if err == nil && (installed%20 == 19 || installed == webhooks-1) {
				err = b.AwaitProxy(ctx)
			}
			if err != nil {
				return err
			}
		}
		check := b.check(fmt.Sprintf("plumb check -A -o json, %d with a timeout of %d s", webhooks, timeoutSeconds), 1,
			exactly(webhooks, string(lab.Validating), finding.Broken, finding.UnreachableFromAPIServer))
		if err := b.measure(ctx, 3, check); err != nil {
			return err
		}
		checks = append(checks, check)
	}
	note("100, slower than 1", times.of(checks[1].wall()/checks[0].wall()))
	atMost("100, in timeouts", checks[1].wall()/1000/timeoutSeconds, 1.5, times)
	return nil
}
