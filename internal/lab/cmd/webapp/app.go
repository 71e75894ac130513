package main

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"
)

// request is the JSON form of web.Request.
type request struct {
	Method, Host, Path, Proto, From string
	Header                          http.Header
	At                              time.Time
}

// app is the server that visitors reach.
type app struct {
	mu       sync.Mutex
	options  options
	server   *http.Server
	listener net.Listener
	requests []request
}

// start replaces the running server, if there is one.
func (a *app) start(flags []string) error {
	o, err := parseOptions(flags)
	if err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.listener != nil {
		// The server may not have taken the listener yet. Closing fails only where it is closed already.
		_ = a.listener.Close()
		_ = a.server.Close()
	}
	a.options = o
	a.server = &http.Server{Handler: a.recording(o.handler()), Protocols: o.protocols(), ReadHeaderTimeout: time.Minute}
	if o.closed {
		return nil
	}
	a.listener, err = o.listen()
	if err != nil {
		return err
	}
	if o.proxyProtocol {
		a.listener = proxyListener{a.listener}
	}
	go func(server *http.Server, listener net.Listener) { _ = server.Serve(listener) }(a.server, a.listener) // until it is closed
	return nil
}

func (o options) protocols() *http.Protocols {
	onlyHTTP2 := o.h2c || o.grpc
	var protocols http.Protocols
	protocols.SetHTTP1(!onlyHTTP2)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(onlyHTTP2)
	return &protocols
}

func (o options) listen() (net.Listener, error) {
	host := o.bind
	switch o.bind {
	case "localhost":
		host = "127.0.0.1"
	case "pod-ip":
		host = os.Getenv("POD_IP")
	}
	address := net.JoinHostPort(host, strconv.Itoa(o.port))
	if !o.tls {
		return net.Listen("tcp", address)
	}
	certificate, err := tls.LoadX509KeyPair("/tls/tls.crt", "/tls/tls.key")
	if err != nil {
		return nil, err
	}
	return tls.Listen("tcp", address, &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}})
}

func (a *app) recording(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		from, _, _ := net.SplitHostPort(r.RemoteAddr) // the server writes it as HOST:PORT
		a.mu.Lock()
		a.requests = append(a.requests, request{
			Method: r.Method, Host: r.Host, Path: r.URL.RequestURI(), Proto: r.Proto, From: from, Header: r.Header.Clone(), At: time.Now(),
		})
		a.mu.Unlock()
		next.ServeHTTP(w, r)
	})
}

func (a *app) received() []request {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.requests)
}

// drain goes on serving while the controllers learn that the pod is ending, then finishes the open requests.
func (a *app) drain() {
	a.mu.Lock()
	wait, server := a.options.drain, a.server
	a.mu.Unlock()
	time.Sleep(wait)
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = server.Shutdown(ctx) // a request that hangs is cut off
}
