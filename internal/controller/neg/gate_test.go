package neg

import (
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

// fixedPolls answers every poll with the same result.
type fixedPolls struct {
	states   *pollResult[endpointHealth]
	backends *pollResult[backendsByNEG]
}

func (p fixedPolls) health(*waitingPod, plan.Ref) *pollResult[endpointHealth] { return p.states }
func (p fixedPolls) backendServices(*waitingPod) *pollResult[backendsByNEG]   { return p.backends }

func TestDecideGate(t *testing.T) {
	otherZone := plan.Ref{Zone: "b", Name: "web"}
	negs := []plan.Ref{webNEG, otherZone}
	attached := podMembership{negs: negs, attached: []plan.Placement{{Ref: webNEG, Endpoint: endpoint1}}}
	unattached := podMembership{negs: negs, waitReason: "Not attached."}
	states := func(endpoint plan.Endpoint, state string) *pollResult[endpointHealth] {
		return &pollResult[endpointHealth]{value: endpointHealth{endpoint: state}}
	}
	uses := func(ref plan.Ref) *pollResult[backendsByNEG] {
		return &pollResult[backendsByNEG]{value: backendsByNEG{ref: "shop"}}
	}
	noStates, statesFail := &pollResult[endpointHealth]{}, &pollResult[endpointHealth]{err: errors.New("403")}
	unused, listFails := &pollResult[backendsByNEG]{}, &pollResult[backendsByNEG]{err: errors.New("403")}

	for _, c := range []struct {
		name            string
		isNew           bool
		membership      podMembership
		polls           fixedPolls
		reason, message string
	}{
		{"healthy", true, attached, fixedPolls{states(endpoint1, gce.Healthy), listFails}, gateReady, "as healthy"},
		{"unhealthy", false, attached, fixedPolls{states(endpoint1, "UNHEALTHY"), unused}, gateNotReady, "as UNHEALTHY"},
		{"only others are checked", false, attached, fixedPolls{states(endpoint2, gce.Healthy), unused}, gateNotReady, "has not reported"},
		{"health is not polled yet", false, attached, fixedPolls{nil, unused}, "", ""},
		{"health cannot be read", false, attached, fixedPolls{statesFail, uses(webNEG)}, gateNotReady, "cannot be read"},
		{"no backend service", true, attached, fixedPolls{noStates, unused}, gateNoHealthCheck, "No backend service"},
		{"backend services are not listed yet", false, attached, fixedPolls{noStates, nil}, "", ""},
		{"backend services cannot be listed", false, attached, fixedPolls{noStates, listFails}, gateNotReady, "a complete list"},
		{"in use, and not checked yet", false, attached, fixedPolls{noStates, uses(webNEG)}, gateNotReady, "has not reported"},
		{"first pod in its zone", false, attached, fixedPolls{noStates, uses(otherZone)}, gateNotReady, "no NEG in the pod's zone"},
		{"new and unattached", true, unattached, fixedPolls{nil, unused}, gateNotReady, "Not attached"},
		{"unattached, in a NEG in use", false, unattached, fixedPolls{nil, uses(webNEG)}, gateNotReady, "Not attached"},
		{"unattached, in an unused NEG", false, unattached, fixedPolls{nil, unused}, gateNoHealthCheck, "No backend service"},
		{"new, and in no Service", true, podMembership{}, fixedPolls{nil, unused}, gateNotReady, "yet"},
		{"in no Service", false, podMembership{}, fixedPolls{nil, listFails}, gateReady, "No Service"},
		{"its Service has no plan yet", false, podMembership{incomplete: true}, fixedPolls{nil, unused}, "", ""},
	} {
		w := &waitingPod{pod: podAt(endpoint1)}
		if c.isNew {
			w.firstSeen = time.Now()
		}
		got := decideGate(w, c.membership, c.polls)
		if got.reason != c.reason || !strings.Contains(got.message, c.message) {
			t.Errorf("%s: got %+v, want %s with %q", c.name, got, c.reason, c.message)
		}
	}
}

func TestGateTimeout(t *testing.T) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(time.Now().Add(-time.Hour))}}
	for _, c := range []struct {
		decision gateDecision
		timeout  time.Duration
		want     string
	}{
		{keepWaiting("Unhealthy."), 0, gateNotReady},
		{keepWaiting("Unhealthy."), 2 * time.Hour, gateNotReady},
		{keepWaiting("Unhealthy."), time.Minute, gateTimedOut},
		{undecided, time.Minute, gateTimedOut},
		{openGate(gateReady, "Healthy."), time.Minute, gateReady},
	} {
		if got := c.decision.withTimeout(pod, c.timeout); got.reason != c.want {
			t.Errorf("%+v with a timeout of %s: got %+v", c.decision, c.timeout, got)
		}
	}
}

func TestPodMembership(t *testing.T) {
	withFixture(t, func(f *fixture) {
		expect := func(when string, pod *corev1.Pod, attached int, incomplete bool, waitReason string) {
			f.t.Helper()
			got := f.membershipOf(pod)
			sameReason := strings.Contains(got.waitReason, waitReason) && (got.waitReason == "") == (waitReason == "")
			if len(got.attached) != attached || got.incomplete != incomplete || !sameReason {
				f.t.Errorf("%s: got %+v", when, got)
			}
		}
		f.serving(webService(exposePort80))
		expect("attached", podAt(endpoint1), 1, false, "")
		expect("in no slice", podAt(endpoint2), 0, false, "to become an endpoint")

		sameName := podAt(endpoint2)
		sameName.Name = podAt(endpoint1).Name
		expect("the slice lists an earlier pod of its name", sameName, 0, false, "to become an endpoint")

		f.set(f.objects.slices, sliceOf(endpoint1, endpoint2))
		f.replan()
		expect("in a slice", podAt(endpoint2), 0, false, "to be attached")

		f.set(f.objects.services, webService(""))
		expect("the plan is out of date", podAt(endpoint1), 0, true, "")
		f.replan()
		expect("the NEG is unwanted", podAt(endpoint1), 1, false, "")

		f.set(f.objects.services, webService("{"))
		f.replan()
		expect("the annotation is malformed", podAt(endpoint1), 1, true, "cannot be processed")
	})
}
