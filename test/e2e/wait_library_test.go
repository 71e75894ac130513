package e2e

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	library "github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

func waitFor(app *lab.App) library.WaitOptions {
	return library.WaitOptions{Options: library.Options{Objects: []string{argumentFor(app)}, Namespace: app.Name}, Timeout: time.Minute}
}

func TestLibraryErrorsAreToldApartAndLeaveNothingRunning(t *testing.T) {
	working, dead, unplugged := cluster.NewApp("library", lab.Validating), cluster.NewApp("library-dead", lab.Validating), cluster.NewApp("library-port", lab.Ingress)
	dead.Replicas[0].Firewalled = true
	unplugged.Service.Spec.Ports[0].Port = 81
	installApps(t, working, dead, unplugged)
	confirmWorking(t, working)
	nobody := userWith(t, "", nil)
	// The lab's backends run in this process, and keep the API server's connections open.
	labs := []goleak.Option{goleak.IgnoreCurrent(), goleak.IgnoreAnyFunction("net/http.(*conn).serve"), goleak.IgnoreAnyFunction("net/http.(*http2serverConn).readFrames")}
	defer func() {
		// So does its kubelet, which hears of a tunnel's end from the API server.
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		must(t, lab.Eventually(ctx, func(context.Context) error { return goleak.Find(labs...) }))
	}()

	short, failFast, once := waitFor(dead), waitFor(unplugged), waitFor(cluster.NewApp("library-absent", lab.APIService))
	short.Timeout, failFast.FailFast, once.Once = 500*time.Millisecond, true, true
	cancelled, cancel := context.WithCancelCause(t.Context())
	cancelling := waitFor(dead)
	cancelling.Progress = func(library.Progress) { cancel(errors.New("the caller's own cause")) }
	late, stop := context.WithTimeout(t.Context(), time.Second)
	defer stop()

	kinds := []error{library.ErrTimeout, context.Canceled, library.ErrNotFound, library.ErrForbidden, library.ErrNeedsFix}
	var running sync.WaitGroup
	for name, c := range map[string]struct {
		ctx     context.Context
		user    lab.User
		options library.WaitOptions
		want    error
	}{
		"serving":       {options: waitFor(working)},
		"timed out":     {options: short, want: library.ErrTimeout},
		"past deadline": {ctx: late, options: waitFor(unplugged), want: library.ErrTimeout},
		"cancelled":     {ctx: cancelled, options: cancelling, want: context.Canceled},
		"not found":     {options: once, want: library.ErrNotFound},
		"forbidden":     {user: nobody, options: waitFor(working), want: library.ErrForbidden},
		"needs a fix":   {options: failFast, want: library.ErrNeedsFix},
	} {
		running.Go(func() {
			if c.ctx == nil {
				c.ctx = t.Context()
			}
			if c.user.Config == nil {
				c.user.Config = cluster.Config()
			}
			report, err := library.Wait(c.ctx, c.user.Config, c.options)
			for _, kind := range kinds {
				if errors.Is(err, kind) != errors.Is(c.want, kind) {
					t.Errorf("%s: got %v, want %v", name, err, c.want)
				}
			}
			var ended *library.WaitError
			if report == nil || report.Fails(finding.Unverified) != (c.want != nil) || c.want != nil && (!errors.As(err, &ended) || ended.Report != report) {
				t.Errorf("%s: the report does not go with %v: %+v", name, err, report)
			}
		})
	}
	running.Go(func() {
		report, err := library.Check(t.Context(), cluster.Config(), waitFor(working).Options)
		if err != nil || report.Summary.Healthy != 1 {
			t.Errorf("Check: %v, %+v", err, report)
		}
	})
	running.Wait()
}
