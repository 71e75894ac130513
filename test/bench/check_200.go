package main

import "context"

func init() { register("check-200", "200 apps in 10 namespaces, where start-up counts", checkSmall) }

func checkSmall(ctx context.Context, b *bench) error {
	apps, err := b.load(ctx, 200, 10)
	if err != nil {
		return err
	}
	check, kubectl := b.checkObjects("plumb check -A --probe=none -o json", 0, apps.Verify), b.kubectlGet(apps)
	if err := b.measure(ctx, 21, check, kubectl); err != nil {
		return err
	}
	atLeast("faster than kubectl", kubectl.wall()/check.wall(), 3, times)
	return nil
}
