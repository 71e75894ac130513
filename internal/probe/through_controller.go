package probe

import (
	"hash/crc32"
	"net/http"
	"slices"
	"sync"

	"github.com/kubeplumb/plumb/internal/probe/sample"
	"github.com/kubeplumb/plumb/internal/sleep"
)

// maxSpread is how many of a controller's replicas the requests of a check are spread over.
const maxSpread = 8

// Passage is what one replica of a controller did with a request.
type Passage struct {
	Pod string
	// Answer is that of the last try. Its symptom is NotTried if the request went through another replica instead.
	Answer Answer
	// FirstFailure is set where the first try failed, and a later one did not.
	FirstFailure *Answer
	// Control is the replica's answer to a request that matches no rule, on the same port.
	Control Answer
	// FirstControlFailed is set where it gave none at first. Control may then be for a request that the other replicas did not get.
	FirstControlFailed bool
	// ForVisitors is set if the answer came over TLS that visitors use too: the rule asks for it, or plain HTTP redirects to it.
	ForVisitors bool
	// NoCertificate is set where the replica takes plumb's connections, and ends the handshake for this host without a certificate.
	NoCertificate bool
}

// Unmatched reports whether the answer looks like the one for a request that matches no rule.
func (p Passage) Unmatched() bool { return p.Answer.Same(p.Control) }

// Unrouted is like Unmatched, for the two statuses with which controllers say that they have no rule.
func (p Passage) Unrouted() bool {
	return p.Unmatched() && (p.Answer.Code == http.StatusNotFound || p.Answer.Code == http.StatusServiceUnavailable)
}

// controlRequest is like the visit's, but for a host that no rule names. A rule for any host needs another path as well.
func (v Visit) controlRequest() AppRequest {
	request := AppRequest{Protocol: v.Request.Protocol, Host: unknownHost, Path: "/"}
	switch {
	case request.Protocol == GRPC:
		request.Path = "/" + sample.Name + "/None"
	case v.AnyHost:
		request.Path = "/" + sample.Name
	}
	return request
}

// throughController returns a passage for each replica that was asked anything.
func (r *Round) throughController(visit Visit) []Passage {
	replicas := visit.Controller
	if !r.EveryReplica {
		replicas = replicas[:min(len(replicas), maxSpread)]
	}
	passages, useTLS := make([]Passage, len(replicas)), make([]bool, len(replicas))
	inParallel(len(replicas), func(i int) {
		passages[i].Pod = replicas[i].Pod
		passages[i].Control, useTLS[i] = r.proxyFor(replicas[i]).choosePort(visit)
	})
	chosen := r.chooseReplicas(visit, passages)
	inParallel(len(chosen), func(n int) {
		i := chosen[n]
		failed := !passages[i].Control.Replied()
		passages[i] = r.proxyFor(replicas[i]).pass(visit, useTLS[i])
		passages[i].FirstControlFailed = failed
	})
	return passages
}

// choosePort prefers the port that visitors use. A load balancer that ends TLS itself leaves the pod's HTTPS port plain.
func (c *controllerProxy) choosePort(visit Visit) (control Answer, useTLS bool) {
	useTLS = c.TLSPort != 0 && (visit.TLS || c.PlainPort == 0)
	control = c.control(visit.controlRequest(), useTLS)
	if control.Symptom == NotTLS && c.PlainPort != 0 {
		return c.control(visit.controlRequest(), false), false
	}
	return control, useTLS
}

// chooseReplicas returns the indexes of those that get the request: one that answers, or all.
func (r *Round) chooseReplicas(visit Visit, passages []Passage) []int {
	var answering, reachable []int
	for i, passage := range passages {
		if passage.Control.Replied() {
			answering = append(answering, i)
		}
		// A controller may turn an unknown host away, and still serve this one.
		if passage.Control.Symptom.Conclusive() && passage.Control.Symptom != Refused {
			reachable = append(reachable, i)
		}
	}
	if r.EveryReplica || len(reachable) == 0 {
		return reachable
	}
	candidates := reachable
	if len(answering) > 0 {
		candidates = answering
	}
	hash := crc32.ChecksumIEEE([]byte(visit.Request.Host + visit.Request.Path))
	return []int{candidates[hash%uint32(len(candidates))]}
}

// pass sends the visit's request, and repeats it once if it fails at once.
func (c *controllerProxy) pass(visit Visit, useTLS bool) Passage {
	passage := c.passOnce(visit, useTLS)
	first := passage.Answer
	if !first.Failed() || first.Symptom == TimedOut || c.round.Retried || !sleep.For(c.round.ctx, repeatDelay) {
		return passage
	}
	passage = c.passOnce(visit, useTLS)
	if passage.Answer.Replied() && !passage.Answer.Failed() {
		passage.FirstFailure = &first
	}
	return passage
}

func (c *controllerProxy) passOnce(visit Visit, useTLS bool) Passage {
	passage := c.passOnPort(visit, useTLS)
	redirected := !useTLS && passage.Answer.redirectsToHTTPS
	// An annotation may confine the rule to the other port.
	tryOther := redirected || passage.Unrouted()
	if !tryOther || c.address(!useTLS).Port == 0 {
		return passage
	}
	other := c.passOnPort(visit, !useTLS)
	if redirected && other.Answer.Symptom != NotTLS && other.Answer.Symptom.Conclusive() {
		other.ForVisitors = true
		return other
	}
	if other.Answer.Replied() && !other.Unmatched() && !other.Answer.redirectsToHTTPS {
		return other
	}
	return passage
}

func (c *controllerProxy) passOnPort(visit Visit, useTLS bool) Passage {
	control := visit.controlRequest()
	p := Passage{Pod: c.Pod, Control: c.control(control, useTLS), ForVisitors: useTLS && visit.TLS}
	p.Answer = c.ask(visit.Request, useTLS, appTimeout)
	if !useTLS || visit.Request.Protocol < HTTP || p.Answer.Succeeded() || p.Answer.AskedForCertificate {
		return p
	}
	switch {
	case p.Answer.Certificate != nil && !p.Control.Replied():
		// Skipper and Envoy shake hands only for a name that they have a certificate for.
		control.serverName = visit.Request.Host
		p.Control = c.control(control, true)
	case p.Answer.Certificate == nil && p.Answer.Symptom == Dropped:
		// A listener that needs PROXY protocol hangs up too, but then so does the plain one.
		p.NoCertificate = p.Control.Replied() || c.answersPlainHTTP(control)
	case p.Answer.Certificate == nil:
		p.NoCertificate = p.Answer.alerted
	}
	return p
}

// answersPlainHTTP does not count a 400, with which some servers answer a request that lacks the PROXY header.
func (c *controllerProxy) answersPlainHTTP(control AppRequest) bool {
	if c.PlainPort == 0 {
		return false
	}
	answer := c.control(control, false)
	return answer.Replied() && answer.Code != http.StatusBadRequest
}

// needsReplicas reports whether only the backend's replicas can show what the passages mean, and whether a request failed.
func needsReplicas(passages []Passage) (needed, failed bool) {
	failed = slices.ContainsFunc(passages, func(p Passage) bool { return p.Answer.Failed() || p.FirstFailure != nil || p.Unrouted() })
	asked := slices.DeleteFunc(slices.Clone(passages), func(p Passage) bool { return !p.Answer.Symptom.Conclusive() })
	maybeFromController := func(p Passage) bool { return !p.Answer.Succeeded() || p.Unmatched() }
	return failed || len(asked) == 0 || slices.ContainsFunc(asked, maybeFromController), failed
}

// inParallel calls do with each index below count, and waits for all.
func inParallel(count int, do func(int)) {
	var group sync.WaitGroup
	for i := 1; i < count; i++ {
		group.Go(func() { do(i) })
	}
	if count > 0 {
		do(0)
	}
	group.Wait()
}
