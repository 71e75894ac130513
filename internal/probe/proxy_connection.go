package probe

import (
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/sleep"
)

// upgradeCall makes the API server open a new connection to a pod, and close it again. An ordinary pods/proxy request
// reuses one, which outlives a new firewall rule.
// The path is unserved on purpose: the API server logs a 2xx reply to an upgrade as an error.
var upgradeCall = call{
	Request: kube.Request{Method: http.MethodGet, Path: "/plumb-probe", Upgrade: true},
	judge:   func(*kube.Reply) Attempt { return Attempt{Symptom: Worked} },
}

type dialKey struct {
	Address
	timeout time.Duration
}

// proxied is the outcome of a request through pods/proxy.
type proxied struct {
	Attempt
	gone bool
}

// newConnection sends upgradeCall, once in a round for each replica.
func (r *Round) newConnection(at Address, timeout time.Duration) proxied {
	return r.dials.Get(dialKey{at, timeout}, func() proxied {
		attempt, gone := r.viaProxy(at, upgradeCall, timeout)
		return proxied{attempt, gone}
	})
}

// pooledConnection sends a call over whichever connection the API server has to the pod.
func (r *Round) pooledConnection(at Address, call call, timeout time.Duration) proxied {
	attempt, gone := r.viaProxy(at, call, timeout)
	// Probes that hit one closing connection would hit the next together too, so each waits a random time.
	for jitter := 20 * time.Millisecond; attempt.hitClosingConnection() && jitter < 2*time.Second; jitter *= 2 {
		if !sleep.For(r.ctx, rand.N(jitter)) {
			break
		}
		attempt, gone = r.viaProxy(at, call, timeout)
	}
	return proxied{attempt, gone}
}

// fromControlPlane fills in what pods/proxy shows of a replica.
func (r *Round) fromControlPlane(seen *Replica, at Address, call call, timeout time.Duration) {
	if !call.real {
		result := r.newConnection(at, timeout)
		// A server may hang up on an upgrade, and a gateway may not pass one on.
		decided := result.gone || result.Symptom == Worked || result.cannotConnect() || result.Throttled()
		if !decided {
			result = r.pooledConnection(at, call, timeout)
		}
		seen.Proxied, seen.Gone = result.Attempt, result.gone
		return
	}

	r.background.Go(func() { r.newConnection(at, timeout) })
	result := r.pooledConnection(at, call, timeout)
	dialled := r.newConnection(at, timeout)
	switch {
	case result.Symptom == Denied && dialled.gone:
		result = dialled
	case result.Symptom == Denied && !dialled.Symptom.Conclusive() && call.Method != http.MethodGet:
		// A user who may only GET can still learn whether the control plane gets through.
		reach := r.pooledConnection(at, healthzCall, timeout)
		failed := reach.Symptom.Conclusive() && reach.Symptom != Worked
		if failed || reach.gone {
			result = reach
		}
	case dialled.cannotConnect() && (result.Symptom.Answered() || result.Symptom == Denied):
		result = dialled
	case dialled.Throttled() && result.Symptom == Worked:
		// The answer may have come over an old connection.
		result = dialled
	}
	seen.Proxied, seen.Gone = result.Attempt, result.gone
	seen.Diverted = dialled.Symptom == Worked && result.Symptom == Unreachable
}

// cannotConnect reports whether the attempt got no connection to the backend.
func (a Attempt) cannotConnect() bool { return a.Symptom >= NoAgent && a.Symptom <= TimedOut }

// classifyUpgrade reads the API server's error for an upgrade through pods/proxy.
func classifyUpgrade(message string) Attempt {
	if strings.Contains(message, "invalid upgrade response") {
		return Attempt{Symptom: Worked}
	}
	if _, cause, found := strings.Cut(message, "error dialing backend: "); found {
		return classifyTransport(cause)
	}
	return Attempt{Symptom: Inconclusive, Text: "the API server did not pass an upgrade on"}
}
