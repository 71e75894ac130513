package main

import (
	"context"
	"errors"

	"github.com/kubeplumb/plumb/finding"
)

func init() {
	register("check-shapes", "5,000 apps in 1,000 namespaces, with routes, with TLS, and without addresses", checkShapes)
}

// Lists beside the Services and slices, which a check of each shape needs.
const (
	ingresses = "/apis/networking.k8s.io/v1/ingresses"
	routes    = "/apis/gateway.networking.k8s.io/v1/httproutes"
)

func checkShapes(ctx context.Context, b *bench) error {
	apps, err := b.load(ctx, 5000, 1000)
	if err != nil {
		return err
	}
	race := func(shape, kind string, verify func(*finding.Report) error, lists ...string) error {
		check := b.plumb("plumb check "+kind+" -A --probe=none -o json, "+shape, 0, verify, "check", kind, "-A", noProbes)
		plain, gzipped := b.download("identity", apps, lists...), b.download("gzip", apps, lists...)
		if err := b.measure(ctx, 5, check, plain, gzipped); err != nil {
			return err
		}
		atMost(shape+", slower than the faster download", check.wall()/min(plain.wall(), gzipped.wall()), 3, times)
		return nil
	}
	if err := errors.Join(b.installGatewayAPI(ctx), apps.AddRoutes(ctx)); err != nil {
		return err
	}
	if err := race("routes", "httproute", exactly(apps.Apps, "HTTPRoute", finding.Healthy, ""), routes); err != nil {
		return err
	}
	if err := apps.AddTLS(ctx); err != nil {
		return err
	}
	// plumb reads Secrets only in the namespaces that name one, and so does the download.
	lists := []string{ingresses}
	for i := range apps.Namespaces {
		lists = append(lists, "/api/v1/namespaces/"+apps.Namespace(i)+"/secrets?fieldSelector=type%3Dkubernetes.io%2Ftls")
	}
	if err := race("TLS", "ingress", apps.Verify, lists...); err != nil {
		return err
	}
	if err := apps.DropAddresses(ctx); err != nil {
		return err
	}
	return race("TLS and no address", "ingress", func(report *finding.Report) error {
		var doubts finding.Report
		for _, result := range report.Results {
			if result.Verdict != finding.Healthy {
				doubts.Results = append(doubts.Results, result)
			}
		}
		return exactly(apps.Apps, "Ingress", finding.Unverified, finding.NoAddress)(&doubts)
	}, lists...)
}
