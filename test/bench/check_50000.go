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
	// kubectl takes about a minute, so its first run stands for all.
	kubectl := b.kubectlGet(apps)
	spent, err := kubectl.run(ctx)
	kubectl.label, kubectl.run = "kubectl, one run", func(context.Context) (cost, error) { return spent, err }
	// At this size single runs differ twofold, so a median needs more of them.
	return b.raceKubectl(ctx, 11, apps, kubectl, b.checkObjects("plumb check -A --probe=none -o json", 0, apps.Verify), 750)
}
