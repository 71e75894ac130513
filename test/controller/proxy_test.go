package controller

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

// startBehind starts a controller whose requests to the API server go through a proxy.
func startBehind(t *testing.T, intercept labtest.Intercept, flags ...string) *process {
	t.Helper()
	args := []string{"--kubeconfig", labtest.Proxy(t, cluster, intercept), "--leader-election-namespace", home, "--probe-interval=1s"}
	p := labtest.StartController(t, exec.Command(binary, append(args, flags...)...))
	awaitReady(t, p)
	return p
}

// faultyReads is a proxy that can stall or fail some of the lists and watches that pass through it.
type faultyReads struct {
	affects func(*http.Request) bool

	failing atomic.Bool
	// failed counts the requests that got an error.
	failed  atomic.Int32
	mu      sync.Mutex
	watches []*proxiedWatch
}

// proxiedWatch drops events once it is stalled. To the client it then looks like a watch on which nothing happens.
type proxiedWatch struct {
	http.ResponseWriter
	stalled atomic.Bool
	cut     context.CancelFunc
}

func (w *proxiedWatch) Write(p []byte) (int, error) {
	if w.stalled.Load() {
		return len(p), nil
	}
	return w.ResponseWriter.Write(p)
}

func (w *proxiedWatch) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func readsOf(paths ...string) *faultyReads {
	return &faultyReads{affects: func(r *http.Request) bool { return slices.Contains(paths, r.URL.Path) }}
}

func (f *faultyReads) intercept(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
	switch {
	case !f.affects(r):
	case f.failing.Load():
		f.failed.Add(1)
		w.WriteHeader(http.StatusBadGateway)
		return
	case r.URL.Query().Has("watch"):
		ctx, cut := context.WithCancel(r.Context())
		defer cut()
		watch := &proxiedWatch{ResponseWriter: w, cut: cut}
		f.mu.Lock()
		f.watches = append(f.watches, watch)
		f.mu.Unlock()
		w, r = watch, r.WithContext(ctx)
	}
	apiServer.ServeHTTP(w, r)
}

func (f *faultyReads) eachWatch(do func(*proxiedWatch)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, watch := range f.watches {
		do(watch)
	}
}

// stall silences the watches that are open now. Later lists and watches work.
func (f *faultyReads) stall() { f.eachWatch(func(w *proxiedWatch) { w.stalled.Store(true) }) }

// fail cuts the open watches, and fails lists and watches until restore.
func (f *faultyReads) fail() {
	f.failing.Store(true)
	f.eachWatch(func(w *proxiedWatch) { w.cut() })
}

func (f *faultyReads) restore() { f.failing.Store(false) }

// throttle is a proxy that answers some requests with 429.
type throttle struct {
	affects func(*http.Request) bool
	on      atomic.Bool
	// bursts counts the seconds in which a request was throttled, since one probe may send several.
	bursts     atomic.Int32
	lastSecond atomic.Int64
}

func (th *throttle) intercept(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
	if !th.on.Load() || !th.affects(r) {
		apiServer.ServeHTTP(w, r)
		return
	}
	if second := time.Now().Unix(); th.lastSecond.Swap(second) != second {
		th.bursts.Add(1)
	}
	// A wait this long is beyond what a probe spends on retries, so each probe ends at once.
	w.Header().Set("Retry-After", "60")
	http.Error(w, "Too many requests, please try again later.", http.StatusTooManyRequests)
}

// awaitMore returns when a counter has gone up by so much.
func awaitMore(t *testing.T, counter *atomic.Int32, more int32) {
	t.Helper()
	want := counter.Load() + more
	eventually(t, func(context.Context) error {
		if got := counter.Load(); got < want {
			return fmt.Errorf("%d requests, not yet %d", got, want)
		}
		return nil
	})
}
