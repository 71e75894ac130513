package kube

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kubeplumb/plumb/internal/resource"
)

func clientOf(t *testing.T, handler http.HandlerFunc, edits ...func(*rest.Config)) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	config := &rest.Config{Host: server.URL, BearerToken: "secret"}
	for _, edit := range edits {
		edit(config)
	}
	client, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func readTimeout(d time.Duration) func(*rest.Config) {
	return func(config *rest.Config) { config.Timeout = d }
}

// inSequence gives each request to the next handler, and all further ones to the last.
func inSequence(handlers ...http.HandlerFunc) http.HandlerFunc {
	var requests atomic.Int32
	return func(w http.ResponseWriter, r *http.Request) {
		handlers[min(int(requests.Add(1)), len(handlers))-1](w, r)
	}
}

// answer takes headers as names and values in turn.
func answer(code int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if strings.HasPrefix(body, "{") {
			w.Header().Set("Content-Type", "application/json")
		}
		for header := range slices.Chunk(headers, 2) {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}
}

func status(code int, reason, details string) string {
	const format = `{"kind":"Status","apiVersion":"v1","status":"Failure","code":%d,"reason":%q,"message":%[2]q,"details":{%s}}`
	return fmt.Sprintf(format, code, reason, details)
}

func TestNoRequestFollowsARedirect(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("followed: %s %v", r.Method, r.Header)
	}))
	defer elsewhere.Close()
	client := clientOf(t, http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP)

	if reply, err := client.Do(t.Context(), Request{Path: "/"}); err != nil || reply.Code != http.StatusTemporaryRedirect {
		t.Errorf("Do: %v, %v", reply, err)
	}
	if _, err := client.List(t.Context(), resource.Query{Type: pods}, nil); err == nil {
		t.Error("List passed")
	}
	if _, err := client.Get(t.Context(), resource.Query{Type: pods, Scope: resource.Scope{Name: "a"}}); err == nil {
		t.Error("Get passed")
	}
	if _, err := client.Forward(t.Context(), "a", "b", 443); err == nil {
		t.Error("Forward passed")
	}
}

func TestNoRequestBypassesTheCallersDialer(t *testing.T) {
	behindTunnel := httptest.NewServer(answer(http.StatusBadRequest, "no SPDY here"))
	defer behindTunnel.Close()
	client := clientOf(t, func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("dialled directly: %s %v", r.Method, r.Header)
	}, func(config *rest.Config) {
		config.Dial = func(ctx context.Context, network, _ string) (net.Conn, error) {
			return (&net.Dialer{}).DialContext(ctx, network, behindTunnel.Listener.Addr().String())
		}
	})
	if _, err := client.Forward(t.Context(), "a", "b", 443); err == nil || !strings.Contains(err.Error(), "no SPDY here") {
		t.Errorf("Forward: %v", err)
	}
}

func TestALongReplyIsCut(t *testing.T) {
	for size, want := range map[int]Reply{10: {}, 11: {Cut: true}, 20: {Cut: true}, 21: {Cut: true, Endless: true}} {
		reply, err := clientOf(t, answer(200, strings.Repeat("x", size))).Do(t.Context(), Request{Path: "/", Keep: 10, Read: 20})
		if err != nil || len(reply.Body) != 10 || reply.Cut != want.Cut || reply.Endless != want.Endless {
			t.Errorf("%d bytes: %+v, %v", size, reply, err)
		}
	}
}

func TestARequestThatWasNotProcessedIsAnError(t *testing.T) {
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		served  bool
	}{
		"priority and fairness": {answer(429, "Too many requests", "Retry-After", "1", auditHeader, "1"), false},
		"shutting down":         {answer(503, status(503, "ServiceUnavailable", ""), "Retry-After", "1", auditHeader, "1"), false},
		"a gateway's error":     {answer(502, "no healthy upstream"), false},
		"a gateway's limit":     {answer(429, ""), false},
		"storage":               {answer(429, status(429, "TooManyRequests", ""), "Retry-After", "1", auditHeader, "1"), true},
		"a backend's error":     {answer(502, "no healthy upstream", auditHeader, "1"), true},
	} {
		client := clientOf(t, inSequence(answer(200, onePod, auditHeader, "1"), c.handler))
		if _, err := listAll(t, client); err != nil {
			t.Fatal(err)
		}
		if _, err := client.Do(t.Context(), Request{Path: "/"}); (err == nil) != c.served {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestEveryRequestKeepsTheServersPath(t *testing.T) {
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/k8s/clusters/a/api/v1/") {
			t.Error(r.URL)
		}
		answer(200, onePod)(w, r)
	}, func(config *rest.Config) { config.Host += "/k8s/clusters/a" })
	if _, err := listAll(t, client); err != nil {
		t.Error(err)
	}
	_, _ = client.Do(t.Context(), Request{Path: "/api/v1/pods"})
	_, _ = client.Forward(t.Context(), "a", "b", 443)
}

func TestExpiredCredentialsFromAPluginAreRenewed(t *testing.T) {
	const plugin = `echo >>"$0/runs"
echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"t'$(grep -c '' "$0/runs")'"}}'`
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer t1" {
			answer(401, status(401, "Unauthorized", ""))(w, r)
			return
		}
		answer(200, onePod)(w, r)
	}, withPlugin(t, plugin))
	if _, err := listAll(t, client); err != nil {
		t.Error(err)
	}
}
