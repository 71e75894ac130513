package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

func init() {
	register("why-5000", "why on one object, in an empty cluster and among 5,000 apps", whyAtScale)
}

// noise is how much longer than its twin a run of a few dozen milliseconds may take, and still cost the same.
const noise = 1.25

func whyAtScale(ctx context.Context, b *bench) error {
	site, hook, dead := b.NewApp("site", lab.Ingress), b.NewApp("hook", lab.Validating), b.NewApp("dead", lab.Validating)
	dead.Replicas[0].Stopped = true
	err := errors.Join(site.Install(ctx), hook.Install(ctx), dead.Install(ctx), lab.Eventually(ctx, hook.Call), b.AwaitProxy(ctx))
	if err != nil {
		return err
	}
	why := func(where string, app *lab.App, exitCode int, verdict finding.Verdict, reason finding.Reason) *subject {
		return b.plumb(fmt.Sprintf("why, %s %s, %s", verdict, map[lab.Kind]string{lab.Ingress: "Ingress", lab.Validating: "webhook"}[app.Kind], where),
			exitCode, exactly(1, string(app.Kind), verdict, reason), "why", string(app.Kind)+"/"+app.Name, "-n", app.Name)
	}
	all := func(where string) []*subject {
		return []*subject{why(where, site, 0, finding.Healthy, ""), why(where, hook, 0, finding.Healthy, ""), why(where, dead, 1, finding.Broken, finding.ConnectionRefused)}
	}
	empty, full := all("empty cluster"), all("5,000 apps")
	// The two clusters cannot take turns, so a run of one GET shows how much the machine itself changed between them.
	control := func(where string) *subject {
		return b.plumb("why, a live namespace (one GET), "+where, 0, exactly(0, string(lab.Ingress), "", ""), "why", "namespace/default")
	}
	before, after := control("empty cluster"), control("5,000 apps")
	if err := b.measure(ctx, 15, append(empty, before)...); err != nil {
		return err
	}
	if _, err := b.load(ctx, 5000, 10); err != nil {
		return err
	}
	// The failing one is timed apart, so that the API server's work for it does not fall on the others.
	if err := errors.Join(b.measure(ctx, 15, full[0], full[1], after), b.measure(ctx, 7, full[2])); err != nil {
		return err
	}
	note("one GET, against the empty cluster", times.of(after.wall()/before.wall()))
	atMost("a healthy Ingress, against the empty cluster", full[0].wall()/empty[0].wall(), noise, times)
	atMost("a healthy webhook, against the empty cluster", full[1].wall()/empty[1].wall(), noise, times)
	lists, err := b.extraLists(ctx, full[1], full[2])
	if err == nil {
		atMost("cluster-wide lists of one kind that a failure adds", lists, 1, count)
	}
	return err
}

var clusterWideLists = regexp.MustCompile(`apiserver_request_total\{code="200",(.*scope="cluster",.*verb="LIST".*)\} (\S+)`)

// extraLists runs two subjects, and returns by the API server's count how many more times the second listed any one kind.
func (b *bench) extraLists(ctx context.Context, healthy, failing *subject) (most float64, _ error) {
	counts := map[string]float64{}
	add := func(sign float64) error {
		metrics, err := b.Client.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
		for _, line := range clusterWideLists.FindAllStringSubmatch(string(metrics), -1) {
			n, _ := strconv.ParseFloat(line[2], 64)
			counts[line[1]] += sign * n
		}
		return err
	}
	for sign, s := range map[float64]*subject{-1: healthy, 1: failing} {
		before := add(-sign)
		_, err := s.run(ctx)
		if err := errors.Join(before, err, add(sign)); err != nil {
			return 0, err
		}
	}
	for _, n := range counts {
		most = max(most, n)
	}
	if most == 0 {
		return 0, errors.New("the API server's metrics show no list for the failure")
	}
	return most, nil
}
