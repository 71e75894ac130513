//go:build stress

package stress

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"

	library "github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

// damage answers a list in the API server's place.
type damage func(w http.ResponseWriter, r *http.Request, apiServer http.Handler)

// cut sends what keep leaves of the true reply, with no Content-Length, and then does what end does.
func cut(accept string, keep func(http.Header, []byte) []byte, end func()) damage {
	return func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		whole := httptest.NewRecorder()
		r.Header.Set("Accept", accept)
		r.Header.Del("Accept-Encoding")
		apiServer.ServeHTTP(whole, r)
		maps.Copy(w.Header(), whole.Header())
		w.Header().Del("Content-Length")
		_, _ = w.Write(keep(w.Header(), whole.Body.Bytes()))
		_ = http.NewResponseController(w).Flush()
		end()
	}
}

func half(_ http.Header, body []byte) []byte { return body[:len(body)/2] }

// beforeLast ends exactly where an object does. In protobuf it takes only EndpointSlices.
func beforeLast(_ http.Header, body []byte) []byte {
	if items := bytes.Index(body, []byte(`"items":[`)); items >= 0 {
		return body[:max(items+len(`"items":[`), bytes.LastIndex(body, []byte(`,{"metadata"`)))]
	}
	var envelope runtime.Unknown
	var list discoveryv1.EndpointSliceList
	if envelope.Unmarshal(bytes.TrimPrefix(body, []byte("k8s\x00"))) != nil || list.Unmarshal(envelope.Raw) != nil || len(list.Items) == 0 {
		return nil
	}
	list.Items = list.Items[:len(list.Items)-1]
	return body[:bytes.Index(body, envelope.Raw)+list.Size()]
}

func halfZipped(header http.Header, body []byte) []byte {
	header.Set("Content-Encoding", "gzip")
	return half(header, zipped(body))
}

// secondPage gives an empty first page, as a filter may, and fails the next.
func secondPage(code int) damage {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		if r.URL.Query().Has("continue") {
			http.Error(w, http.StatusText(code), code)
			return
		}
		emptyPage(w, "next")
	}
}

func emptyPage(w http.ResponseWriter, next string) {
	_, _ = fmt.Fprintf(w, `{"kind":"EndpointSliceList","metadata":{"continue":%q},"items":[]}`, next)
}

func endless(code int, start, more string) damage {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.WriteHeader(code)
		for _, _ = io.WriteString(w, start); r.Context().Err() == nil; {
			_, _ = io.WriteString(w, more)
		}
	}
}

// shop installs a working Ingress, and one whose pod is not ready.
func shop(t *testing.T) (working *lab.App, broken faults) {
	working, down := newApp("shop", lab.Ingress), newApp("shop-down", lab.Ingress)
	lab.MarkReady(down.Replicas[0].Pod, false)
	install(t, working, down)
	return working, faults{down.Name: finding.PodsNotReady}
}

// damaging returns the kubeconfig of a proxy that damages the reads whose path ends in a name, for as long as left is positive.
func damaging(t *testing.T, name string, harm damage, left *atomic.Int32) string {
	return proxy(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		query := r.URL.Query()
		if strings.HasSuffix(r.URL.Path, "/"+name) && !query.Has("watch") && (query.Has("continue") || left.Add(-1) >= 0) {
			harm(w, r, apiServer)
			return
		}
		apiServer.ServeHTTP(w, r)
	})
}

func times(n int32) *atomic.Int32 {
	left := &atomic.Int32{}
	left.Store(n)
	return left
}

const always = 1 << 30

func TestListsThatAreCutShort(t *testing.T) {
	working, broken := shop(t)
	const protobuf = runtime.ContentTypeProtobuf
	cleanly, abruptly := func() {}, func() { panic(http.ErrAbortHandler) }
	for name, c := range map[string]struct {
		damage
		words string
	}{
		"within an object":         {cut(protobuf, half, cleanly), "cut short"},
		"by a reset":               {cut(protobuf, half, abruptly), "cut short"},
		"between objects":          {cut(protobuf, beforeLast, cleanly), "cut short"},
		"between objects, in JSON": {cut(runtime.ContentTypeJSON, beforeLast, cleanly), "cut short"},
		"within gzip":              {cut(protobuf, halfZipped, cleanly), "cut short"},
		"by an expired token":      {secondPage(http.StatusGone), "410"},
		"between pages":            {secondPage(http.StatusServiceUnavailable), "unable to handle"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			broken.expect(t, plumb(t, damaging(t, "endpointslices", c.damage, times(1)), "check", "-A").report(1))

			left := times(always)
			kubeconfig := damaging(t, "endpointslices", c.damage, left)
			runs := []*process{
				plumb(t, kubeconfig, "check", "-A"),
				plumb(t, kubeconfig, "why", argumentFor(working), "-n", working.Name),
				plumb(t, kubeconfig, "impact", "service/"+working.Name, "-n", working.Name),
			}
			waiting := plumb(t, kubeconfig, "wait", argumentFor(working), "-n", working.Name)
			config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
			must(t, err)
			report, err := library.Check(t.Context(), config, library.Options{AllNamespaces: true})
			if report != nil || err == nil || !strings.Contains(err.Error(), c.words) {
				t.Errorf("the library gives %v, %v", report, err)
			}
			for _, run := range runs {
				run.expectUnable(c.words)
			}

			waiting.HoldsOn(t, c.words)
			left.Store(0)
			faults{}.expect(t, waiting.report(0))
			if told := waiting.Stderr(); strings.Contains(told, string(finding.NoEndpoints)) || strings.Contains(told, "NotFound") {
				t.Errorf("wait blamed the app: %s", told)
			}
		})
	}

	t.Run("of pods, which only explain a fault", func(t *testing.T) {
		t.Parallel()
		report := plumb(t, damaging(t, "pods", cut(protobuf, half, cleanly), times(always)), "check", "-A").report(1)
		// The slices alone show that its endpoint is not ready.
		if broken.expect(t, report); !strings.Contains(strings.Join(report.Summary.Notes, "\n"), "cut short") {
			t.Errorf("notes: %q", report.Summary.Notes)
		}
	})

	t.Run("of a namespace that may be misspelt", func(t *testing.T) {
		t.Parallel()
		failing := func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) }
		plumb(t, damaging(t, "misspelt", failing, times(always)), "check", "-n", "misspelt").expectUnable("Namespace misspelt")
	})

	t.Run("of namespaces, for a user who may list Ingresses only one by one", func(t *testing.T) {
		t.Parallel()
		plumb(t, proxy(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
			switch r.URL.Path {
			case "/apis/networking.k8s.io/v1/ingresses":
				w.WriteHeader(http.StatusForbidden)
			case "/api/v1/namespaces":
				cut(protobuf, half, cleanly)(w, r, apiServer)
			default:
				apiServer.ServeHTTP(w, r)
			}
		}), "check", "-A").expectUnable("cut short")
	})

	t.Run("under the controller", func(t *testing.T) {
		t.Parallel()
		left := times(always)
		watching := startController(t, damaging(t, "endpointslices", cut(protobuf, beforeLast, cleanly), left))
		watching.HoldsOn(t, "cut short")
		watching.await(0, "plumb_trace_current", "")
		left.Store(0)
		watching.await(1, "plumb_faults", string(finding.PodsNotReady))
		watching.await(1, "plumb_trace_current", "")
		watching.expectAlarms(broken)
	})
}

func TestAPartOfTheNetworkPoliciesBlamesNone(t *testing.T) {
	app := newApp("policed", lab.Validating)
	app.Replicas[0].LoopbackOnly = true
	app.Extra = append(app.Extra,
		&networkingv1.NetworkPolicy{ObjectMeta: app.Meta("closes")},
		&networkingv1.NetworkPolicy{ObjectMeta: app.Meta("opens"), Spec: networkingv1.NetworkPolicySpec{
			Ingress: make([]networkingv1.NetworkPolicyIngressRule, 1),
		}})
	install(t, app)
	kubeconfig := damaging(t, "networkpolicies", cut(runtime.ContentTypeJSON, beforeLast, func() {}), times(always))
	report := plumb(t, kubeconfig, "why", argumentFor(app)).report(1)
	blamed := report.Results[0].Trace.Policies
	if len(blamed) > 0 || !strings.Contains(strings.Join(report.Summary.Notes, "\n"), "Could not list networkpolicies") {
		t.Errorf("%+v; notes: %q", blamed, report.Summary.Notes)
	}
}

func TestListsThatNeverEnd(t *testing.T) {
	var pages atomic.Int32
	const start = `{"kind":"EndpointSliceList","items":[`
	block := strings.Repeat("x", 32<<10)
	for words, harm := range map[string]damage{
		"after 10000 pages":     func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { emptyPage(w, fmt.Sprint(pages.Add(1))) },
		"after 1000000 objects": endless(http.StatusOK, start, strings.Repeat(`{"metadata":{"name":"a"}},`, 1000)),
		"more than 16 MiB":      endless(http.StatusOK, start+`"`, block),
		"error on the server":   endless(http.StatusInternalServerError, "", block),
	} {
		t.Run(words, func(t *testing.T) {
			plumb(t, damaging(t, "endpointslices", harm, times(always)), "check", "ingresses", "-A").expectUnable(words)
		})
	}
}

func TestAProxyThatThrottlesReads(t *testing.T) {
	working, broken := shop(t)
	var requests atomic.Int32
	kubeconfig := proxy(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if requests.Add(1)%4 == 1 {
			http.Error(w, "slow down", http.StatusTooManyRequests)
			return
		}
		apiServer.ServeHTTP(w, r)
	})
	checking, waiting := plumb(t, kubeconfig, "check", "-A"), plumb(t, kubeconfig, "wait", argumentFor(working), "-n", working.Name)
	asking := plumb(t, kubeconfig, "why", "ingress/shop-down", "-n", "shop-down")
	removing := plumb(t, kubeconfig, "impact", "service/"+working.Name, "-n", working.Name)
	broken.expect(t, checking.report(1))
	broken.expect(t, asking.report(1))
	faults{}.expect(t, waiting.report(0))
	faults{working.Name: finding.ServiceNotFound}.expect(t, removing.report(1))
}

func TestAWatchThatDiesInSilence(t *testing.T) {
	app := newApp("silent", lab.Ingress)
	lab.MarkReady(app.Replicas[0].Pod, false)
	install(t, app)
	var lists, watches atomic.Int32
	kubeconfig := proxy(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		switch ofSlices := strings.HasSuffix(r.URL.Path, "/endpointslices"); {
		case ofSlices && !r.URL.Query().Has("watch"):
			lists.Add(1)
		case ofSlices && watches.Add(1) == 2:
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
			return
		}
		apiServer.ServeHTTP(w, r)
	})
	waiting := plumb(t, kubeconfig, "wait", argumentFor(app), "-n", app.Name, "--request-timeout=5s")
	must(t, lab.Eventually(t.Context(), func(context.Context) error {
		if watches.Load() < 2 {
			return errors.New("the first watch has not run its time")
		}
		return nil
	}))
	if n := lists.Load(); n != 1 {
		t.Errorf("%d lists, though no watch broke: %s", n, waiting.Stderr())
	}
	must(t, app.Replicas[0].SetReady(t.Context(), true))
	faults{}.expect(t, waiting.report(0))
}
