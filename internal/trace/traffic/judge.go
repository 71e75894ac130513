package traffic

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// judgement is what one visit shows.
type judgement struct {
	*visit
	// passages are those in which a controller's replica got the request, and that tell something.
	passages []probe.Passage
	// apps are the backend's replicas that a probe reached.
	apps []app

	finding  *trace.Finding
	evidence finding.Evidence
	// secured is set if the controller served a current certificate for the host.
	secured bool
	// skipped is what kept a probe from being made.
	skipped probe.Attempt
}

// judge blames the backend's replicas first, since their fault explains a failed request. Only then does it blame the way to them.
func (v *visit) judge() *judgement {
	j := &judgement{visit: v}
	silent := j.sortPassages()
	j.readReplicas()
	j.evidence = j.bestEvidence()

	f := j.checkReplicas()
	if !f.AtLeast(finding.Degraded) {
		f = trace.Worse(j.checkPassages(), f)
	}
	j.finding = trace.Worse(trace.Worse(f, j.checkServedCertificate()), silent)
	if v.seen.OverBudget {
		const format = "The replicas of some backends were not probed: a run makes at most %d such probes, and %d more after failed requests."
		v.Note(format+" Check fewer objects to reach them.", probe.RoutineProbes, probe.FailureProbes)
	}
	return j
}

// sortPassages keeps the passages that tell something of the rule. It returns a finding about the controller's replicas that do not answer.
func (j *judgement) sortPassages() *trace.Finding {
	var silent []string
	var symptom string
	for _, p := range j.seen.Passages {
		switch {
		case tellsOfTheRule(p):
			j.passages = append(j.passages, p)
		case j.isSilent(p):
			if !j.isLeaving(j.way.controller.namespace, p.Pod) {
				silent, symptom = append(silent, p.Pod), p.Control.Text
			}
		case p.Answer.Symptom != probe.NotTried || !p.Control.Symptom.Conclusive():
			j.noteSkippedPassage(p)
		}
	}
	if len(silent) == 0 {
		return nil
	}
	k := j.way.controller
	const format = "The controller behind %s is ready, but %d of its %s no answer: %s (%s)."
	replicas := text.Count(len(k.replicas), "replica") + text.If(len(silent) == 1, " gives") + text.If(len(silent) > 1, " give")
	f := trace.Broken(finding.ControllerNotReady, format, k.name, len(silent), replicas, text.And(silent), symptom).At("controller").
		WithFix("Find out why, or replace the pod", trace.PodLogs(k.namespace, silent[0]))
	if len(silent) < len(j.seen.Passages) {
		return f.WithVerdict(finding.Degraded)
	}
	return f
}

// tellsOfTheRule is false where a replica would turn any request of plumb's away.
func tellsOfTheRule(p probe.Passage) bool {
	if p.Answer.Replied() || (p.NoCertificate && p.ForVisitors) {
		return true
	}
	return p.Control.Replied() && p.Answer.Symptom.Conclusive() && !p.Answer.AskedForCertificate
}

// isSilent reports whether a replica refuses connections, or leaves a request unanswered that another replica answers.
func (j *judgement) isSilent(p probe.Passage) bool {
	unanswered := func(a probe.Answer) bool { return a.Symptom.Conclusive() && !a.Replied() }
	doesBetter := func(other probe.Passage) bool {
		answersControl := other.Control.Replied() && !other.FirstControlFailed
		return answersControl || (other.Answer.Replied() && unanswered(p.Answer))
	}
	return p.Control.Symptom == probe.Refused || (unanswered(p.Control) && slices.ContainsFunc(j.seen.Passages, doesBetter))
}

func (j *judgement) noteSkippedPassage(p probe.Passage) {
	attempt, k := cmp.Or(p.Answer.Attempt, p.Control.Attempt), j.way.controller
	switch {
	case attempt.Symptom == probe.Denied:
		j.Note("No request went through the controller, which needs the right to %s in namespace %s.", attempt.Text, k.namespace)
	case attempt.Symptom.Conclusive():
		const format = "The controller behind %s turns plumb's requests away, as one does that needs PROXY protocol or a client certificate."
		j.Note(format+" Only its backends were probed.", k.name)
	default:
		j.skipped = attempt
		j.Note("A request could not be sent through the controller behind %s: %s.", k.name, attempt.Text)
	}
}

// isLeaving reads a pod after its probe has failed. One that a rollout has taken meanwhile is no fault.
func (j *judgement) isLeaving(namespace, name string) bool {
	key := types.NamespacedName{Namespace: namespace, Name: name}
	pod, err := j.State.Pod(key)
	j.State.ReadAgain(state.Pods, key)
	return err == nil && (pod == nil || !pod.Ready)
}

func (j *judgement) bestEvidence() finding.Evidence {
	switch {
	case slices.ContainsFunc(j.passages, j.cameFromApp):
		return finding.EndToEnd
	case len(j.passages)+len(j.apps) > 0:
		return finding.Probe
	}
	return ""
}

// cameFromApp reports whether the backend wrote the answer. A redirect, a login or an error may be the controller's own.
func (j *judgement) cameFromApp(p probe.Passage) bool {
	if !p.Answer.Replied() || j.delivery.Shared || j.unmatched(p) {
		return false
	}
	if j.delivery.Protocol == probe.TLS {
		return slices.ContainsFunc(j.apps, func(a app) bool { return sameCertificate(a.answer, p.Answer) })
	}
	return p.Answer.Succeeded() || slices.ContainsFunc(j.apps, func(a app) bool { return a.answer.Code == p.Answer.Code })
}

// unmatched reports whether the answer is the one for a request that matches no rule.
// A rule for every host and path leaves no such request.
func (j *judgement) unmatched(p probe.Passage) bool {
	if j.delivery.Protocol == probe.TLS {
		return sameCertificate(p.Answer, p.Control)
	}
	if j.request.AnyHost && j.choice.path == "/" {
		return p.Unrouted()
	}
	return p.Unmatched()
}

func sameCertificate(a, b probe.Answer) bool {
	return a.Certificate != nil && a.Certificate.Equal(b.Certificate)
}

// requestWorks reports whether the app gave a 2xx through the controller each time.
func (j *judgement) requestWorks() bool {
	fails := func(p probe.Passage) bool { return !p.Answer.Succeeded() || p.FirstFailure != nil || !j.cameFromApp(p) }
	return len(j.passages) > 0 && !slices.ContainsFunc(j.passages, fails)
}

func (j *judgement) everyRequestFails() bool {
	return len(j.passages) > 0 && !slices.ContainsFunc(j.passages, func(p probe.Passage) bool { return !p.Answer.Failed() })
}

// failedAnswer returns an answer through the controller that shows no app at work, or nil.
func (j *judgement) failedAnswer() *probe.Answer {
	for _, p := range j.passages {
		if p.Answer.Failed() && !p.Unrouted() {
			return &p.Answer
		}
		if p.FirstFailure != nil {
			return p.FirstFailure
		}
	}
	return nil
}

// describe is "502 Bad Gateway", or what kept an answer from coming.
func describe(answer probe.Answer) string {
	switch {
	case answer.Code != 0:
		return fmt.Sprintf("%d %s", answer.Code, http.StatusText(answer.Code))
	case answer.Replied() && answer.Certificate != nil:
		return "a TLS handshake"
	case answer.Replied():
		return "a connection"
	}
	return answer.Text
}
