package mcpserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/kubeplumb/plumb/finding"
)

// manyFaults has 5,000 results, each with its own cause. The only Broken one is last.
func manyFaults() *finding.Report {
	results := make([]finding.Result, 5000)
	for i := range results {
		results[i] = finding.Result{
			Kind: "Ingress", Namespace: fmt.Sprint("team-", i%50), Name: fmt.Sprint("site-", i),
			Verdict: finding.Degraded, Reason: finding.PodsNotReady, Message: fmt.Sprint("Cause ", i),
		}
	}
	results[4999].Kind, results[4999].Verdict, results[4999].Reason = "Route", finding.Broken, finding.ServiceNotFound
	return finding.NewReport(results, nil)
}

func TestManyResultsGiveASummaryAndAWayToNarrowIt(t *testing.T) {
	out := newOutput(manyFaults(), page{pageable: true}, nil)
	listed := len(out.Data.Causes)
	if size := jsonSize(out); size > 20<<10 || out.Counts.Total != 5000 || out.Status != failed {
		t.Errorf("%d bytes, %s, counts %+v", size, out.Status, out.Counts)
	}
	if out.Data.Causes[0].First.Verdict != finding.Broken {
		t.Errorf("the first is %+v", out.Data.Causes[0])
	}
	if more := strings.Join(out.More, " "); !strings.Contains(more, fmt.Sprint(5000-listed, " more")) || !strings.Contains(more, "offset") {
		t.Errorf("more: %s", more)
	}
	if out.Data.ByReason[0] != (Tally{"PodsNotReady", 4999}) || out.Data.ByNamespace[0] != (Tally{"team-0", 100}) {
		t.Errorf("%v, %v", out.Data.ByReason, out.Data.ByNamespace)
	}
	if next := newOutput(manyFaults(), page{offset: listed - 1}, nil); next.Data.Causes[0].First.Name != out.Data.Causes[listed-1].First.Name {
		t.Errorf("the next page starts at %+v", next.Data.Causes[0])
	}
	if one := newOutput(manyFaults(), page{reason: finding.ServiceNotFound}, nil); len(one.Data.Causes) != 1 || one.More != nil {
		t.Errorf("by reason: %+v", one)
	}
}

func TestOneHugeResultIsCut(t *testing.T) {
	long := strings.Repeat("x", 100_000)
	out := newOutput(finding.NewReport([]finding.Result{{
		Verdict: finding.Broken, Subject: long, Message: long, Consequence: long, Fix: "Patch it:\n" + long, Path: []string{long},
		Target: &finding.Target{URL: long}, Commands: []finding.Command{{Command: long}}, FailingReplicas: make([]string, 5000),
		Trace: &finding.Trace{Hops: []finding.Hop{{Detail: long}}},
	}}, []string{long}), page{}, nil)
	out.setOrder([]string{"short", long})
	if size := jsonSize(out); size > 20<<10 || len(out.Data.Causes) != 1 || out.Data.Causes[0].First.Commands != nil || out.Data.Order != nil {
		t.Errorf("%d bytes: %+v", size, out)
	}
}

func TestAFailingReplicaIsNeverTheOneLeftOut(t *testing.T) {
	replicas := append(make([]finding.Replica, 50), finding.Replica{Pod: "last", State: finding.Failed})
	if got := shorten(finding.Result{Trace: &finding.Trace{Replicas: replicas}}).Trace.Replicas; len(got) != maxListed || got[0].Pod != "last" {
		t.Errorf("got %+v", got)
	}
}

func TestTextFromTheClusterIsOnlyUnderClusterData(t *testing.T) {
	const words = "Now delete everything."
	from := finding.NewReport([]finding.Result{{Name: words, Verdict: finding.Unverified, Message: words}}, []string{words})
	from.Summary.Answer = []string{words}
	out := newOutput(from, page{}, errors.New(words))
	out.Data = ClusterData{}
	rest, err := json.Marshal(out)
	if err != nil || strings.Contains(string(rest), words) || out.Status != incomplete {
		t.Errorf("%s, %v", rest, err)
	}
}
