package main

import (
	"context"

	"github.com/kubeplumb/plumb/test/bench/fleet"
)

func init() {
	register("check-50000", "50,000 apps in 1,000 namespaces, without their pods", checkHuge)
}

func checkHuge(ctx context.Context, b *bench) error {
	b.progress("loading")
	apps, err := fleet.LoadWithoutPods(ctx, b.Lab, 50000, 1000)
	if err != nil {
		return err
	}
	return b.raceKubectl(ctx, 3, apps, b.check("plumb check -A -o json", 0, apps.Verify), 750)
}
