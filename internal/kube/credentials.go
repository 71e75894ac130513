package kube

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/kubeplumb/plumb/internal/blocking"
)

const (
	// defaultCredentialTimeout is how long a credential plugin may take when nobody is there to log in.
	defaultCredentialTimeout = 30 * time.Second
	// loginTimeout is how long a person may take to log in.
	loginTimeout = 5 * time.Minute
	// slowCredentials separates a wait for new credentials from the moment that every request takes to get the cached ones.
	slowCredentials = 100 * time.Millisecond
)

// credentialGuard lets a request's context, or a timeout, end the wait for credentials.
//
// client-go runs an exec plugin, refreshes an OIDC token and reads a token file inside RoundTrip, and ignores the context meanwhile.
// The guard puts one transport outside client-go's authentication and one inside it.
// A request that is between the two is waiting for credentials: before it is sent, or after a 401.
type credentialGuard struct {
	// source names where the credentials come from. It is empty if getting them cannot block.
	source  string
	timeout time.Duration

	mu sync.Mutex
	// waiting holds the time at which each request began to wait, including requests that were abandoned.
	waiting map[*guardedRequest]time.Time
}

// guardedRequest is the state that the two transports share for one request.
type guardedRequest struct {
	// abandoned ends when the caller stops waiting.
	abandoned context.Context
	timer     *time.Timer
}

type guardedRequestKey struct{}

// newCredentialGuard adds the inner transport to config. Transports made from config must then go through wrap.
func newCredentialGuard(config *rest.Config) *credentialGuard {
	g := &credentialGuard{source: credentialSource(config), waiting: map[*guardedRequest]time.Time{}}
	if g.source == "" {
		return g
	}
	// A login in a browser needs no stdin, so either terminal counts.
	g.timeout = credentialTimeout(config, isTerminal(os.Stdin) || isTerminal(os.Stderr))
	inner := func(next http.RoundTripper) http.RoundTripper { return afterCredentials{g, next} }
	config.WrapTransport = transport.Wrappers(inner, config.WrapTransport)
	return g
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// credentialSource leaves out a plugin's arguments, which may hold a secret.
func credentialSource(config *rest.Config) string {
	switch {
	case config.BearerTokenFile != "":
		return "the token file " + config.BearerTokenFile
	case config.ExecProvider != nil:
		return fmt.Sprintf("the credential plugin %q", config.ExecProvider.Command)
	case config.AuthProvider != nil:
		return fmt.Sprintf("the auth provider %q", config.AuthProvider.Name)
	}
	return ""
}

// credentialTimeout is the config's timeout. Without one, it allows for a login if a person may be at a terminal to complete it.
func credentialTimeout(config *rest.Config, onTerminal bool) time.Duration {
	switch {
	case config.Timeout > 0:
		return config.Timeout
	case config.ExecProvider != nil && onTerminal:
		return loginTimeout
	}
	return defaultCredentialTimeout
}

// wrap adds the outer transport.
func (g *credentialGuard) wrap(next http.RoundTripper) http.RoundTripper {
	if g.source == "" {
		return next
	}
	return beforeCredentials{g, next}
}

func (g *credentialGuard) startWaiting(request *guardedRequest) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waiting[request] = time.Now()
	request.timer.Reset(g.timeout)
}

func (g *credentialGuard) stopWaiting(request *guardedRequest) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.waiting, request)
	request.timer.Stop()
}

// blockedFor reports whether some request has been waiting for credentials for longer than d.
func (g *credentialGuard) blockedFor(d time.Duration) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, since := range g.waiting {
		if time.Since(since) > d {
			return true
		}
	}
	return false
}

func (g *credentialGuard) timeoutError() error {
	return &blocking.Error{What: g.source, Err: blocking.TimeoutError(g.timeout)}
}

// PendingCredentials names the credential plugin or token file that requests are waiting for, or is empty.
// It explains a job that timed out or was cancelled.
func (c *Client) PendingCredentials() string {
	if c.credentials.blockedFor(slowCredentials) {
		return c.credentials.source
	}
	return ""
}

// beforeCredentials runs the round trip in a goroutine, so that it can return without it.
type beforeCredentials struct {
	guard *credentialGuard
	next  http.RoundTripper
}

func (t beforeCredentials) RoundTrip(request *http.Request) (*http.Response, error) {
	// A new request would queue behind the one that hangs, and leave one more goroutine behind.
	if t.guard.blockedFor(t.guard.timeout) {
		return nil, t.guard.timeoutError()
	}
	abandoned, abandon := context.WithCancelCause(request.Context())
	defer abandon(nil)
	state := &guardedRequest{abandoned: abandoned}
	state.timer = time.AfterFunc(t.guard.timeout, func() { abandon(t.guard.timeoutError()) })
	// The exec plugin's transport writes to the request's headers, possibly after this function has returned.
	request = request.Clone(context.WithValue(request.Context(), guardedRequestKey{}, state))

	type result struct {
		response *http.Response
		err      error
	}
	done := make(chan result)
	t.guard.startWaiting(state)
	go func() {
		response, err := t.next.RoundTrip(request)
		t.guard.stopWaiting(state)
		select {
		case done <- result{response, err}:
		case <-abandoned.Done():
			if err == nil {
				_ = response.Body.Close()
			}
		}
	}()
	select {
	case r := <-done:
		return r.response, r.err
	case <-abandoned.Done():
		return nil, context.Cause(abandoned)
	}
}

// afterCredentials stops the credential timeout while the request is with the API server.
type afterCredentials struct {
	guard *credentialGuard
	next  http.RoundTripper
}

func (t afterCredentials) RoundTrip(request *http.Request) (*http.Response, error) {
	state, guarded := request.Context().Value(guardedRequestKey{}).(*guardedRequest)
	if !guarded {
		return t.next.RoundTrip(request)
	}
	if err := context.Cause(state.abandoned); err != nil {
		return nil, err
	}
	t.guard.stopWaiting(state)
	defer t.guard.startWaiting(state)
	return t.next.RoundTrip(request)
}

// WrappedRoundTripper lets client-go find the transport underneath.
func (t afterCredentials) WrappedRoundTripper() http.RoundTripper { return t.next }
