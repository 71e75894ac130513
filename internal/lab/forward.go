package lab

import (
	"net/http"
	"net/http/httputil"
	"net/url"

	"k8s.io/client-go/rest"
)

// APIServer returns a handler that passes requests on as an administrator,
// upgrades included, for a test that plays a proxy in front of the API server.
func (l *Lab) APIServer() http.Handler {
	config := l.Config()
	config.NextProtos = []string{"http/1.1"}
	target := must(url.Parse(config.Host))
	return &httputil.ReverseProxy{
		Transport: must(rest.TransportFor(config)),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Authorization")
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
}
