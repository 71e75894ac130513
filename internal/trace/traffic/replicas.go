package traffic

import (
	"cmp"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// This file judges the backend's own replicas. The messages are clauses that follow a replica's name.

// app is a replica that a probe has reached.
type app struct {
	trace.Replica
	seen probe.AppReplica
	// answer is the better of the two routes' answers.
	answer  probe.Answer
	finding *trace.Finding
}

func (j *judgement) readReplicas() {
	for i, seen := range j.seen.Replicas {
		a := app{Replica: j.replicas[i], seen: seen, answer: seen.Forwarded}
		if !a.answer.Symptom.Conclusive() || (a.answer.Symptom == probe.Refused && seen.Proxied.Replied()) {
			a.answer = seen.Proxied
		}
		if !a.answer.Symptom.Conclusive() {
			j.noteSkippedReplica(a)
			continue
		}
		j.apps = append(j.apps, a)
	}
	for i := range j.apps {
		j.apps[i].finding = j.checkReplica(j.apps[i])
	}
	j.apps = slices.DeleteFunc(j.apps, func(a app) bool { return a.finding != nil && j.hasLeft(a) })
}

func (j *judgement) hasLeft(a app) bool {
	left := j.isLeaving(j.backend.Name().Namespace, a.Pod)
	if left {
		j.State.ReadAgain(state.EndpointSlices, j.backend.Name())
	}
	return left
}

func (j *judgement) noteSkippedReplica(a app) {
	attempt := a.seen.Forwarded.Attempt
	switch {
	case attempt.Symptom == probe.Denied:
		j.Note("Some backends were not probed, which needs the right to %s.", attempt.Text)
	case !j.hasLeft(a):
		j.skipped = attempt
		j.Note("Some replicas could not be probed: %s.", attempt.Text)
	}
}

func (j *judgement) checkReplica(a app) *trace.Finding {
	switch answer := a.answer; {
	case answer.Symptom == probe.Refused:
		return j.refuses(a)
	case answer.Symptom == probe.TimedOut:
		return trace.Broken(finding.ResponseTimeout, "%s.", answer.Text).Hanging().WithFix("See why it does not answer", j.logs(a))
	case answer.Symptom == probe.NotTLS:
		return j.speaksPlain()
	case answer.AskedForCertificate && !answer.Replied():
		return nil
	case !answer.Replied():
		return j.certainIfRequestFails(trace.Broken(finding.BadResponse, "it takes the connection and gives no answer (%s).", answer.Text).
			WithFix("Check that the targetPort is the one for this traffic", j.editService()))
	}
	return cmp.Or(j.checkProtocol(a), j.checkListensOnPodIP(a), j.checkStatus(a))
}

// certainIfRequestFails is for what a probe saw from the wrong place. Only the request through the controller can confirm it.
func (j *judgement) certainIfRequestFails(f *trace.Finding) *trace.Finding {
	switch {
	case j.failedAnswer() != nil:
		return f
	case j.requestWorks():
		return nil
	}
	return f.WithVerdict(finding.Unverified)
}

// refuses is a fault if both routes are refused. An app that is bound to the pod's IP refuses port-forward alone.
func (j *judgement) refuses(a app) *trace.Finding {
	f := trace.Broken(finding.ConnectionRefused, "connection refused on port %d.", a.Port).
		WithFix("Set the Service's targetPort to the port that the app listens on, and make the readiness probe test it", j.editService())
	if pod := j.podOf(a); pod != nil && len(pod.Ports) > 0 && !declares(pod, a.Port) {
		f = f.Append("The pod declares %s.", text.And(trace.ContainerPorts(pod)))
	}
	if a.seen.Forwarded.Symptom == probe.Refused && a.seen.Proxied.Symptom == probe.Refused {
		return f
	}
	f = j.certainIfRequestFails(f)
	if f.Is(finding.Unverified) {
		return f.Append("Only one of plumb's two routes to it could be tried, so the controller may still get through.")
	}
	return f
}

// checkListensOnPodIP finds an app that answers inside its pod, and refuses the pod's IP. A firewall that rejects looks the same.
func (j *judgement) checkListensOnPodIP(a app) *trace.Finding {
	if !a.seen.Forwarded.Replied() || a.seen.Proxied.Symptom != probe.Refused {
		return nil
	}
	const format = "it answers on localhost, and refuses port %d on the pod's IP."
	f := trace.Broken(finding.UnreachableFromController, format+" It listens on localhost only.", a.Port).
		WithFix("Make the app listen on 0.0.0.0", trace.PodObject(j.backend.Name().Namespace, a.Pod).Describe())
	reachedApp := func(p probe.Passage) bool { return j.cameFromApp(p) && !p.Answer.Failed() }
	if slices.ContainsFunc(j.passages, reachedApp) && j.failedAnswer() == nil {
		return nil
	}
	if !j.mayBeIsolated(j.backend, a.Replica) {
		return f
	}
	if j.failedAnswer() != nil && j.deniedByPolicies(j.backend, j.way.controller) == nil {
		return f
	}
	// A policy may reject the control plane, or the controller. Those have their own checks.
	return nil
}

// checkProtocol finds a replica that speaks another protocol than the controller does.
func (j *judgement) checkProtocol(a app) *trace.Finding {
	if j.seen.Protocol < probe.HTTP || !a.seen.Forwarded.Replied() {
		return nil
	}
	failed, expected := j.failedAnswer() != nil, j.delivery.TLS
	// This is how TLS servers answer plain HTTP.
	rejected := a.answer.Code != http.StatusBadRequest &&
		slices.ContainsFunc(j.passages, func(p probe.Passage) bool { return p.Answer.Code == http.StatusBadRequest })
	notTried := len(j.passages) == 0
	switch {
	case a.seen.SpeaksTLS && (rejected || (failed && expected == trace.PlainBackend)):
		return j.speaksTLS()
	case a.seen.SpeaksTLS && notTried && expected == trace.PlainBackend && j.delivery.Customized:
		return j.speaksTLS().WithVerdict(finding.Unverified)
	case a.seen.SpeaksTLS && notTried && expected == trace.PlainBackend:
		return j.speaksTLS()
	case !a.seen.SpeaksTLS && !a.answer.Failed() && ((failed && expected != trace.PlainBackend) || (notTried && expected == trace.TLSBackend)):
		return j.speaksPlain()
	case a.seen.OnlyHTTP2 && failed && j.backend.Port.AppProtocol == nil:
		return trace.Broken(finding.BadResponse, "it speaks only HTTP/2 on port %d, and nothing tells the controller so.", a.Port).
			WithFix("Set appProtocol: kubernetes.io/h2c on the Service's port, or use the controller's annotation for gRPC", j.editService())
	}
	return nil
}

func (j *judgement) speaksTLS() *trace.Finding {
	return trace.Broken(finding.UnexpectedTLS, "it speaks TLS, and the controller sends it plain HTTP.").
		WithFix("Point the targetPort at the app's plain port, or tell the controller to use TLS", j.editService())
}

func (j *judgement) speaksPlain() *trace.Finding {
	return trace.Broken(finding.NotTLS, "it does not speak TLS, which the controller is told to use.").
		WithFix("Point the targetPort at the app's TLS port, or remove the annotation, policy or port name that asks for TLS", j.editService())
}

// checkStatus takes a redirect or a 4xx as an answer. Many apps answer HEAD with a 500 or a 501, so that is no proof of a fault.
func (j *judgement) checkStatus(a app) *trace.Finding {
	if !a.answer.Failed() {
		return nil
	}
	// The controller may rewrite the path or add headers, which a direct probe lacks.
	allAlike := !slices.ContainsFunc(j.apps, func(other app) bool { return other.answer.Code != a.answer.Code })
	if allAlike && j.requestWorks() && (j.delivery.Customized || !a.answer.Unavailable()) {
		return nil
	}
	f := trace.Broken(finding.BadResponse, "it answers %s for %s.", describe(a.answer), j.choice.path).WithFix("See why in its log", j.logs(a))
	if a.answer.Unavailable() || j.choice.given {
		return f
	}
	return f.WithVerdict(finding.Unverified).Append("The app may only mishandle HEAD, or that path.").
		WithFix("Name a path that should work in the annotation "+finding.ProbePathAnnotation+", or see the app's log", j.logs(a))
}

// checkReplicas sums up the replicas' findings.
func (j *judgement) checkReplicas() *trace.Finding {
	var broken, doubtful []trace.ReplicaFinding
	for _, a := range j.apps {
		if a.finding.Is(finding.Broken) {
			broken = append(broken, trace.ReplicaFinding{Replica: a.Replica, Finding: a.finding})
		} else if a.finding != nil {
			doubtful = append(doubtful, trace.ReplicaFinding{Replica: a.Replica, Finding: a.finding})
		}
	}
	if len(broken) == 0 && len(doubtful) == 0 {
		return nil
	}
	if len(broken) == 0 {
		return trace.Summarize(j.backend.Ref, doubtful, len(j.backend.Replicas))
	}
	f := trace.Summarize(j.backend.Ref, broken, len(j.backend.Replicas))
	// A replica that no probe reached is not known to work, least of all when every request fails.
	if len(broken) == len(j.apps) && j.everyRequestFails() {
		f = f.WithVerdict(finding.Broken)
	}
	if failed := j.failedAnswer(); failed != nil && f.Is(finding.Broken) && f.Reason != finding.BadResponse && failed.Replied() {
		return f.Append("A request through the controller gets %s.", describe(*failed))
	}
	if f.Is(finding.Broken) && j.requestWorks() {
		return f.WithVerdict(finding.AtRisk).Append("A request through the controller still works, perhaps over an old connection or rule.")
	}
	return f
}

func (j *judgement) podOf(a app) *state.Pod {
	pod, _ := j.State.Pod(types.NamespacedName{Namespace: j.backend.Name().Namespace, Name: a.Pod})
	return pod
}

func (j *judgement) editService() trace.Command { return trace.ServiceObject(j.backend.Name()).Edit() }

func (j *judgement) logs(a app) trace.Command {
	return trace.PodLogs(j.backend.Name().Namespace, a.Pod)
}
