package lab

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// server is an HTTP server of this process, on one of the lab's addresses.
type server struct {
	http *http.Server
	done chan struct{}
}

// serve speaks TLS if s has a TLS configuration.
func serve(ctx context.Context, ip string, port int32, s *http.Server, errorLog io.Writer) (*server, error) {
	listener, err := listen(ctx, net.JoinHostPort(ip, strconv.Itoa(int(port))))
	if err != nil {
		return nil, err
	}
	s.ErrorLog, s.ReadHeaderTimeout = log.New(errorLog, "", 0), time.Minute
	running := &server{http: s, done: make(chan struct{})}
	go func() {
		defer close(running.done)
		// Both return only when stop closes the server.
		if s.TLSConfig != nil {
			_ = s.ServeTLS(listener, "", "")
		} else {
			_ = s.Serve(listener)
		}
	}()
	return running, nil
}

// listen waits a little for a port that is in use. A child process that is just starting holds a copy of a closed listener.
func listen(ctx context.Context, address string) (listener net.Listener, err error) {
	for range 50 {
		listener, err = (&net.ListenConfig{}).Listen(ctx, "tcp", address)
		if !errors.Is(err, syscall.EADDRINUSE) {
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	return listener, err
}

// stop also cuts open connections, as the end of a process does.
func (s *server) stop() {
	if s != nil {
		_ = s.http.Close()
		<-s.done
	}
}

// Request is one HTTP request that a replica received.
type Request struct {
	Method, Path string
	Header       http.Header
	Body         []byte
}

// journal is what a replica has seen.
type journal struct {
	mu              sync.Mutex
	requests        []Request
	handshakeErrors []string
}

// Requests returns every request received so far.
func (j *journal) Requests() []Request {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.requests)
}

// HandshakeErrors returns the lines that failed TLS handshakes left in the log.
func (j *journal) HandshakeErrors() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.handshakeErrors)
}

func (j *journal) recording(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := peekBody(r)
		j.mu.Lock()
		j.requests = append(j.requests, Request{Method: r.Method, Path: r.URL.Path, Header: r.Header.Clone(), Body: body})
		j.mu.Unlock()
		next.ServeHTTP(w, r)
	})
}

// errorLog receives a server's log, line by line.
type errorLog struct{ *journal }

func (l errorLog) Write(line []byte) (int, error) {
	if text := strings.TrimSpace(string(line)); strings.Contains(text, "TLS handshake error") {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.handshakeErrors = append(l.handshakeErrors, text)
	}
	return len(line), nil
}

// peekBody reads a request's body and leaves it readable.
func peekBody(r *http.Request) []byte {
	body, _ := io.ReadAll(r.Body) // a body cut short is recorded as far as it came
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}
