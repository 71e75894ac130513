package traffic

import (
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/trace"
)

// requestFromOutside adds the requests from this machine to the referrer's address, if the user asked for them.
// One that works settles whatever the other hops could not.
func (c *Checker) requestFromOutside(result trace.Result) trace.Result {
	settleable := result.Finding == nil || (result.Finding.Is(finding.Unverified) && !result.Finding.Awaited && result.Finding.Unread == nil)
	if c.Kind.Requests == nil || !c.Probes.Settings().RequestIngress || !settleable {
		return result
	}
	all, worst := c.Kind.Requests(c.Pass, result.Ref)
	answered := false
	for _, request := range all {
		if attempt := c.Probes.RequestThroughIngress(result.Ref, request); attempt != nil {
			answered, result.Evidence = true, finding.EndToEnd
			worst = trace.Worse(worst, c.checkOutsideRequest(request, *attempt))
		}
	}
	aboutSomeReplicas := result.Finding != nil && len(result.Finding.Replicas) > 0
	if worst != nil || (answered && !aboutSomeReplicas) {
		result.Finding = worst
	}
	return result
}

func (c *Checker) checkOutsideRequest(request probe.IngressRequest, attempt probe.Attempt) *trace.Finding {
	reason, isTLS := trace.TLSReason(attempt.Symptom)
	switch {
	case attempt.Symptom == probe.Worked:
		return nil
	case attempt.Symptom == probe.Refused, attempt.Symptom == probe.Unreachable:
		reason = finding.ConnectionRefused
	case attempt.Symptom == probe.TimedOut:
		reason = finding.ResponseTimeout
	case !isTLS:
		reason = finding.BadResponse
	}
	const format = "A request for %s%s through the address %s fails (%s)."
	return trace.Broken(reason, format, request.Host, request.Path, request.Address, attempt.Text).
		At("a request").WithFix("See what the controller says of the "+c.Kind.Kind, c.DescribeReferrer())
}
