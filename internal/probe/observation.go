// Package probe observes backends through the API server. It reports what it saw, and knows nothing of verdicts.
package probe

import (
	"crypto/x509"
	"net/http"

	"github.com/kubeplumb/plumb/internal/probe/sample"
)

// Symptom is how an attempt to reach a backend ended.
type Symptom int

// The symptoms, in the order of the steps of a call.
const (
	// NotTried is the zero value.
	NotTried Symptom = iota
	// Denied means that the user lacks the permission in the attempt's Text.
	Denied
	// Inconclusive means that the attempt can show nothing, however often it is made.
	Inconclusive
	// ClientError means that the attempt failed on plumb's side.
	ClientError

	BadBundle
	NoService
	NoServicePort
	NoEndpoints
	Headless
	ExternalName
	// Unavailable is the aggregator's refusal to pass on requests for an APIService.
	Unavailable

	NoAgent
	AddressRejected
	Unreachable
	Refused
	TimedOut
	// Dropped is a connection that was closed or reset before any reply.
	Dropped

	NotTLS
	HandshakeFailed
	ClientCertificate
	Expired
	NotYetValid
	NameMismatch
	Untrusted
	InvalidCertificate

	NotFound
	// Malformed is a successful reply that the API server would reject.
	Malformed
	// Unfinished is a reply that began and did not end.
	Unfinished
	// Errored is an error or a redirect in reply.
	Errored
	// Stale is the word with which aggregated discovery marks an API that it could not reach.
	Stale
	// Worked is a good answer, or a finished handshake.
	Worked
)

// Conclusive reports whether the attempt tells anything of the backend.
func (s Symptom) Conclusive() bool { return s > ClientError }

// Connected reports whether the backend spoke.
func (s Symptom) Connected() bool { return s >= NotTLS }

// Answered reports whether the backend gave an HTTP reply, good or bad.
func (s Symptom) Answered() bool { return s >= NotFound }

// Attempt is one try to reach a backend, by one route.
type Attempt struct {
	Symptom Symptom
	// Text is the error, or what was wrong with the reply.
	Text string
	// Status is the HTTP status of a reply that plumb saw itself and that is not a success. It is zero otherwise.
	Status int
}

// Busy reports whether a backend replied that it cannot take requests now, which no review's content explains.
func (a Attempt) Busy() bool {
	switch a.Status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

// throttled is an attempt that was turned away for its rate.
var throttled = Attempt{Symptom: ClientError, Text: "the request was throttled"}

// Throttled reports whether the attempt only has to be made later.
func (a Attempt) Throttled() bool { return a == throttled }

// Why says what stopped an attempt that was not made.
func (a Attempt) Why() string {
	if a.Symptom == Denied {
		return "it needs the right to " + a.Text
	}
	return a.Text
}

// Replica is what plumb saw of one replica. The two routes each show what the other cannot.
type Replica struct {
	// Gone is set when the endpoint's pod does not exist.
	Gone bool
	// Proxied went by the control plane's own route to the pod, which verifies no TLS.
	Proxied Attempt
	// Diverted is set when Proxied got no connection, although the API server can dial the pod itself.
	// Only ordinary requests use an HTTP proxy in its environment, so that is the usual cause.
	Diverted bool
	// Handshake went through port-forward, which passes any firewall.
	Handshake Handshake
	// Tunnelled repeats the call through port-forward, with the true host name, when Proxied got no good answer.
	Tunnelled Attempt
	// Called is set when the request was the API server's, not only a test of the connection.
	Called bool
}

// Handshake is a TLS handshake as the API server would make it, unverified.
type Handshake struct {
	Attempt
	Chain []*x509.Certificate
	// AskedForCertificate is set when the server asked for a client certificate, which it may not insist on.
	AskedForCertificate bool
}

// EndToEnd is what the API server's own calls to a backend showed.
type EndToEnd struct {
	// Passes and Failures count calls that certainly went to this backend.
	Passes, Failures int
	// Failure is the first failed call. With none, it is what kept a call from being made, or kept the test from its end.
	Failure Attempt
	// Reached is set when a call got through, and shows no more than that.
	Reached bool
	// Converted is set when that call had an object converted, which was made up to fit the schema.
	Converted bool
	// FailedOn is where the object came from that every call failed on, if that object could be the cause.
	FailedOn sample.Origin
	// NeededExistingObject is set when calls with a made-up object failed, and the counts are of calls with an existing one.
	NeededExistingObject bool
	// Counted is what the API server's metrics say of the calls to a webhook that fails open.
	Counted Count
	// Split is set when calls pass on some connections to the cluster's address, and only fail on another.
	Split bool
}
