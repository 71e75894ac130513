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
	"time"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/refs"
)

const entranceTimeout = 10 * time.Second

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

type visitKey struct {
	ref *refs.Reference
	IngressRequest
}

// RequestThroughIngress returns how a visit for a reference fared, or nil while that is wanted.
func (v *View) RequestThroughIngress(ref *refs.Reference, visit IngressRequest) *Attempt {
	v.round.mu.Lock()
	defer v.round.mu.Unlock()
	return ask(v, func(r *Round) map[visitKey]*Attempt { return r.entrances }, visitKey{ref, visit}, func(r *Round) *Attempt { return visit.send(r.ctx, r.client.Now) })
}

func (v IngressRequest) send(ctx context.Context, now func() time.Time) *Attempt {
	ctx, cancel := context.WithTimeout(ctx, entranceTimeout)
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
	switch {
	case reply == nil:
		return new(classifyTransport(err.Error()))
	// A controller answers 404 until it has loaded the rule.
	case reply.Code >= http.StatusInternalServerError || reply.Code == http.StatusNotFound && !v.Fallback:
		return &Attempt{Symptom: Errored, Text: fmt.Sprintf("%d %s", reply.Code, http.StatusText(reply.Code)), Status: reply.Code}
	}
	return &Attempt{Symptom: Worked}
}

func (v IngressRequest) dial(ctx context.Context) (net.Conn, error) {
	to := func(port int32, limit time.Duration) (net.Conn, error) {
		return (&net.Dialer{Timeout: limit}).DialContext(ctx, "tcp", net.JoinHostPort(v.Address, strconv.Itoa(int(port))))
	}
	if v.OtherPort == 0 {
		return to(v.Port, entranceTimeout)
	}
	if conn, err := to(v.Port, openLimit); err == nil {
		return conn, nil
	}
	return to(v.OtherPort, entranceTimeout)
}
