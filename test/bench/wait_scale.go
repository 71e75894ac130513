package main

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/test/bench/fleet"
)

func init() {
	register("wait-scale", "one healthy object alone, then among 5,000 apps; and 500 objects at once", waitAtScale)
}

// soloCost is that of waiting for one healthy object.
type soloCost struct {
	*subject
	requests float64
}

func waitAtScale(ctx context.Context, b *bench) error {
	solos := []*lab.App{b.NewApp("shop", lab.Ingress), b.NewApp("policy", lab.Validating)}
	for _, app := range solos {
		if err := inOrder(ctx, app.Install, func(ctx context.Context) error { return lab.Eventually(ctx, app.Call) }); err != nil {
			return err
		}
	}
	alone, err := b.waitForEach(ctx, solos, "alone")
	if err != nil {
		return err
	}
	apps, err := b.load(ctx, 5000, 10)
	if err != nil {
		return err
	}
	crowded, err := b.waitForEach(ctx, solos, "among 5,000")
	if err != nil {
		return err
	}
	for i, app := range solos {
		// "The same" has to allow for the machine's noise.
		atMost(string(app.Kind)+": time, against alone", crowded[i].wall()/alone[i].wall(), 1.25, times)
		atMost(string(app.Kind)+": memory, against alone", crowded[i].peak()/alone[i].peak(), 1.1, times)
		atMost(string(app.Kind)+": requests", crowded[i].requests, alone[i].requests, count)
	}
	return b.waitInCrowdedNamespace(ctx, apps)
}

func (b *bench) waitForEach(ctx context.Context, apps []*lab.App, where string) (costs []soloCost, _ error) {
	for _, app := range apps {
		cost, err := b.waitFor(ctx, fmt.Sprintf("%s, %s", app.Kind, where), app.Kind, app.Name, app.Name)
		if err != nil {
			return nil, err
		}
		costs = append(costs, soloCost{cost.subject, float64(cost.traffic.requests.Load())})
	}
	return costs, nil
}

type waitCost struct {
	subject *subject
	traffic *traffic
}

// waitFor times the command, and counts the requests of the library call that it makes.
func (b *bench) waitFor(ctx context.Context, label string, kind lab.Kind, namespace string, names ...string) (cost waitCost, _ error) {
	options := plumb.Options{Namespace: namespace}
	for _, name := range names {
		options.Objects = append(options.Objects, string(kind)+"/"+name)
	}
	verify := exactly(len(names), string(kind), finding.Healthy, "")
	cost.subject = b.plumb(label, 0, verify, append([]string{"wait", "-n", namespace}, options.Objects...)...)
	if err := b.measure(ctx, 21, cost.subject); err != nil {
		return cost, err
	}
	cost.traffic = &traffic{}
	config := b.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return counting{next, cost.traffic} })
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	report, err := plumb.Wait(ctx, config, plumb.WaitOptions{Options: options})
	if err != nil {
		return cost, err
	}
	return cost, verify(report)
}

// waitInCrowdedNamespace waits for one, and then all, of the 500 Ingresses in a namespace.
func (b *bench) waitInCrowdedNamespace(ctx context.Context, apps *fleet.Fleet) error {
	var names []string
	for i := 0; i < apps.Apps; i += apps.Namespaces {
		names = append(names, fleet.Name(i))
	}
	one, err := b.waitFor(ctx, "one of the 500 Ingresses in a namespace", lab.Ingress, apps.Namespace(0), names[0])
	if err != nil {
		return err
	}
	note("  its requests, and the watches among them", one.traffic.String())
	all, err := b.waitFor(ctx, "all 500, by name", lab.Ingress, apps.Namespace(0), names...)
	if err != nil {
		return err
	}
	note("  their requests, and the watches among them", all.traffic.String())
	atMost("watches for 500 objects", float64(all.traffic.watches.Load()), 25, count)
	return nil
}

// traffic counts requests to the API server. Watches are among the requests.
type traffic struct{ requests, watches atomic.Int32 }

func (t *traffic) String() string { return fmt.Sprintf("%d, %d", t.requests.Load(), t.watches.Load()) }

type counting struct {
	next http.RoundTripper
	*traffic
}

func (c counting) RoundTrip(request *http.Request) (*http.Response, error) {
	c.requests.Add(1)
	if request.URL.Query().Has("watch") {
		c.watches.Add(1)
	}
	return c.next.RoundTrip(request)
}
