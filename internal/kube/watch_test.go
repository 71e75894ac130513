package kube

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/kubeplumb/plumb/internal/resource"
)

func event(kind, version string) string {
	return `{"type":"` + kind + `","object":{"metadata":{"name":"a","resourceVersion":"` + version + `"}}}`
}

func openWatch(t *testing.T, client *Client) *Changes {
	t.Helper()
	changes, err := client.Watch(t.Context(), resource.Query{Type: pods}, "1")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(changes.Close)
	return changes
}

func TestAWatchResumesFromItsBookmarkAfterItsTimeout(t *testing.T) {
	requested := make(chan time.Duration, 1)
	client := clientOf(t, inSequence(func(w http.ResponseWriter, r *http.Request) {
		timeout, _ := time.ParseDuration(r.FormValue("timeoutSeconds") + "s")
		requested <- timeout
		answer(200, event("BOOKMARK", "7"))(w, r)
	}, func(w http.ResponseWriter, r *http.Request) {
		answer(200, event("MODIFIED", r.FormValue("resourceVersion")+"0"))(w, r)
	}))
	changes := openWatch(t, client)
	// The server ends the request at once, so make it as old as the timeout that it asked for.
	changes.requestedAt = changes.requestedAt.Add(-<-requested)
	if object, _, err := changes.Next(); err != nil || object.GetResourceVersion() != "70" {
		t.Errorf("%v, %v", object, err)
	}
}

func TestAWatchThatExceedsItsTimeoutFails(t *testing.T) {
	changes := openWatch(t, clientOf(t, forever(200, "", "", 10*time.Millisecond), readTimeout(3*time.Second)))
	if got, want := changes.body.readTimeout, (watchTimeouts+1)*3*time.Second; got != want {
		t.Fatalf("an idle watch fails after %s, want %s", got, want)
	}
	changes.body.readTimeout = 50 * time.Millisecond
	if _, _, err := changes.Next(); !errors.Is(err, errIdleTimeout) {
		t.Error(err)
	}
}

func TestAnythingButAChangeEndsAWatch(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"an early end":    inSequence(answer(200, ""), answer(200, event("ADDED", "2"))),
		"half an event":   answer(200, event("ADDED", "2")[:30]),
		"an error":        answer(200, `{"type":"ERROR","object":`+status(410, "Expired", "")+`}`),
		"an unknown type": answer(200, event("OTHER", "2")),
		"no object":       answer(200, `{"type":"DELETED","object":{}}`),
		"a list":          answer(200, onePod),
		"no end":          forever(200, `{"type":"`, strings.Repeat("x", 1<<16), 0),
	} {
		changes := openWatch(t, clientOf(t, handler))
		if object, _, err := changes.Next(); err == nil {
			t.Errorf("%s: %v", name, object)
		}
		changes.Close()
	}
}
