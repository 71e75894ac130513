package web

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"
)

// visitTimeout ends a request that the caller's context does not.
const visitTimeout = 5 * time.Second

// Visitor sends requests as a browser would whose DNS leads every host to one address. It runs on the node.
type Visitor struct {
	IP string
	// HTTPPort and HTTPSPort take the place of 80 and 443.
	HTTPPort, HTTPSPort int
}

// Answer is what a visitor got.
type Answer struct {
	Status int
	// Header has X-Pod, with the pod's name, if a site's app answered.
	Header http.Header
	Body   string
}

func (a Answer) String() string {
	return fmt.Sprintf("%d %s: %.200q", a.Status, http.StatusText(a.Status), a.Body)
}

// Get requests a URL, whose host is sent as Host and SNI.
func (v Visitor) Get(ctx context.Context, url string) (Answer, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return Answer{}, err
	}
	return send(v.Client(), request)
}

// Client makes a new connection for each request, verifies certificates against [CA], and follows no redirect.
func (v Visitor) Client() *http.Client {
	return &http.Client{
		Timeout:       visitTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DisableKeepAlives: true,
			ForceAttemptHTTP2: true,
			TLSClientConfig:   &tls.Config{RootCAs: CA.Pool()},
			DialContext:       func(ctx context.Context, _, address string) (net.Conn, error) { return v.Dial(ctx, address) },
		},
	}
}

// Dial connects to the visitor's address in place of a HOST:PORT. It suits grpc.WithContextDialer.
func (v Visitor) Dial(ctx context.Context, address string) (net.Conn, error) {
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	switch port {
	case "80":
		port = strconv.Itoa(v.HTTPPort)
	case "443":
		port = strconv.Itoa(v.HTTPSPort)
	}
	return (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", net.JoinHostPort(v.IP, port))
}

func (v Visitor) connect(ctx context.Context) error {
	conn, err := v.Dial(ctx, ":80")
	if err != nil {
		return err
	}
	return conn.Close()
}

func send(client *http.Client, request *http.Request) (Answer, error) {
	response, err := client.Do(request)
	if err != nil {
		return Answer{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return Answer{Status: response.StatusCode, Header: response.Header, Body: string(body)}, err
}
