package kube

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/kubeplumb/plumb/internal/resource"
)

func clientOf(t *testing.T, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := New(&rest.Config{Host: server.URL, BearerToken: "secret"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func TestNoRequestFollowsARedirect(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("followed: %s %v", r.Method, r.Header) }))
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

func TestALongReplyIsCut(t *testing.T) {
	client := clientOf(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 2*MaxReply)) })
	reply, err := client.Do(t.Context(), Request{Path: "/"})
	if err != nil {
		t.Fatal(err)
	}
	if !reply.Cut || len(reply.Body) > MaxReply+1 {
		t.Errorf("cut: %t, after %d bytes", reply.Cut, len(reply.Body))
	}
}

func TestListFollowsPagesThatAdvance(t *testing.T) {
	for last, wantError := range map[string]bool{"": false, "second": true} {
		client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
			next := map[string]string{"": "second", "second": last}[r.URL.Query().Get("continue")]
			_, _ = w.Write([]byte(`{"kind":"PodList","metadata":{"continue":"` + next + `"},"items":[{}]}`))
		})
		items := 0
		if _, err := client.List(t.Context(), resource.Query{Type: pods}, func(resource.Object) { items++ }); items != 2 || (err != nil) != wantError {
			t.Errorf("with the last token %q: %d items, error %v", last, items, err)
		}
	}
}
