package kube

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"maps"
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

const onePod = `{"kind":"PodList","items":[{"metadata":{"name":"a"}}]}`

func page(next string, names ...string) http.HandlerFunc {
	for i, name := range names {
		names[i] = `{"metadata":{"name":"` + name + `"}}`
	}
	return answer(200, `{"kind":"PodList","metadata":{"continue":"`+next+`"},"items":[`+strings.Join(names, ",")+`]}`)
}

func listAll(t *testing.T, client *Client) (names []string, _ error) {
	named, err := client.Collect(t.Context(), resource.Query{Type: pods}, func(pod resource.Object) bool { return pod.GetName() != "" })
	for _, pod := range named {
		names = append(names, pod.GetName())
	}
	return names, err
}

// forever sends start, and then more until the client hangs up.
func forever(code int, start, more string, pause time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answer(code, start)(w, r)
		for r.Context().Err() == nil {
			_, _ = io.WriteString(w, more)
			_ = http.NewResponseController(w).Flush()
			time.Sleep(pause)
		}
	}
}

func TestAListRestartsAfterATransientFailure(t *testing.T) {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(zipper, onePod)
	_ = zipper.Close()
	for name, failure := range map[string]http.HandlerFunc{
		"an expired token":  answer(410, status(410, "Expired", "")),
		"500":               answer(500, status(500, "InternalError", "")),
		"503":               answer(503, "no healthy upstream"),
		"504":               answer(504, ""),
		"a lost connection": answer(200, "k8s", "Content-Length", "100"),
		"an empty reply":    answer(200, ""),
		"between objects":   answer(200, `{"kind":"PodList","items":[{}`),
		"a late failure":    answer(200, `{"kind":"PodList","items":[{}`+status(500, "InternalError", "")),
		"half of gzip":      answer(200, zipped.String()[:zipped.Len()/2], "Content-Encoding", "gzip"),
		"bad gzip":          answer(200, onePod, "Content-Encoding", "gzip"),
	} {
		client := clientOf(t, inSequence(page("2", "stale"), failure, page("2", "a"), page("3"), page("", "b")))
		if names, err := listAll(t, client); err != nil || !slices.Equal(names, []string{"a", "b"}) {
			t.Errorf("%s: %q, %v", name, names, err)
		}
	}
}

func TestAListThatNeverEndsIsAnError(t *testing.T) {
	const start = `{"kind":"PodList","items":[`
	for words, handler := range map[string]http.HandlerFunc{
		"pages repeat":     inSequence(page("a"), page("b"), page("a")),
		"more than 16 MiB": forever(200, start+`{"kind":"`, strings.Repeat("x", 1<<16), 0),
		"server rejected":  forever(400, "", strings.Repeat("x", 1<<16), time.Millisecond),
	} {
		if _, err := listAll(t, clientOf(t, handler)); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("want %q, got %v", words, err)
		}
	}
	// On a busy machine, the pause between two drops may outlast the readTimeout.
	_, err := listAll(t, clientOf(t, forever(200, start, " ", time.Millisecond), readTimeout(20*time.Millisecond)))
	tooLong := err != nil && strings.Contains(err.Error(), "does not end in 800ms")
	if !tooLong && !errors.Is(err, errIdleTimeout) {
		t.Errorf("a dripping list: %v", err)
	}
}

func TestThrottlingDoesNotCountAgainstTheReadTimeout(t *testing.T) {
	t.Parallel()
	throttle := answer(429, "Too many requests", "Retry-After", "3")
	client := clientOf(t, inSequence(page("2", "a"), throttle, page("", "b")), readTimeout(2*time.Second))
	if names, err := listAll(t, client); err != nil || !slices.Equal(names, []string{"a", "b"}) {
		t.Errorf("%q, %v", names, err)
	}
	client = clientOf(t, answer(429, "Too many requests", "Retry-After", "3600"))
	if _, err := listAll(t, client); !strings.Contains(client.Explain("pods", err).Error(), "too busy") {
		t.Error(err)
	}
}

func TestAReadWaitsForARestartToFinish(t *testing.T) {
	t.Parallel()
	first := httptest.NewServer(page("", "a"))
	client := clientOf(t, nil, func(config *rest.Config) { config.Host = first.URL })
	if _, err := listAll(t, client); err != nil {
		t.Fatal(err)
	}
	first.Close()
	if _, err := client.List(t.Context(), resource.Query{Type: pods}, nil); err == nil {
		t.Fatal("the server is still up")
	}
	// The new one starts only once a read has been refused.
	starting := answer(403, status(403, "Forbidden", ""))
	second := httptest.NewUnstartedServer(inSequence(starting, starting, page("", "a")))
	defer second.Close()
	err := client.Retry(t.Context(), func() error {
		_, err := client.List(t.Context(), resource.Query{Type: pods}, func(resource.Object) {})
		if second.URL == "" {
			listener, err := net.Listen("tcp", first.Listener.Addr().String())
			if err != nil {
				t.Fatal(err)
			}
			_ = second.Listener.Close()
			second.Listener = listener
			second.Start()
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}

func TestOnlyA404ThatNamesTheObjectMeansMissing(t *testing.T) {
	get := func(handler http.HandlerFunc) (resource.Object, error) {
		return clientOf(t, handler).Get(t.Context(), resource.Query{Type: pods, Scope: resource.Scope{Namespace: "shop", Name: "a"}})
	}
	if object, err := get(answer(404, status(404, "NotFound", `"name":"a","kind":"pods"`))); object != nil || err != nil {
		t.Errorf("%v, %v", object, err)
	}
	for name, handler := range map[string]http.HandlerFunc{
		"a gateway's cluster": answer(404, status(404, "NotFound", `"name":"c-1","kind":"clusters"`)),
		"a path":              answer(404, status(404, "NotFound", "")),
		"a plain 404":         http.NotFound,
		"another document":    answer(200, `{"login":"required"}`),
		"no end":              forever(200, `{"kind":"`, strings.Repeat("x", 1<<16), 0),
	} {
		if object, err := get(handler); err == nil {
			t.Errorf("%s: %v", name, object)
		}
	}
}

func TestAnotherDocumentDoesNotMakeAKindAbsent(t *testing.T) {
	optional := *pods
	optional.Group, optional.Versions = "example.com", []string{"v1"}
	for absent, handler := range map[bool]http.HandlerFunc{true: http.NotFound, false: answer(200, `{"login":"required"}`)} {
		_, err := clientOf(t, handler).List(t.Context(), resource.Query{Type: &optional}, nil)
		if err == nil || errors.Is(err, ErrNotInstalled) != absent {
			t.Errorf("absent: %t, error: %v", absent, err)
		}
	}
}

func TestGetJSONRetriesWithAnEmptyDocument(t *testing.T) {
	client := clientOf(t, inSequence(answer(503, "no healthy upstream"), answer(200, `{"a":1`), answer(200, `{"b":2}`)))
	document, err := GetJSON[map[string]int](t.Context(), client, "/version", "")
	if err != nil || !maps.Equal(*document, map[string]int{"b": 2}) {
		t.Errorf("%v, %v", document, err)
	}
}

func TestDiscoveryWithinAReadDoesNotMultiplyRetries(t *testing.T) {
	optional := *pods
	optional.Group, optional.Versions = "example.com", []string{"v1"}
	var requests atomic.Int32
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		answer(503, "no healthy upstream")(w, r)
	})
	_, err := client.Collect(t.Context(), resource.Query{Type: &optional}, nil)
	if got, want := int(requests.Load()), 1+len(retryDelays); err == nil || got != want {
		t.Errorf("%d requests, want %d; error: %v", got, want, err)
	}
}
