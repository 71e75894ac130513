// Package probe observes backends through the API server. It reports what it saw, and knows nothing of verdicts.
package probe

import (
	"crypto/x509"
	"regexp"
	"strings"

	"github.com/kubeplumb/plumb/internal/text"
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
	// Blind means that the attempt failed on plumb's side.
	Blind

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
	// Stale means that aggregated discovery lists the API as failed.
	Stale
	// Worked is a good answer, or a finished handshake.
	Worked
)

// Made reports whether the attempt tells anything of the backend.
func (s Symptom) Made() bool { return s > Blind }

// Connected reports whether the backend spoke.
func (s Symptom) Connected() bool { return s >= NotTLS }

// Answered reports whether the backend gave an HTTP reply, good or bad.
func (s Symptom) Answered() bool { return s >= NotFound }

// Attempt is one try to reach a backend, by one route.
type Attempt struct {
	Symptom Symptom
	// Text is the error, or what was wrong with the reply.
	Text string
}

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
	// Failure is the first failed call. With no call at all, its Text says why.
	Failure Attempt
	// Reached is set when a call got through, and shows no more than that.
	Reached bool
}

// signs are the words of Go and of the API server, most telling first.
var signs = []struct {
	words   string
	symptom Symptom
}{
	{"received invalid webhook response", Malformed},
	{"an error on the server", Errored},
	{"unable to load root certificates", BadBundle},
	{`cannot route to service with ClusterIP "None"`, Headless},
	{`unsupported service type "ExternalName"`, ExternalName},
	{"no service port", NoServicePort},
	{"no endpoints available", NoEndpoints},
	{"No agent available", NoAgent},
	{"Address is not allowed", AddressRejected},
	{"proxyconnect", Unreachable},
	{"connection refused", Refused},
	{"dial tcp", Unreachable},
	{"no route to host", Unreachable},
	{"HTTP response to HTTPS client", NotTLS},
	{"does not look like a TLS handshake", NotTLS},
	{"tls: certificate required", ClientCertificate},
	{"tls: bad certificate", ClientCertificate},
	{"remote error: tls: unknown certificate", ClientCertificate},
	{" is before ", NotYetValid},
	{"certificate has expired", Expired},
	{"certificate is valid for", NameMismatch},
	{"certificate is not valid for any names", NameMismatch},
	{"legacy Common Name", NameMismatch},
	{"cannot validate certificate for", NameMismatch},
	{"insecure algorithm", InvalidCertificate},
	{"unknown authority", Untrusted},
	{"failed to load system roots", Untrusted},
	{"x509: ", InvalidCertificate},
	{"failed to parse certificate", InvalidCertificate},
	{"tls: ", HandshakeFailed},
	{"deadline exceeded", TimedOut},
	{"Client.Timeout", TimedOut},
	{"timeout", TimedOut},
	{"timed out", TimedOut},
	{"context canceled", TimedOut},
	{"could not find the requested resource", NotFound},
	{"bad status from", Errored},
	{"EOF", Dropped},
	{"connection reset", Dropped},
	{"broken pipe", Dropped},
	{"stream error", Dropped},
	{"closed", Dropped},
	{"http2: ", Dropped},
	{"malformed HTTP", Malformed},
	{"redirects", Errored},
}

// Classify reads an error that the API server or plumb got from calling a backend.
func Classify(message string) Attempt {
	cause, transport := withoutRequest(message)
	attempt := Attempt{Symptom: Errored, Text: text.Clip(fleeting.ReplaceAllString(cause, ""))}
	for _, sign := range signs {
		if strings.Contains(cause, sign.words) {
			attempt.Symptom = sign.symptom
			return attempt
		}
	}
	switch {
	case strings.HasPrefix(cause, `service "`) && strings.HasSuffix(cause, "not found"):
		attempt.Symptom = NoService
	case transport:
		// An HTTP proxy's refusal to connect is only its status line, such as "Forbidden".
		attempt.Symptom = Unreachable
	}
	return attempt
}

// withoutRequest drops the `Post "URL": ` of a transport error, since the URL
// differs between references that share a cause, and may hold any word.
func withoutRequest(message string) (cause string, transport bool) {
	if parts := transportError.FindStringSubmatch(message); parts != nil {
		return parts[2], true
	}
	return strings.TrimPrefix(strings.TrimPrefix(message, reachError), "failed to call webhook: "), strings.HasPrefix(message, reachError)
}

// fleeting matches what differs each time that one fault is met: a source port, the time, a review's uid.
var fleeting = regexp.MustCompile(`\S+:\d+->|\d{4}-\d\d-\d\dT\S+ is |[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|stream ID \d+; `)

// reachError starts the API server's message when it could not pass a request on.
const reachError = "error trying to reach service: "

var transportError = regexp.MustCompile(`(?s)^(?:failed to call webhook: |failing or missing response from \S+ )?(?:Post|Get) "?(https://[^\s"]+)"?: (.*)`)
