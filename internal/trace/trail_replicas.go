package trace

import (
	"cmp"
	"slices"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// replicaAccounts lists every replica, with traffic or without. It asks the state for nothing that the walk did not.
func (w *walk) replicaAccounts() []finding.Replica {
	var pods []*state.Pod
	noneReady := w.stop == NoneReady || w.stop == SlicesMissing
	if noneReady && len(w.service.Selector) > 0 {
		pods, _ = w.State.PodsSelected(w.ref.Service.Namespace, w.service.Selector)
	}
	listed := w.trail.listed
	if len(listed) == 0 {
		for _, s := range w.trail.sightings {
			s.Ready = true
			listed = append(listed, s.Replica)
		}
	}
	troubles := map[string]string{}
	for _, pod := range pods {
		troubles[pod.Name] = cmp.Or(pod.Trouble, "ready, but not an endpoint of this port")
	}
	sighted := make(map[socket]*sighting, len(w.trail.sightings))
	for i, s := range w.trail.sightings {
		sighted[socket{s.Address, s.Port}] = &w.trail.sightings[i]
	}
	var accounts []finding.Replica
	for _, replica := range listed {
		account := w.replicaAccount(replica, sighted[socket{replica.Address, replica.Port}])
		if noneReady && len(account.Hops) == 0 {
			account.State, account.Detail = finding.Failed, text.Printable(cmp.Or(troubles[replica.Pod], account.Detail))
		}
		delete(troubles, replica.Pod)
		accounts = append(accounts, account)
	}
	for _, pod := range pods {
		if trouble, unlisted := troubles[pod.Name]; unlisted {
			accounts = append(accounts, finding.Replica{Pod: text.Printable(pod.Name), State: finding.Failed, Detail: text.Printable(trouble)})
		}
	}
	return accounts
}

type socket struct {
	address string
	port    int32
}

// replicaAccount takes a nil sighting for a replica that was not probed.
func (w *walk) replicaAccount(replica Replica, s *sighting) finding.Replica {
	account := finding.Replica{
		Pod: text.Printable(replica.Pod), Address: text.Printable(replica.Address), Port: replica.Port, Node: text.Printable(replica.Node),
		State: finding.Passed, Detail: "ready",
	}
	var f *fault
	switch {
	case s != nil:
		if f = s.fault; !s.seen.Gone && w.Probes.Level != probe.None {
			account.Hops = w.probeHops(*s)
		}
		if replica.Terminating {
			account.Detail = "terminating"
		}
	case replica.Terminating && !replica.Ready:
		account.State, account.Detail = finding.Skipped, "terminating, so it gets no new traffic"
	case !replica.Ready:
		account.State, account.Detail = finding.Skipped, "not ready, so it gets no traffic"
	case w.ref.Call == nil && w.ref.Unused == "":
		f = w.unfit(replica)
	}
	switch {
	case f != nil:
		if account.State = hopStates[f.verdict]; f.reason == finding.PodsNotReady {
			account.Detail = text.Printable(f.message)
		}
	case len(account.Hops) > 0 && !slices.ContainsFunc(account.Hops, func(h finding.Hop) bool { return h.State == finding.Passed }):
		account.State = finding.Unseen
	}
	return account
}

// probeHops takes apart what sight judged as one.
func (w *walk) probeHops(s sighting) []finding.Hop {
	seen, reply := s.seen, answer(s.seen)
	answered := w.judgeAnswer(seen)
	if s.failed() && hopOf(s.fault.reason) == finding.HopAnswer {
		answered = s.fault
	}
	hops := []finding.Hop{
		observed(finding.HopConnection, w.judgeConnection(s.Replica, seen), seen.Proxied.Symptom.Connected(), "the control plane reaches it", seen.Proxied),
		observed(finding.HopTLS, w.judgeTLS(seen), len(seen.Handshake.Chain) > 0 || w.ref.Call.SkipVerify && reply.Symptom.Answered(), w.describeCertificate(seen), seen.Handshake.Attempt),
		observed(finding.HopAnswer, answered, seen.Called && reply.Symptom == probe.Worked, "a good answer on "+probe.Path(w.ref), reply),
	}
	if w.ref.URL != "" && seen.Handshake.Symptom.Connected() {
		hops[0] = finding.Hop{Name: finding.HopConnection, State: finding.Passed, Detail: "reached from here"}
	}
	if failed := slices.IndexFunc(hops, func(h finding.Hop) bool { return h.State == finding.Failed }); failed >= 0 {
		for i := failed + 1; i < len(hops); i++ {
			// A probe goes on past a certificate that the API server would stop at.
			if hops[i].State != finding.Failed || i == len(hops)-1 {
				hops[i].State, hops[i].Detail = finding.Skipped, "not reached"
			}
		}
	}
	return hops
}

// observed passes a hop only where a probe saw it work, since no fault is not proof.
func observed(name string, f *fault, worked bool, detail string, attempt probe.Attempt) finding.Hop {
	switch {
	case f != nil:
		return judged(name, f)
	case worked:
		return finding.Hop{Name: name, State: finding.Passed, Detail: text.Printable(detail)}
	}
	return finding.Hop{Name: name, State: finding.Unseen, Detail: text.Printable("not seen" + ifSo(attempt.Why() != "", ": "+attempt.Why()))}
}

func (w *walk) describeCertificate(seen *probe.Replica) string {
	if w.ref.Call.SkipVerify || len(seen.Handshake.Chain) == 0 {
		return "the certificate is not verified, under insecureSkipTLSVerify"
	}
	return "trusted for " + probe.ServerName(w.ref) + " until " + when(seen.Handshake.Chain[0].NotAfter)
}
