package traffic

import (
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// This file lays a visit out for plumb why and the HTML page.

// requestHops shows the request at each of the controller's replicas that got it.
func (j *judgement) requestHops() (hops []finding.Hop) {
	for _, p := range j.passages {
		scheme := "http" + text.If(p.Answer.Certificate != nil, "s") + "://"
		hop := trace.NewHop(finding.HopRequest, nil, scheme+j.url()+" through pod "+p.Pod+": "+describe(p.Answer))
		switch {
		case p.Answer.Failed() || j.checkPassage(p).Is(finding.Broken):
			hop.State = finding.Failed
		case !j.cameFromApp(p):
			hop.State, hop.Detail = finding.Unseen, hop.Detail+", which need not be this backend's answer"
		case j.finding.Is(finding.Broken) && j.finding.Reason == finding.UnexpectedTLS:
			hop.State = finding.Failed
		}
		hops = append(hops, hop)
	}
	return hops
}

func (j *judgement) probedReplicas() (probed []trace.ProbedReplica) {
	for _, a := range j.apps {
		probed = append(probed, trace.ProbedReplica{Replica: a.Replica, Finding: a.finding, Hops: j.replicaHops(a)})
	}
	return probed
}

// replicaHops ends at the hop that has the replica's finding.
func (j *judgement) replicaHops(a app) (hops []finding.Hop) {
	route := "by pods/proxy"
	if a.seen.Forwarded.Symptom.Connected() {
		route = "by port-forward"
	}
	passed := map[finding.Stage]string{finding.StageConnection: route}
	if a.answer.Certificate != nil {
		passed[finding.StageTLS] = "handshake"
	}
	if j.seen.Protocol >= probe.HTTP && a.answer.Code != 0 {
		passed[finding.StageAnswer] = describe(a.answer) + " for " + j.choice.path
	}
	for _, stage := range []finding.Stage{finding.StageConnection, finding.StageTLS, finding.StageAnswer} {
		if a.finding != nil && a.finding.Reason.Stage() == stage {
			return append(hops, trace.NewHop(stage.String(), a.finding, ""))
		}
		if stage == finding.StageConnection && a.answer.Symptom == probe.Refused {
			return []finding.Hop{{Name: stage.String(), State: finding.Unseen, Detail: "refused on one route, which the controller does not take"}}
		}
		if detail := passed[stage]; detail != "" {
			hops = append(hops, trace.NewHop(stage.String(), nil, detail))
		}
	}
	return hops
}
