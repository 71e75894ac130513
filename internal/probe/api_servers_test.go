package probe

import (
	"testing"

	"github.com/kubeplumb/plumb/internal/probe/sample"
)

func TestCallsOnSeveralConnectionsAreMerged(t *testing.T) {
	unreachable, errored := Attempt{Symptom: Unreachable, Text: "no route"}, Attempt{Symptom: Errored, Text: "no such account"}
	passes, cutOff := EndToEnd{Passes: 1}, EndToEnd{Failures: 5, Failure: unreachable}
	madeUp := EndToEnd{Failures: 5, Failure: errored, FailedOn: sample.FromSchema}
	for name, c := range map[string]struct{ first, second, want EndToEnd }{
		"both pass":             {passes, passes, EndToEnd{Passes: 2}},
		"both fail":             {cutOff, cutOff, EndToEnd{Failures: 10, Failure: unreachable}},
		"the first is cut off":  {cutOff, passes, EndToEnd{Passes: 1, Failures: 5, Failure: unreachable, Split: true}},
		"the second is cut off": {passes, cutOff, EndToEnd{Passes: 1, Failures: 5, Failure: unreachable, Split: true}},
		"the second is throttled": {
			passes, EndToEnd{Failure: throttled}, EndToEnd{Passes: 1, Failure: throttled},
		},
		"a converter is reached by one": {
			EndToEnd{Failure: noObject, Reached: true}, cutOff, EndToEnd{Failures: 5, Failure: unreachable, Reached: true, Split: true},
		},
		"both fail on the made-up object":    {madeUp, madeUp, EndToEnd{Failures: 10, Failure: errored, FailedOn: sample.FromSchema}},
		"only one found an existing object":  {madeUp, passes, passes},
		"a made-up object hides no failure":  {madeUp, cutOff, cutOff},
		"a later one fails on a made-up one": {EndToEnd{Failure: throttled}, madeUp, madeUp},
	} {
		if got := *merge(&c.first, []*EndToEnd{&c.second}); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestConnectionsForAPIServers(t *testing.T) {
	for apiServers, want := range map[int]int{0: 1, 1: 1, 2: 7, 3: 12, 50: maxConnections} {
		if got := connectionsFor(apiServers); got != want {
			t.Errorf("%d API servers: got %d connections, want %d", apiServers, got, want)
		}
	}
}
