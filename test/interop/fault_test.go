//go:build interop

package interop

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/finding"
)

// fault is one way to break a backend that works.
type fault struct {
	name string
	// cause breaks it, and returns what mends it.
	cause func(*testing.T) (mend func())
	// fails matches the error of the real request. Where the verdict is Degraded, others must pass.
	fails string
	// referrer is the KIND/NAME that is judged, if not all of the backend's.
	referrer string
	verdict  finding.Verdict
	reason   finding.Reason
	// says are words of the message or the fix.
	says []string
	// reconnect makes the API server open a new connection, where HTTP/2 would keep it on one replica.
	reconnect func(*testing.T)
	// stillAnswers marks where the promise ends: no request can show that a rule which answers has been reloaded.
	stillAnswers bool
	// also makes further checks while it is broken. It gets the real request's error.
	also func(*testing.T, error)
}

// suffers confirms a fault by real requests, and only then asks plumb. A wait
// must then hold on the same cause, and keep its promise when that is mended.
func (b *backend) suffers(t *testing.T, f fault) {
	mend := f.cause(t)
	b.settle(t)
	failure := b.confirm(t, f)

	referrers := b.referrers
	if f.referrer != "" {
		referrers = []string{f.referrer}
	}
	check := plumb(t, slices.Concat([]string{"check", "-n", b.namespace}, referrers)...)
	wait := b.startWait(t)
	<-check.Ended
	// The rest goes on after a wrong report, so that the next fault starts from a backend that works.
	t.Run("check", func(t *testing.T) {
		f.expectIn(t, check.report(t, 1))
		if f.also != nil {
			f.also(t, failure)
		}
		wait.HoldsOn(t, string(f.reason))
	})
	mend()
	if f.stillAnswers {
		wait.report(t, 0)
	} else {
		b.keepsPromise(t, wait)
	}
	b.settle(t)
}

func (b *backend) confirm(t *testing.T, f fault) (failure error) {
	t.Helper()
	pattern, passed := regexp.MustCompile(f.fails), false
	eventually(t, func(ctx context.Context) error {
		if f.reconnect != nil {
			f.reconnect(t)
		}
		// Requests at once make the API server open connections, which spread over the replicas.
		errs := make([]error, 1)
		if f.verdict == finding.Degraded {
			errs = make([]error, 40) // more than the 25 that it keeps open
		}
		var burst sync.WaitGroup
		for i := range errs {
			burst.Go(func() { errs[i] = b.request(ctx) })
		}
		burst.Wait()
		for _, err := range errs {
			if passed = passed || err == nil; err != nil && pattern.MatchString(err.Error()) {
				failure = err
			}
		}
		if failure == nil || f.verdict == finding.Degraded && !passed {
			return errors.Join(fmt.Errorf("the real requests are not %s with %q", f.verdict, f.fails), errs[0])
		}
		return nil
	})
	return failure
}

// expectIn wants the fault's cause in the report, and no other alarm.
func (f fault) expectIn(t *testing.T, report *finding.Report) {
	t.Helper()
	t.Log(describe(report))
	found := false
	for _, r := range report.Results {
		if r.Verdict == f.verdict && r.Reason == f.reason {
			found = found || contains(r.Message+r.Fix, f.says...) == nil
		} else if r.Verdict.AtLeast(finding.AtRisk) {
			t.Errorf("%s %s is %s, %s", r.Kind, r.Name, r.Verdict, r.Reason)
		}
	}
	if !found {
		t.Errorf("no result is %s, %s, with %q", f.verdict, f.reason, f.says)
	}
}

// explained wants plumb why to lead from the real request's error to the reason.
func explained(reason finding.Reason) func(*testing.T, error) {
	return func(t *testing.T, failure error) {
		must(t, contains(describe(startPlumb(t, failure.Error(), "why").report(t, 1)), string(reason)))
	}
}

// suffersEach takes the faults one after another.
func (b *backend) suffersEach(t *testing.T, faults []fault) {
	for _, f := range faults {
		t.Run(f.name, func(t *testing.T) { b.suffers(t, f) })
	}
}

// awaitStuck returns when the namespace controller has tried to empty a namespace, and failed in this way.
func awaitStuck(t *testing.T, name string, failure corev1.NamespaceConditionType) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		namespace, err := cluster.Client.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
		if err == nil && !slices.ContainsFunc(namespace.Status.Conditions, func(c corev1.NamespaceCondition) bool {
			return c.Type == failure && c.Status == corev1.ConditionTrue
		}) {
			return fmt.Errorf("namespace %s has no %s", name, failure)
		}
		return err
	})
}
