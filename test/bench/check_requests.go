package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubeplumb/plumb/finding"
)

func init() {
	register("check-requests", "5,000 apps behind a cloud load balancer, with requests to as many as a run allows", checkWithRequests)
}

func checkWithRequests(ctx context.Context, b *bench) error {
	apps, err := b.load(ctx, 5000, 1000)
	if err != nil {
		return err
	}
	var summary finding.Summary
	check := b.check("plumb check -A -o json", 0, func(report *finding.Report) error {
		summary = report.Summary
		return errors.Join(apps.Verify(report), statesUnprobed(report, apps.Apps))
	})
	if err := b.measure(ctx, 5, check, b.checkObjects("the same with --probe=none", 0, apps.Verify)); err != nil {
		return err
	}
	note("apps that were not probed, as the report says", count.of(float64(summary.FromObjects)))
	atMost("time", check.wall(), 5000, milliseconds)
	atMost("peak memory", check.peak(), 150, mebibytes)
	return nil
}

// statesUnprobed verifies that some apps were probed, and that the report counts the rest and has a note.
func statesUnprobed(report *finding.Report, apps int) error {
	probed := 0
	for _, result := range report.Results {
		if result.Evidence == finding.Probe {
			probed++
		}
	}
	if summary := report.Summary; probed == 0 || probed+summary.FromObjects != apps || len(summary.Notes) == 0 {
		return fmt.Errorf("%d of %d apps were probed, and the summary is %+v", probed, apps, summary)
	}
	return nil
}
