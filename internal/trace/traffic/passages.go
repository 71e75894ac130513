package traffic

import (
	"net/http"
	"slices"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// This file judges the requests through the controller, once the backend's replicas are known not to be at fault.

// checkPassages is Degraded where only some of the controller's replicas fail the request.
func (j *judgement) checkPassages() *trace.Finding {
	var worst *trace.Finding
	var failing []string
	for _, p := range j.passages {
		f := j.checkPassage(p)
		worst = trace.Worse(worst, f)
		if f.Is(finding.Broken) {
			failing = append(failing, p.Pod)
		}
	}
	if len(failing) == 0 {
		return worst
	}
	// The endpoints that the controller uses may be newer than those that plumb has read.
	j.State.ReadAgain(state.EndpointSlices, j.backend.Name())
	if len(failing) < len(j.passages) {
		const format = "That is so at %d of its %d replicas: %s."
		return worst.WithVerdict(finding.Degraded).Append(format, len(failing), len(j.passages), text.And(failing))
	}
	return worst
}

func (j *judgement) checkPassage(p probe.Passage) *trace.Finding {
	switch {
	case j.unmatched(p):
		return j.notServed(p)
	case p.NoCertificate && p.ForVisitors:
		const format = "The controller ends the TLS handshake for %s without a certificate (%s)."
		return trace.Broken(finding.TLSHandshakeFailed, format, j.request.Request.Host, p.Answer.Text).At("controller").
			WithFix(j.certificateAdvice(), j.controllerLogs(p))
	case p.Answer.Failed():
		return j.failsOnTheWay(p)
	case p.FirstFailure != nil:
		const format = "A request for %s through the controller got %s, and the next one worked."
		return trace.Unverified(finding.BadResponse, format, j.url(), describe(*p.FirstFailure)).At("request").
			WithFix("If no rollout is under way, the controller may fail to reach some replicas. See its log", j.controllerLogs(p))
	}
	return nil
}

func (j *judgement) url() string { return j.request.Request.Host + j.choice.path }

func (j *judgement) controllerLogs(p probe.Passage) trace.Command {
	return trace.PodLogs(j.way.controller.namespace, p.Pod)
}

// direct returns the replicas' answers to the same request as went through the controller.
func (j *judgement) direct() []app {
	if j.seen.Protocol != j.delivery.Protocol {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(j.apps), func(a app) bool {
		return !a.answer.Replied() || (j.delivery.Protocol >= probe.HTTP && a.answer.Code == 0)
	})
}

// notServed takes an answer that is the same as for an unknown host. It is a fault only if the backend itself answers differently.
func (j *judgement) notServed(p probe.Passage) *trace.Finding {
	direct := j.direct()
	const format = "The controller answers %s with %s, as it does for a host that it does not know."
	f := trace.Broken(finding.RouteNotServed, format, j.url(), describe(p.Answer)).At("controller").
		WithFix("It has not loaded the rule yet, or has rejected it. Look for "+j.Referrer.Name+" in its log", j.controllerLogs(p))
	sameCode := slices.ContainsFunc(direct, func(a app) bool { return a.answer.Code == p.Answer.Code })
	switch {
	case len(direct) == 0 && p.Unrouted():
		return f.WithVerdict(finding.Unverified).Append("The backend itself could not be asked.")
	case len(direct) == 0 || slices.ContainsFunc(direct, func(a app) bool { return j.couldBeFrom(p.Answer, a) }):
		return nil
	case j.delivery.Protocol == probe.TLS:
		return f.Append("The backend itself shows another certificate.")
	case p.Answer.Succeeded():
		return f.WithVerdict(finding.Unverified).Append("The backend itself answers differently, so a rule for all hosts may have taken it.")
	case !p.Unrouted():
		// A redirect, a login or an allowlist that applies to every host.
		return nil
	case j.delivery.Shared && j.choice.path != "/", sameCode && j.delivery.Customized:
		return f.WithVerdict(finding.Unverified).Append("The backend's own answer differs, which a filter or another backend may explain.")
	case sameCode:
		return f.Append("The backend's own %d looks different.", p.Answer.Code)
	}
	return f.Append("The backend itself answers %s.", describe(direct[0].answer))
}

func (j *judgement) couldBeFrom(through probe.Answer, a app) bool {
	switch {
	case j.delivery.Protocol == probe.TLS:
		return sameCertificate(through, a.answer)
	case !a.seen.Forwarded.Replied():
		// pods/proxy sends another Host, and changes headers.
		return through.Code == a.answer.Code
	}
	return through.CouldBeFrom(a.answer)
}

// failsOnTheWay takes a request that fails at the controller, although no replica is known to fail.
func (j *judgement) failsOnTheWay(p probe.Passage) *trace.Finding {
	answer, direct := p.Answer, j.direct()
	if answer.Replied() && slices.ContainsFunc(direct, func(a app) bool { return a.answer.Code == answer.Code }) {
		// This is the app's own answer, which has been judged already.
		return nil
	}
	failure := "A request for " + j.url() + " through the controller gets " + describe(answer)
	f := trace.Broken(finding.BadResponse, "%s.", failure).At("request").WithFix("See what the controller's log says", j.controllerLogs(p))
	reason, isTLS := trace.TLSReason(answer.Symptom)
	cannotConnect := answer.Unavailable() || answer.Symptom == probe.TimedOut || j.delivery.Protocol == probe.TLS
	switch {
	case isTLS && j.delivery.Protocol != probe.TLS:
		return f.WithReason(reason)
	case !cannotConnect && len(direct) > 0 && answer.Replied() && !j.delivery.Customized:
		return f.Append("The backend itself answers %s.%s", describe(direct[0].answer), j.mayDistrust(direct))
	case !cannotConnect && j.choice.given:
		return f
	case !cannotConnect:
		return f.WithVerdict(finding.Unverified).Append("That may be how the app, or a filter before it, treats a HEAD request.")
	}
	return j.unreachable(f, answer, direct)
}

// unreachable takes a 502, 503, 504 or a timeout.
func (j *judgement) unreachable(f *trace.Finding, answer probe.Answer, direct []app) *trace.Finding {
	if answer.Symptom == probe.TimedOut || answer.Code == http.StatusGatewayTimeout {
		f = f.WithReason(finding.ResponseTimeout).Hanging()
	}
	if len(j.apps) < len(j.seen.Replicas) && j.skipped.Symptom == probe.NotTried && j.someHaveLeft() {
		return j.Await(f.WithVerdict(finding.Unverified).WithReason(finding.RolloutUnderWay).Append("A replica was just being replaced."))
	}
	denied := j.deniedByPolicies(j.backend, j.way.controller)
	switch {
	case denied != nil:
		return denied.WithMessage(f.Message + " " + denied.Message)
	case j.delivery.Shared:
		return j.Await(f.WithVerdict(finding.Unverified).Append("It may have gone to another backend of the rule."))
	case len(direct) == 0:
		return f
	}
	return f.WithReason(finding.UnreachableFromController).
		Append("The replicas of Service %s answer plumb, so the controller cannot reach them.%s", j.backend.Name(), j.mayDistrust(direct)).
		WithFix("Look for a firewall or a mesh between the two, and in the controller's log", f.Fix.Commands...)
}

func (j *judgement) someHaveLeft() bool {
	return slices.ContainsFunc(j.replicas, func(r trace.Replica) bool { return j.isLeaving(j.backend.Name().Namespace, r.Pod) })
}

func (j *judgement) mayDistrust(direct []app) string {
	return text.If(direct[0].seen.SpeaksTLS, " It speaks TLS, and the controller may not trust its certificate.")
}

// checkServedCertificate checks what visitors are shown. Its signer is their business: a private CA is no fault.
func (j *judgement) checkServedCertificate() (worst *trace.Finding) {
	host := j.request.Request.Host
	// A made-up host need not be in the certificate.
	if host != j.way.Host || j.delivery.Protocol == probe.TLS {
		return nil
	}
	for _, p := range j.passages {
		if p.Answer.Certificate == nil || !p.ForVisitors || p.Unrouted() {
			continue
		}
		f := trace.CheckCertificate(p.Answer.Certificate, "The certificate that the controller serves", []string{host}, j.Now)
		j.secured = !f.Is(finding.Broken) && !worst.Is(finding.Broken)
		if f != nil {
			worst = trace.Worse(worst, f.At("controller").ForClientsOf(host).WithFix(j.certificateAdvice(), j.controllerLogs(p)))
		}
	}
	if j.way.BadCertificate {
		return nil
	}
	return worst
}

func (j *judgement) certificateAdvice() string {
	if j.way.OwnCertificate {
		return "The host's own certificate is in order, so the controller has not loaded it. See its log"
	}
	return "Give the host a certificate of its own, or the controller a default one that covers it. Its log may say more"
}
