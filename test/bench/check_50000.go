package main

import "context"

func init() { register("check-50000", "50,000 apps in 1,000 namespaces", checkHuge) }

func checkHuge(ctx context.Context, b *bench) error {
	apps, err := b.load(ctx, 50000, 1000)
	if err != nil {
		return err
	}
	return b.raceKubectl(ctx, 3, apps, b.check("plumb check -A -o json", 0, apps.Verify), 750)
}
