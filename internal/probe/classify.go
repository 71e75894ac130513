package probe

import (
	"regexp"
	"strings"

	"github.com/kubeplumb/plumb/internal/text"
)

// errorPattern maps words in an error of the API server or of Go to a symptom.
type errorPattern struct {
	words   string
	symptom Symptom
}

// errorPrefixes start the API server's own messages about a failed call.
var errorPrefixes = []errorPattern{
	{"received invalid webhook response", Malformed},
	{"could not get REST client: unable to load root certificates", BadBundle},
	{"unable to load root certificates", BadBundle},
	{`cannot route to service with ClusterIP "None"`, Headless},
	{`unsupported service type "ExternalName"`, ExternalName},
	{`service "`, NoService},
	{"no service port", NoServicePort},
	{"no endpoints available", NoEndpoints},
	// Before 1.34 the API server reads a Service's Endpoints, which hand-written slices may lack.
	{`endpoints "`, NoEndpoints},
	{"cannot find endpoints for service/", NoEndpoints},
	{"the server could not find the requested resource", NotFound},
	{"timed out waiting for http", TimedOut},
	{"unexpected error when reading response body", Unfinished},
	{"stream error when reading response body", Unfinished},
}

// transportPatterns are found anywhere in an error of Go's transport, most specific first.
var transportPatterns = []errorPattern{
	{"No agent available", NoAgent},
	{"Address is not allowed", AddressRejected},
	{"proxyconnect", Unreachable},
	{egressErrorPrefix, Unreachable},
	// These quote the backend, whose words could match any other pattern.
	{"malformed HTTP", Malformed},
	{"malformed MIME", Malformed},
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
	{"EOF", Dropped},
	{"connection reset", Dropped},
	{"broken pipe", Dropped},
	{"stream error", Dropped},
	{"closed", Dropped},
	{"http2: ", Dropped},
	{"transport connection broken", Malformed},
	{"headers exceeded", Malformed},
	{"chunk", Malformed},
	{"gzip: ", Malformed},
	{"flate: ", Malformed},
	{"redirects", Errored},
	// Whatever else the transport says in its own name is about a connection that it had.
	{"net/http: ", Dropped},
}

// Classify reads an error that the API server got from calling a backend.
func Classify(message string) Attempt {
	// The URL is dropped: it differs between references that share a cause, and may hold any word.
	if parts := transportError.FindStringSubmatch(message); parts != nil {
		return classifyTransport(parts[2])
	}
	if cause, transport := strings.CutPrefix(message, proxyErrorPrefix); transport {
		return classifyTransport(cause)
	}
	// The rest may be the backend's own words, which say nothing of the network.
	return classifyPrefix(strings.TrimPrefix(message, "failed to call webhook: "))
}

// classifyPrefix reads a cause by its first words. One that is not the API server's own is the backend's error.
func classifyPrefix(cause string) Attempt {
	attempt := Attempt{Symptom: Errored, Text: text.Clip(volatileText.ReplaceAllString(cause, ""))}
	for _, pattern := range errorPrefixes {
		if strings.HasPrefix(cause, pattern.words) {
			attempt.Symptom = pattern.symptom
		}
	}
	return attempt
}

// classifyTransport reads an error of Go's HTTP transport.
func classifyTransport(cause string) Attempt {
	attempt := classifyPrefix(cause)
	if attempt.Symptom != Errored {
		return attempt
	}
	for _, pattern := range transportPatterns {
		if strings.Contains(cause, pattern.words) {
			return Attempt{Symptom: pattern.symptom, Text: attempt.Text}
		}
	}
	// An HTTP proxy's refusal to connect is only its status line, such as "Forbidden".
	return Attempt{Symptom: Unreachable, Text: attempt.Text}
}

// egressErrorPrefix starts the API server's message when its HTTP CONNECT tunnel refuses a connection.
const egressErrorPrefix = "proxy error from "

// maybeEgressRefusal reports whether a failure may be how an HTTP CONNECT tunnel tells of a closed port. Some answer 502.
// Others answer 200 and then a plain-text 503, which the API server takes for a backend without TLS.
func (a Attempt) maybeEgressRefusal() bool {
	refusedByTunnel := a.Symptom == Unreachable && strings.HasPrefix(a.Text, egressErrorPrefix)
	return refusedByTunnel || a.Symptom == NotTLS
}

// behindEgressTunnel reads such a failure in the light of port-forward, which shows what is really on the port.
func behindEgressTunnel(proxied Attempt, handshake Symptom) Attempt {
	switch {
	case !proxied.maybeEgressRefusal():
	case handshake == Refused:
		return Attempt{Symptom: Refused, Text: "connection refused"}
	case handshake == Worked:
		return Attempt{Symptom: Unreachable, Text: proxied.Text}
	}
	return proxied
}

// hitClosingConnection reports whether the API server sent the probe on a shared connection that the backend was just closing.
// It repeats its own calls then, but cannot repeat a body that it only passes on.
func (a Attempt) hitClosingConnection() bool {
	return a.Symptom == Dropped && closingError.MatchString(a.Text)
}

var closingError = regexp.MustCompile(`GOAWAY|closed idle connection|cannot rewind body|closed Body|broken pipe|` +
	`use of closed network connection|http2: client conn (is closed|not usable|could not be established)`)

// volatileText matches what differs each time that one fault is met: a source port, the time, a review's uid.
var volatileText = regexp.MustCompile(`\S+:\d+->|\d{4}-\d\d-\d\dT\S+ is |[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|stream ID \d+; `)

// proxyErrorPrefix starts the API server's message when it could not pass a request on.
const proxyErrorPrefix = "error trying to reach service: "

// transportError matches a request that got no reply, and captures its URL and the cause.
var transportError = regexp.MustCompile(`(?s)^(?:failed to call webhook: |failing or missing response from \S+ )?` +
	`(?:Post|Get) "?(https://[^\s"]+)"?: (.*)`)
