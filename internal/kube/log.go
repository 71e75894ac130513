package kube

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/verbose"
)

// logTransport logs each request when its reply begins. It logs no header and no body, which may hold credentials.
type logTransport struct{ next http.RoundTripper }

func (t logTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	logger := verbose.From(request.Context())
	if !logger.Enabled() {
		return t.next.RoundTrip(request)
	}
	start := time.Now()
	response, err := t.next.RoundTrip(request)
	var result string
	if err != nil {
		result = text.Clip(err.Error())
	} else {
		result = response.Status
	}
	address := *request.URL
	address.User = nil
	if strings.Contains(address.Path, "/proxy/") {
		// It is an app's query, which may hold a token.
		address.RawQuery = ""
	}
	logger.Info("Request", "verb", request.Method, "url", address.String(),
		"result", text.Printable(result), "milliseconds", time.Since(start).Milliseconds())
	return response, err
}

// Server is the API server's URL, without the parts that may hold credentials.
func (c *Client) Server() string {
	return (&url.URL{Scheme: c.base.Scheme, Host: c.base.Host, Path: strings.TrimSuffix(c.base.Path, "/")}).String()
}
