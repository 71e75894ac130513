package main

import (
	"context"
	"fmt"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/test/bench/fleet"
)

func init() {
	register("check-crds", "1,000 CRDs with large schemas and conversion webhooks", checkCRDs)
}

func checkCRDs(ctx context.Context, b *bench) error {
	const crds = 1000
	b.progress("loading %d CRDs", crds)
	size, err := fleet.LoadCRDs(ctx, b.Lab, crds)
	if err != nil {
		return err
	}
	note("one CRD, as stored", fmt.Sprintf("%d KiB", size>>10))
	check := b.check("plumb check -A -o json", 0, exactly(crds, string(lab.Conversion), finding.Idle, finding.ServiceNotFound))
	if err := b.measure(ctx, 3, check); err != nil {
		return err
	}
	atMost("peak memory", check.peak(), memoryTarget, mebibytes)
	return nil
}
