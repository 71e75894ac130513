package probe

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/refs"
)

const ingressTimeout = 10 * time.Second

// IngressRequest is a GET through an Ingress's or a Gateway's address, from here and with no credentials.
type IngressRequest struct {
	Address string
	// OtherPort, if set, is tried when Port takes no connection.
	Port, OtherPort int32
	Host, Path      string
	TLS             bool
	// OwnCertificate is set where the host has one, whose name and dates show whether the controller has loaded it.
	OwnCertificate bool
	// Fallback is set for a default backend, whose job may be to answer 404.
	Fallback bool
}

type ingressKey struct {
	ref *refs.Reference
	IngressRequest
}

// RequestThroughIngress returns how a request for a reference ended, or nil while that is wanted.
func (v *View) RequestThroughIngress(ref *refs.Reference, request IngressRequest) *Attempt {
	v.round.mu.Lock()
	defer v.round.mu.Unlock()
	results := func(r *Round) map[ingressKey]*Attempt { return r.ingressRequests }
	return ask(v, results, ingressKey{ref, request}, func(r *Round) *Attempt { return request.send(r.ctx, r.client.Now) })
}

// send makes the request. It judges a certificate's dates by now.
func (v IngressRequest) send(ctx context.Context, now func() time.Time) *Attempt {
	ctx, cancel := context.WithTimeout(ctx, ingressTimeout)
	defer cancel()
	base := &url.URL{Scheme: "http", Host: v.Host, Path: "/"}
	if v.TLS {
		base.Scheme = "https"
	}
	transport := &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return v.dial(ctx) },
		// Who signed the certificate is the client's business.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
			if !v.OwnCertificate {
				return nil
			}
			// As its own root, it is checked for its name and dates alone.
			leaf, itself := state.PeerCertificates[0], x509.NewCertPool()
			itself.AddCert(leaf)
			_, err := leaf.Verify(x509.VerifyOptions{DNSName: v.Host, Roots: itself, CurrentTime: now()})
			return err
		}},
	}
	reply, err := kube.Send(ctx, transport, base, kube.Request{Path: v.Path, Accept: "*/*"})
	if reply == nil {
		return new(classifyTransport(err.Error()))
	}
	if location, err := url.Parse(reply.Header("Location")); err == nil && !v.TLS && reply.Code/100 == 3 {
		if location.Scheme == "https" && strings.EqualFold(location.Hostname(), v.Host) {
			return v.overTLS(location).send(ctx, now)
		}
	}
	// A controller answers 404 until it has loaded the rule.
	notLoaded := reply.Code == http.StatusNotFound && !v.Fallback
	if notLoaded || reply.Code >= http.StatusInternalServerError {
		return &Attempt{Symptom: Errored, Text: fmt.Sprintf("%d %s", reply.Code, http.StatusText(reply.Code)), Status: reply.Code}
	}
	return &Attempt{Symptom: Worked}
}

// overTLS is the same request, sent where a redirect to HTTPS points.
func (v IngressRequest) overTLS(location *url.URL) IngressRequest {
	port, err := strconv.ParseInt(location.Port(), 10, 32)
	if err != nil {
		port = 443
	}
	v.TLS, v.Port, v.OtherPort = true, int32(port), 0
	return v
}

// dial connects to Port, or else to OtherPort.
func (v IngressRequest) dial(ctx context.Context) (net.Conn, error) {
	to := func(port int32, limit time.Duration) (net.Conn, error) {
		return (&net.Dialer{Timeout: limit}).DialContext(ctx, "tcp", net.JoinHostPort(v.Address, strconv.Itoa(int(port))))
	}
	if v.OtherPort == 0 {
		return to(v.Port, ingressTimeout)
	}
	if conn, err := to(v.Port, dialTimeout); err == nil {
		return conn, nil
	}
	return to(v.OtherPort, ingressTimeout)
}
