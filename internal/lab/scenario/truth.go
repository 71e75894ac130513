package scenario

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/kubeplumb/plumb/internal/lab"
)

// Truth is what happens to real requests.
type Truth struct {
	outcome outcome
	// failure matches the API server's error, so that a scenario cannot pass
	// for broken because of something else, such as not being loaded yet.
	failure *regexp.Regexp
}

type outcome string

const (
	always    outcome = "works"
	never     outcome = "fails"
	sometimes outcome = "fails sometimes"
	failsOpen outcome = "skipped silently"
	uncalled  outcome = "never called"
	unknown   outcome = "cannot be asked"
)

var (
	works         = Truth{outcome: always}
	skipped       = Truth{outcome: failsOpen}
	neverCalled   = Truth{outcome: uncalled}
	cannotBeAsked = Truth{outcome: unknown}
)

func fails(pattern string) Truth          { return Truth{never, regexp.MustCompile(pattern)} }
func failsSometimes(pattern string) Truth { return Truth{sometimes, regexp.MustCompile(pattern)} }

// What the API server says differs by kind, routing mode and version.
const (
	noService   = `services? "[^"]+" not found|ServiceNotFound`
	noPort      = `no service port|ServicePortError`
	noEndpoints = `no endpoints available|MissingEndpoints|webhook.*connection refused`
	refused     = `connection refused`
	timedOut    = `deadline exceeded|Timeout exceeded|i/o timeout|timed out`
	noTLS       = `HTTP response to HTTPS client|does not look like a TLS handshake`
	untrusted   = `signed by unknown authority`
	outOfDate   = `has expired or is not yet valid`
	wrongName   = `certificate is valid for`
	badBundle   = `unable to load root certificates`
	notFound    = `could not find the requested resource`
)

func (t Truth) String() string { return string(t.outcome) }

// confirm makes real requests until they show the truth.
func (t Truth) confirm(ctx context.Context, app *lab.App) error {
	var err error
	switch t.outcome {
	case always:
		// Enough calls that one bad replica of three shows 99 times in 100.
		err = lab.Eventually(ctx, func(ctx context.Context) error { return repeat(ctx, app.Call, 1+6*max(0, len(app.Replicas)-1)) })
	case never:
		err = lab.Eventually(ctx, func(ctx context.Context) error { return t.explains(app.Call(ctx)) })
	case sometimes:
		err = t.confirmBoth(ctx, app)
	case failsOpen, uncalled:
		err = lab.Eventually(ctx, func(ctx context.Context) error { return t.confirmSkip(ctx, app) })
	case unknown:
	}
	if err != nil {
		return fmt.Errorf("%s: could not confirm %q: %w", app.Name, t, err)
	}
	return nil
}

func (t Truth) explains(err error) error {
	if err == nil {
		return errors.New("the request worked")
	}
	if !t.failure.MatchString(err.Error()) {
		return fmt.Errorf("want an error like %q, got: %w", t.failure, err)
	}
	return nil
}

// confirmBoth waits for a success first: until then, a failure may only mean
// that the app is not up yet.
func (t Truth) confirmBoth(ctx context.Context, app *lab.App) error {
	call := func(ctx context.Context) error {
		// One unlucky refresh leaves discovery stale for a minute.
		if err := app.Call(ctx); !errors.Is(err, lab.ErrStaleDiscovery) {
			return err
		}
		return nil
	}
	if err := lab.Eventually(ctx, call); err != nil {
		return err
	}
	return lab.Eventually(ctx, func(ctx context.Context) error { return t.explains(repeat(ctx, call, 10)) })
}

func (t Truth) confirmSkip(ctx context.Context, app *lab.App) error {
	switch err := app.Call(ctx); {
	case err == nil:
		return errors.New("the backend answered")
	case !errors.Is(err, lab.ErrSkipped):
		return err
	case t.outcome == uncalled:
		return nil
	}
	tried, err := app.FailedOpen(ctx)
	if err == nil && !tried {
		return errors.New("the API server has not tried the webhook")
	}
	return err
}

// repeat returns the first error in n calls.
func repeat(ctx context.Context, call func(context.Context) error, n int) error {
	for range n {
		if err := call(ctx); err != nil {
			return err
		}
	}
	return nil
}
