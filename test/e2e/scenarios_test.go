package e2e

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/scenario"
)

var scenarioPattern = flag.String("scenarios", "", "install only the scenarios whose names match this regular expression")

func TestScenarios(t *testing.T) {
	scenarios, err := scenario.Matching(*scenarioPattern)
	must(t, err)
	usual := cluster.Routing()
	t.Cleanup(func() { must(t, cluster.SetRouting(context.Background(), usual)) })

	for _, routing := range []lab.Routing{lab.ByEndpoint, lab.ByClusterIP} {
		t.Run(string(routing), func(t *testing.T) {
			must(t, cluster.SetRouting(t.Context(), routing))
			for _, batch := range scenario.Batches(scenarios) {
				name := "together"
				if len(batch) == 1 {
					name = "alone"
				}
				t.Run(name, func(t *testing.T) { judge(t, scenario.Plan(cluster, batch)) })
			}
		})
	}
}

func judge(t *testing.T, stage scenario.Stage) {
	removeAfter(t, stage)
	started := time.Now()
	must(t, stage.Install(t.Context()))
	installed := time.Now()
	must(t, stage.Confirm(t.Context()))
	confirmed := time.Now()
	check := plumb(t, "check", "-A", "-o", "json")
	t.Logf("%d scenarios: install %.1fs, confirm %.1fs, plumb %.1fs", len(stage),
		installed.Sub(started).Seconds(), confirmed.Sub(installed).Seconds(), time.Since(confirmed).Seconds())

	report := check.Report(t)
	wantExit := 0
	if report.Fails(finding.Degraded) {
		wantExit = 1
	}
	if check.ExitCode != wantExit {
		t.Errorf("exit %d, want %d\n%s", check.ExitCode, wantExit, check.Stderr)
	}

	byReferrer := map[referrer][]finding.Result{}
	for _, result := range report.Results {
		key := referrer{result.Kind, result.Namespace, result.Name}
		byReferrer[key] = append(byReferrer[key], result)
	}
	for _, s := range stage {
		object := s.App.Referrer()
		key := referrer{string(s.Kind), object.GetNamespace(), object.GetName()}
		results := byReferrer[key]
		delete(byReferrer, key)
		t.Run(s.Name, func(t *testing.T) { compare(t, s.Scenario, results) })
	}
	for _, results := range byReferrer {
		if got := worst(results); got.Verdict != finding.Healthy {
			t.Errorf("false alarm on %s %s: %s", got.Kind, got.Name, describe(got))
		}
	}
}

type referrer struct{ kind, namespace, name string }

func compare(t *testing.T, s scenario.Scenario, results []finding.Result) {
	if len(results) == 0 {
		t.Fatal("the report has no result for the referrer")
	}
	truth, want := s.Expect(cluster.Routing())
	got := worst(results)
	if err := want.Check(s.Name, got); err != nil {
		t.Fatalf("%v\ntruth: %s\nwant:  %s\ngot:   %s", err, truth, want, describe(got))
	}
	// Each scenario has one cause, so any other finding on its referrer is false.
	for _, other := range results {
		if other.Verdict != finding.Healthy && other.Reason != got.Reason {
			t.Errorf("false alarm at %s: %s", other.Field, describe(other))
		}
	}
}

func worst(results []finding.Result) finding.Result {
	return slices.MaxFunc(results, func(a, b finding.Result) int { return a.Verdict.Compare(b.Verdict) })
}

func describe(r finding.Result) string {
	return fmt.Sprintf("%s %s (%s): %s | %s | %s", r.Verdict, r.Reason, r.Evidence, r.Message, r.Consequence, r.Fix)
}
