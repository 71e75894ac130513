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

func firstChange(t *testing.T, client *Client) (resource.Object, error) {
	t.Helper()
	changes, err := client.Watch(t.Context(), resource.Query{Type: pods}, "1")
	if err != nil {
		t.Fatal(err)
	}
	defer changes.Close()
	object, _, err := changes.Next()
	return object, err
}

func TestAWatchResumesFromItsBookmarkAfterItsTimeout(t *testing.T) {
	t.Parallel()
	client := clientOf(t, inSequence(func(w http.ResponseWriter, r *http.Request) {
		answer(200, event("BOOKMARK", "7"))(w, r)
		_ = http.NewResponseController(w).Flush()
		span, _ := time.ParseDuration(r.FormValue("timeoutSeconds") + "s")
		time.Sleep(span)
	}, func(w http.ResponseWriter, r *http.Request) {
		answer(200, event("MODIFIED", r.FormValue("resourceVersion")+"0"))(w, r)
	}), readTimeout(3*time.Second))
	if object, err := firstChange(t, client); err != nil || object.GetResourceVersion() != "70" {
		t.Errorf("%v, %v", object, err)
	}
}

func TestAWatchThatExceedsItsTimeoutFails(t *testing.T) {
	t.Parallel()
	_, err := firstChange(t, clientOf(t, forever(200, "", "", 10*time.Millisecond), readTimeout(3*time.Second)))
	if !errors.Is(err, errIdleTimeout) {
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
		if object, err := firstChange(t, clientOf(t, handler)); err == nil {
			t.Errorf("%s: %v", name, object)
		}
	}
}
