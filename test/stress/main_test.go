//go:build stress

// Package stress runs plumb, under a cap on memory and time, against clusters that are very large in one
// direction, API servers in trouble, and backends that misbehave. Its tests share one lab and run in turn.
package stress

import (
	"context"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

var cluster *lab.Lab

var (
	must        = labtest.Must
	argumentFor = labtest.ArgumentFor
)

func TestMain(m *testing.M) {
	lab.Suite{Commands: []string{"plumb", "plumb-controller"}, SetUp: func(ctx context.Context, started *lab.Lab) error {
		cluster = started
		return cluster.SetRouting(ctx, lab.ByEndpoint)
	}}.Run(m)
}

// newApp plans an app that kube-proxy leaves alone: in a user namespace it cannot take thousands of endpoints.
func newApp(name string, kind lab.Kind) *lab.App {
	app := cluster.NewApp(name, kind)
	app.Service.Labels = map[string]string{"service.kubernetes.io/service-proxy-name": "none"}
	return app
}

func each[T any](t *testing.T, items []T, do func(T, context.Context) error) {
	t.Helper()
	// The test's own context has ended by the time of its cleanups.
	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(16)
	for _, item := range items {
		group.Go(func() error { return do(item, ctx) })
	}
	must(t, group.Wait())
}

// install installs apps until the test ends.
func install(t *testing.T, apps ...*lab.App) {
	t.Helper()
	t.Cleanup(func() { each(t, apps, (*lab.App).Remove) })
	each(t, apps, (*lab.App).Install)
}

// proxy starts one in front of the API server, and returns its kubeconfig.
func proxy(t *testing.T, intercept labtest.Intercept) string {
	t.Helper()
	return labtest.Proxy(t, cluster, intercept)
}

// faults maps a webhook's name, or else a referrer's, to why it fails. All that it does not name works.
type faults map[string]finding.Reason

func nameOf(result finding.Result) string {
	if strings.HasSuffix(result.Kind, "WebhookConfiguration") {
		return result.Subject
	}
	return result.Name
}

// expect wants exactly these faults, and everything else Healthy.
func (f faults) expect(t *testing.T, report *finding.Report) {
	t.Helper()
	f.compare(t, report, func(finding.Result) bool { return false })
}

// expectOrDoubt also takes a result that claims no more than the objects show, where a note says so.
func (f faults) expectOrDoubt(t *testing.T, report *finding.Report) {
	t.Helper()
	f.compare(t, report, func(result finding.Result) bool {
		unprobed := result.Verdict == finding.Healthy && result.Evidence == finding.Objects
		return len(report.Summary.Notes) > 0 && (result.Verdict == finding.Unverified || unprobed)
	})
}

const longestMessage = 1000

func (f faults) compare(t *testing.T, report *finding.Report, excused func(finding.Result) bool) {
	t.Helper()
	met, wrong := map[string]bool{}, 0
	for _, result := range report.Results {
		reason, faulty := f[nameOf(result)]
		met[nameOf(result)] = true
		right := !faulty && result.Verdict == finding.Healthy || faulty && result.Verdict.AtLeast(finding.Degraded) && result.Reason == reason
		if !right && !excused(result) || len(result.Message) > longestMessage {
			if wrong++; wrong <= 10 {
				t.Errorf("%s is %s %s (%s), want %q: %.2000s", nameOf(result), result.Verdict, result.Reason, result.Evidence, reason, result.Message)
			}
		}
	}
	for name := range f {
		if !met[name] {
			t.Errorf("no result for %s", name)
		}
	}
	if notes := report.Summary.Notes; wrong > 0 || len(met) == 0 || len(notes) > 20 {
		t.Errorf("%d wrong results of %d, and %d notes: %.3000s", wrong, len(report.Results), len(notes), strings.Join(notes, "\n"))
	}
}
