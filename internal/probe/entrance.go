package probe

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/probe/sample"
	"github.com/kubeplumb/plumb/internal/refs"
)

const entranceTimeout = 10 * time.Second

// observeEntrance sends a GET to the Ingress's address, from here and with no credentials.
func (r *Round) observeEntrance(ref *refs.Reference) *Attempt {
	entrance := ref.From.Entrance
	host, path, isRule := strings.Cut(ref.Subject, "/")
	// A path may be a pattern, whose literal start is what can be asked for.
	if at := strings.IndexAny(path, `*(^$[?+\{|`); at >= 0 {
		path = strings.TrimSuffix(path[:at], ".")
	}
	secured := slices.IndexFunc(entrance.TLS, func(entry networkingv1.IngressTLS) bool {
		_, parent, _ := strings.Cut(host, ".")
		return slices.Contains(entry.Hosts, host) || slices.Contains(entry.Hosts, "*."+parent)
	})
	if !isRule || host == "*" {
		host = "*.invalid"
	}
	base, port := &url.URL{Scheme: "http", Host: strings.Replace(host, "*", sample.Name, 1), Path: "/"}, "80"
	if secured >= 0 {
		base.Scheme, port = "https", "443"
	}

	ctx, cancel := context.WithTimeout(r.ctx, entranceTimeout)
	defer cancel()
	transport := &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return (&net.Dialer{}).DialContext(ctx, network, net.JoinHostPort(entrance.Address, port))
		},
		// Who signed the certificate is the client's business. Its name shows whether the controller has loaded it.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
			if entrance.TLS[secured].SecretName == "" {
				return nil
			}
			return state.PeerCertificates[0].VerifyHostname(base.Host)
		}},
	}
	reply, err := kube.Send(ctx, transport, base, kube.Request{Path: path, Accept: "*/*"})
	switch {
	case reply == nil:
		return new(classifyTransport(err.Error()))
	// A controller answers 404 until it has loaded the rule.
	case reply.Code >= http.StatusInternalServerError || reply.Code == http.StatusNotFound && isRule:
		return &Attempt{Errored, fmt.Sprintf("%d %s", reply.Code, http.StatusText(reply.Code))}
	}
	return &Attempt{Symptom: Worked}
}
