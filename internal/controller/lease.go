package controller

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// The chart grants these in its own namespace only.
// +kubebuilder:rbac:roleName=lease,groups=coordination.k8s.io,resources=leases,verbs=create
// +kubebuilder:rbac:roleName=lease,groups=coordination.k8s.io,resources=leases,resourceNames=plumb-controller,verbs=get;update
// +kubebuilder:rbac:roleName=lease,groups="",resources=events,verbs=create;patch

// Lease configures leader election, by which the replicas choose the one that writes.
type Lease struct {
	// Enabled is false for a process that writes without an election.
	Enabled         bool
	Namespace, Name string
	Duration        time.Duration
}

// renewDeadline and retryPeriod keep the proportions of client-go's defaults: 10 s and 2 s for a lease of 15 s.
func (l Lease) renewDeadline() time.Duration { return l.Duration * 2 / 3 }
func (l Lease) retryPeriod() time.Duration   { return l.Duration * 2 / 15 }

var errLeaseExpired = errors.New("the lease was not renewed in time, so another replica may have become the leader")

// guardedLock is a leader election lock that ends the term as soon as its last renewal is too old.
//
// client-go alone is not enough for a process that was paused, by a VM migration for example. It notices the lost lease
// only after a further renew deadline, and until then the reconcilers would overwrite the new leader's status.
type guardedLock struct {
	resourcelock.Interface
	// validFor is how long after a renewal this replica may write. It is shorter than other replicas wait.
	validFor time.Duration
	endTerm  context.CancelCauseFunc

	mu sync.Mutex
	// renewedAt is when the last successful renewal was sent. It is zero until the lease is acquired.
	renewedAt time.Time
	expired   bool
}

func (l *guardedLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.renew(func() error { return l.Interface.Create(ctx, record) })
}

func (l *guardedLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.renew(func() error { return l.Interface.Update(ctx, record) })
}

// renew refuses to revive an expired term, since another replica may have led in between.
func (l *guardedLock) renew(write func() error) error {
	sentAt := time.Now()
	if err := l.check(); err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewedAt = sentAt
	return nil
}

// check returns an error, and ends the term, once the lease has expired.
func (l *guardedLock) check() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	// The monotonic clock stands still while a machine is suspended, so the wall clock counts too. Round(0) selects it.
	age := max(time.Since(l.renewedAt), time.Since(l.renewedAt.Round(0)))
	if !l.renewedAt.IsZero() && age > l.validFor {
		l.expired = true
	}
	if !l.expired {
		return nil
	}
	l.endTerm(errLeaseExpired)
	return errLeaseExpired
}

// guardWrites wraps a transport so that it sends only reads once the lease has expired.
func (l *guardedLock) guardWrites(next http.RoundTripper) http.RoundTripper {
	return guardedTransport{lock: l, next: next}
}

type guardedTransport struct {
	lock *guardedLock
	next http.RoundTripper
}

func (t guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet {
		return t.next.RoundTrip(request)
	}
	if err := t.lock.check(); err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	return t.next.RoundTrip(request)
}

// WrappedRoundTripper lets client-go reach the underlying transport, to close its idle connections.
func (t guardedTransport) WrappedRoundTripper() http.RoundTripper { return t.next }
