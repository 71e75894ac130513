package e2e

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

func TestAProxysTroublesAreNotTheBackends(t *testing.T) {
	api := cluster.NewApp("fronted", lab.APIService)
	// Only the aggregator names a user. Once it is set, plumb's own requests call cutTunnels and get no answer.
	var cutTunnels atomic.Pointer[context.CancelFunc]
	serve := api.Handler()
	api.Replicas[0].Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if cut := cutTunnels.Load(); cut != nil && r.Header.Get("X-Remote-User") == "" {
			(*cut)()
			<-r.Context().Done()
			return
		}
		serve.ServeHTTP(w, r)
	})
	installWorking(t, api)
	isCall := func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/apis/"+api.Domain()) }
	check := func(t *testing.T, handle func(http.ResponseWriter, *http.Request, http.Handler)) *finding.Report {
		return plumbInLab(t, "check", argumentFor(api), "-o", "json", gateway(t, handle)).ExpectExit(t, 0).Report(t)
	}

	t.Run("each probe is throttled once, and only JSON passes", func(t *testing.T) {
		var seen sync.Map
		report := check(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
			if _, again := seen.LoadOrStore(r.URL.Path, true); !again && (isCall(r) || r.Header.Get("Upgrade") != "") {
				w.Header().Set("Retry-After", "1")
				http.Error(w, "Too many requests", http.StatusTooManyRequests)
				return
			}
			r.Header.Set("Accept", strings.TrimPrefix(r.Header.Get("Accept"), "application/vnd.kubernetes.protobuf, "))
			apiServer.ServeHTTP(w, r)
		})
		if expectResult(t, report, api, finding.Healthy, "", finding.EndToEnd); len(report.Summary.Notes) > 0 {
			t.Errorf("something was left unseen: %q", report.Summary.Notes)
		}
	})

	t.Run("calls get its own error, and the tunnel is cut during one", func(t *testing.T) {
		tunnels, cut := context.WithCancel(t.Context())
		cutTunnels.Store(&cut)
		report := check(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
			if isCall(r) {
				http.Error(w, "no healthy upstream", http.StatusBadGateway)
				return
			}
			if r.Header.Get("Upgrade") != "" {
				r = r.WithContext(tunnels)
			}
			apiServer.ServeHTTP(w, r)
		})
		expectResult(t, report, api, finding.Healthy, "", finding.Objects)
		expectNote(t, report, "not tested end to end: no healthy upstream")
		if tunnels.Err() == nil {
			t.Error("no call came through the tunnel")
		}
	})
}
