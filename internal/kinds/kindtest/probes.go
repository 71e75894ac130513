package kindtest

import (
	"cmp"
	"crypto/x509"
	"net/http"

	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/probe/sample"
	"github.com/kubeplumb/plumb/internal/refs"
)

func attempt(symptom probe.Symptom) probe.Attempt {
	return probe.Attempt{Symptom: symptom, Text: "canned"}
}

// replying is a replica that completes the handshake, and gives one reply on both routes.
func replying(reply probe.Attempt) probe.Replica {
	return probe.Replica{Proxied: reply, Handshake: probe.Handshake{Attempt: worked}, Tunnelled: reply}
}

// failing is a replica on which both routes end alike before any handshake.
func failing(symptom probe.Symptom) probe.Replica {
	return probe.Replica{Proxied: attempt(symptom), Handshake: probe.Handshake{Attempt: attempt(symptom)}}
}

// onlyFromInside is a replica that answers through port-forward, and not the control plane.
func onlyFromInside(proxied probe.Symptom) probe.Replica {
	return probe.Replica{Proxied: attempt(proxied), Handshake: probe.Handshake{Attempt: worked}, Tunnelled: worked}
}

var worked = probe.Attempt{Symptom: probe.Worked}

// replicaProbes are the words for a [Backend]'s replicas. A word that is a variant of [issue] also gives the certificate.
var replicaProbes = map[string]probe.Replica{
	"ok": replying(worked), "terminating": replying(worked), "not-ready": failing(probe.Refused),
	"expired": replying(worked), "expiring": replying(worked), "not-yet-valid": replying(worked),
	"wrong-name": replying(worked), "client-only": replying(worked), "untrusted": replying(worked),

	"gone":               {Gone: true},
	"denied":             failing(probe.Denied),
	"refuses":            failing(probe.Refused),
	"plaintext":          failing(probe.NotTLS),
	"bad-handshake":      failing(probe.HandshakeFailed),
	"firewalled":         onlyFromInside(probe.TimedOut),
	"localhost-only":     onlyFromInside(probe.Refused),
	"no-agent":           failing(probe.NoAgent),
	"behind-mesh":        onlyFromInside(probe.Dropped),
	"client-certificate": replying(attempt(probe.ClientCertificate)),
	"hangs":              replying(attempt(probe.TimedOut)),
	"malformed":          replying(attempt(probe.Malformed)),
	"not-found":          replying(attempt(probe.NotFound)),
	"errors":             replying(probe.Attempt{Symptom: probe.Errored, Text: "500", Status: http.StatusInternalServerError}),
	"busy":               replying(probe.Attempt{Symptom: probe.Errored, Text: "503", Status: http.StatusServiceUnavailable}),
}

// realCalls are the words for what the API server's own calls to a [Backend] show.
var realCalls = map[string]probe.EndToEnd{
	"none":         {},
	"denied":       {Failure: attempt(probe.Denied)},
	"pass":         {Passes: 3},
	"one-blip":     {Passes: 2, Failures: 1, Failure: attempt(probe.TimedOut)},
	"some-refused": {Passes: 1, Failures: 2, Failure: attempt(probe.Refused)},
	"split":        {Passes: 2, Failures: 1, Failure: attempt(probe.TimedOut), Split: true},
	"refused":      {Failures: 3, Failure: attempt(probe.Refused)},
	"time-out":     {Failures: 3, Failure: attempt(probe.TimedOut)},
	"untrusted":    {Failures: 3, Failure: attempt(probe.Untrusted)},
	"headless":     {Failures: 3, Failure: attempt(probe.Headless)},
	"not-found":    {Failures: 3, Failure: attempt(probe.NotFound)},
	"error":        {Failures: 3, Failure: attempt(probe.Errored)},
	"made-up-fail": {Failures: 3, Failure: attempt(probe.Errored), FailedOn: sample.FromTemplate},
	"skipped":      {Counted: probe.Skipped},
	"counted":      {Counted: probe.Answered},
}

// Settings implements [trace.Probes].
func (f *fixture) Settings() probe.Options { return probe.Options{Level: f.settings.Probe, Apps: true} }

// calls reports whether a backend would get the API server's request, and not only a connection.
func (f *fixture) calls(ref *refs.Reference) bool {
	return f.settings.Probe == probe.Call && ref.Limit.Restriction == refs.Unrestricted
}

// Replica implements [trace.Probes].
func (f *fixture) Replica(ref *refs.Reference, at probe.Address) *probe.Replica {
	b := cmp.Or(f.backends[ref.Service], &Backend{})
	for i, word := range b.Replicas {
		if b.podName(i) != at.Pod {
			continue
		}
		seen := replicaProbes[word]
		seen.Called = f.calls(ref)
		if !seen.Called && seen.Proxied.Symptom.Answered() {
			seen.Proxied, seen.Tunnelled = worked, probe.Attempt{}
		}
		if seen.Handshake.Symptom == probe.Worked {
			seen.Handshake.Chain = []*x509.Certificate{issue(word, ref.ServerName()).Leaf}
		}
		return &seen
	}
	return nil
}

// EndToEnd implements [trace.Probes].
func (f *fixture) EndToEnd(ref *refs.Reference, _ string, _ probe.Webhooks) probe.EndToEnd {
	if b := f.backends[ref.Service]; b != nil && f.calls(ref) {
		return realCalls[b.Calls]
	}
	return probe.EndToEnd{}
}

// Service implements [trace.Probes]. No fixture runs in a pod, so none asks.
func (*fixture) Service(*refs.Reference, string, string) *probe.Handshake { return nil }

// RequestThroughIngress implements [trace.Probes]. No fixture sends requests from outside, so none asks.
func (*fixture) RequestThroughIngress(*refs.Reference, probe.IngressRequest) *probe.Attempt {
	return nil
}
