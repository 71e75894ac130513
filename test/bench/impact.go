package main

import (
	"context"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/test/bench/fleet"
)

func init() { register("impact-5000", "5,000 apps in 10 namespaces, all on one node", impactLarge) }

func impactLarge(ctx context.Context, b *bench) error {
	apps, err := b.load(ctx, 5000, 10)
	if err != nil {
		return err
	}
	impact := func(thing string, breaking int, reason finding.Reason) *subject {
		return b.plumb("plumb impact "+thing+" -o json", min(1, breaking), exactly(breaking, "Ingress", finding.Broken, reason), "impact", thing, "-n", apps.Namespace(0))
	}
	check := b.checkObjects("plumb check -A --probe=none -o json", 0, apps.Verify)
	impacts := map[string]*subject{
		"service":    impact("service/"+fleet.Name(0), 1, finding.ServiceNotFound),
		"deployment": impact("deployment/"+fleet.Name(0), 1, finding.SelectorMatchesNoPods),
		"namespace":  impact("namespace/"+apps.Namespace(0), 0, ""),
		"node":       impact("node/"+lab.NodeName, apps.Apps, finding.SelectorMatchesNoPods),
	}
	kinds := []string{"service", "deployment", "namespace", "node"}
	subjects := []*subject{check}
	for _, kind := range kinds {
		subjects = append(subjects, impacts[kind])
	}
	if err := b.measure(ctx, 5, subjects...); err != nil {
		return err
	}
	for _, kind := range kinds {
		atMost("impact of a "+kind+", against the check", impacts[kind].wall()/check.wall(), 2, times)
	}
	return nil
}
