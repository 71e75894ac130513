package plumb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/engine"
)

// DefaultTimeout is how long [Wait] waits by default.
const DefaultTimeout = 10 * time.Minute

// Steps is how many steps a wait has.
const Steps = engine.Steps

// WaitOptions say what to wait for. At least one of Objects, Selector and Named must be set.
type WaitOptions struct {
	Options
	// Named adds objects that may be in different namespaces.
	Named []Object

	// Timeout defaults to DefaultTimeout.
	Timeout time.Duration
	// Once checks a single time instead of waiting, and needs no permission to watch.
	Once bool
	// FailFast ends the wait with ErrNeedsFix at a fault that will not heal by itself.
	FailFast bool
	// AllowNoAddress is for controllers that publish no address for an Ingress or a Gateway, or no status for a route.
	AllowNoAddress bool
	// RequestIngress is the same as the field of [Options]. The wait lasts until those requests get an answer.
	RequestIngress bool
}

// Object names a referring object. An empty Namespace means that of the options.
type Object struct {
	Kind, Namespace, Name string
}

// Unmet is one thing that a wait waits for.
type Unmet struct {
	// Step counts from 1 to Steps. Awaited is what that step waits for, such as "an address".
	Step    int
	Awaited string
	// Result says why it is unmet.
	Result finding.Result
	// NeedsFix is set for a fault that will not heal by itself.
	NeedsFix bool
}

// More errors to test for with [errors.Is]. A wait that was cancelled gives [context.Canceled].
var (
	// ErrTimeout means that the objects did not serve in time, by the options or by the context's deadline.
	ErrTimeout = engine.ErrTimeout
	// ErrNeedsFix means that FailFast ended the wait.
	ErrNeedsFix = engine.ErrNeedsFix
)

// WaitError is the type of every error after a wait has started.
type WaitError struct {
	// Err is why the wait ended.
	Err error
	// Report and Unmet are from the last check before the wait ended.
	Report *finding.Report
	Unmet  []Unmet
}

func (e *WaitError) Error() string {
	if len(e.Unmet) == 0 {
		return e.Err.Error()
	}
	first := e.Unmet[0]
	return fmt.Sprintf("%v: waiting for %s: %s", e.Err, first.Awaited, first.Result.Message)
}

func (e *WaitError) Unwrap() error { return e.Err }

// Wait returns nil once the objects exist and really serve, so that the next request works.
// They, their namespaces and their Services may appear in any order.
//
// The report is the last one, whether or not there is an error. With Once, an
// object that does not exist gives [ErrNotFound].
func Wait(ctx context.Context, config *rest.Config, options WaitOptions) (*finding.Report, error) {
	job, err := options.parse()
	if err != nil {
		return nil, err
	}
	connecting, cancel := context.WithTimeoutCause(ctx, job.Timeout, fmt.Errorf("%w after %s", ErrTimeout, job.Timeout))
	defer cancel()
	job.Client, err = connect(connecting, config)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
		return nil, fmt.Errorf("%w: %w", ErrTimeout, err)
	}
	if err != nil {
		return nil, err
	}
	defer job.Client.Close()
	report, unmet, err := engine.Wait(ctx, job)
	job.Describe(report)
	if err != nil {
		return report, &WaitError{Err: withPendingCredentials(job.Client, err), Report: report, Unmet: publicUnmet(unmet)}
	}
	return report, nil
}

// Validate checks the options. It needs no cluster.
func (o WaitOptions) Validate() error {
	_, err := o.parse()
	return err
}

func (o WaitOptions) parse() (engine.WaitJob, error) {
	base, err := o.Options.parse()
	job := engine.WaitJob{
		Job: base, Timeout: cmp.Or(o.Timeout, DefaultTimeout), Once: o.Once, FailFast: o.FailFast, AllowNoAddress: o.AllowNoAddress,
		Progress: o.reportUnmet,
	}
	job.Probes.RequestIngress = o.RequestIngress || o.Options.RequestIngress
	switch {
	case err != nil:
		return job, err
	case o.Timeout < 0:
		return job, errors.New("the timeout is negative")
	case job.Probes.RequestIngress && o.AllowNoAddress:
		return job, errors.New("a request through an Ingress needs its address, so the two options exclude each other")
	case len(o.Objects) == 0 && o.Selector == "" && len(o.Named) == 0:
		return job, errors.New("nothing to wait for: give KIND/NAME, a label selector or a file")
	case len(o.Objects) == 0 && o.Selector == "":
		job.Selection.Selectors = nil
	}
	for _, object := range o.Named {
		namespace := cmp.Or(object.Namespace, job.Probes.Home)
		named, err := engine.ParseSelection(job.Selection.Kinds, []string{object.Kind + "/" + object.Name}, namespace, "")
		if err != nil {
			return job, err
		}
		job.Selection.Selectors = append(job.Selection.Selectors, named.Selectors...)
	}
	return job, nil
}

func (o WaitOptions) reportUnmet(unmet []engine.Unmet, watchErr error) {
	progress := Progress{Unmet: publicUnmet(unmet)}
	if watchErr != nil {
		progress.Text = "reconnecting: " + watchErr.Error()
	} else {
		progress.Text = fmt.Sprintf("[%d/%d] waiting for %s", unmet[0].Step, Steps, unmet[0].Awaited)
	}
	o.reportProgress(progress)
}

func publicUnmet(unmet []engine.Unmet) []Unmet {
	converted := make([]Unmet, len(unmet))
	for i, u := range unmet {
		converted[i] = Unmet(u)
	}
	return converted
}
