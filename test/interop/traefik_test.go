//go:build interop

package interop

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/kubeplumb/plumb/internal/lab"
)

const (
	traefikAddress = "10.96.0.10"
	requestIngress = "--request-ingress"

	ingress = "ingress"
	route   = "httproute"
)

var (
	siteCA = lab.NewCA("sites")

	// browser verifies the certificate, and makes a new connection for each request.
	browser = &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		TLSClientConfig:   &tls.Config{RootCAs: siteCA.Pool()},
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			_, port, _ := net.SplitHostPort(address)
			return (&net.Dialer{}).DialContext(ctx, network, net.JoinHostPort(traefikAddress, port))
		},
	}}
)

func traefik(t *testing.T) *backend {
	return &backend{namespace: "traefik", manifests: testdata(t, "traefik.yaml"), request: func(ctx context.Context) error {
		return contains(fmt.Sprint(visit(ctx, "http://unknown.example.com/", "")), "404")
	}}
}

// site is a web app in a namespace of its own, behind an Ingress, or a Gateway and an HTTPRoute.
func site(t *testing.T, kind, name string) *backend {
	host := name + ".example.com"
	b := &backend{
		namespace: name, manifests: strings.ReplaceAll(testdata(t, "site.yaml", kind+".yaml"), "SITE", name),
		referrers: []string{kind + "/site"},
		issue:     func(t *testing.T) { putSecret(t, tlsSecret(name, "tls", siteCA.Issue(lab.For(host)))) },
		request:   func(ctx context.Context) error { return visit(ctx, "https://"+host+"/shop", name) },
	}
	// One kind is enough to try the flag. The other shows that a plain wait keeps its promise.
	if kind == route {
		b.waitFlags = []string{requestIngress}
	}
	return b
}

// visit wants the answer of the app in a namespace.
func visit(ctx context.Context, url, namespace string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	reply, err := browser.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err == nil && (reply.StatusCode != http.StatusOK || string(body) != namespace) {
		return fmt.Errorf("%s: %s", reply.Status, body)
	}
	return err
}

func TestTraefik(t *testing.T) {
	t.Parallel()
	controller := traefik(t).install(t)
	// Each site has its own namespace and host, so they run side by side.
	t.Run("sites", func(t *testing.T) {
		for i, c := range siteFaults {
			t.Run(c.kind+" "+c.name, func(t *testing.T) {
				t.Parallel()
				b := site(t, c.kind, fmt.Sprint("faulty-", i)).install(t)
				c.fault.cause = func(t *testing.T) func() { return c.cause(t, b) }
				b.suffers(t, c.fault)
			})
		}
		for i, c := range oddSites {
			t.Run(c.kind+" "+c.name, func(t *testing.T) {
				t.Parallel()
				c.test(t, site(t, c.kind, fmt.Sprint("odd-", i)))
			})
		}
		for _, kind := range []string{ingress, route} {
			t.Run(kind+" cold installs", func(t *testing.T) {
				t.Parallel()
				site(t, kind, "cold-"+kind).install(t).coldInstalls(t)
			})
		}
	})
	t.Run("it is installed last", func(t *testing.T) {
		controller.uninstall(t)
		sites := []*backend{site(t, ingress, "early-ingress"), site(t, route, "early-route")}
		var waits []*run
		for _, b := range sites {
			// Port-forward reaches a new controller before kube-proxy routes to it. Only a request to its address shows that.
			b.waitFlags = []string{requestIngress}
			b.start(t)
			waits = append(waits, b.startWait(t))
		}
		waits[0].HoldsOn(t, "IngressClassNotFound")
		waits[1].HoldsOn(t, "waiting for")
		controller.start(t)
		for i, b := range sites {
			b.keepsPromise(t, waits[i])
		}
	})
	t.Run("it publishes no address", func(t *testing.T) { testNoAddress(t, controller) })
}
