package controller

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

var leaderMetric = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
	Name: "plumb_leader",
	Help: "1 while this replica holds the lease, and so writes conditions and events.",
})

// candidate runs leader election, and runs it again each time that it loses the lease.
type candidate struct {
	options     Options
	scheme      *runtime.Scheme
	controllers []Controller
}

// Start runs one term after another, until the context ends.
func (c *candidate) Start(ctx context.Context) error {
	hostname, err := os.Hostname()
	if err != nil {
		return err
	}
	// All terms share one identity, so that a replica need not wait for its own lease to expire.
	identity := hostname + "_" + string(uuid.NewUUID())
	wait.JitterUntilWithContext(ctx, func(ctx context.Context) {
		err := c.runTerm(ctx, identity)
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Stopped writing; retrying leader election")
		}
	}, 2*time.Second, 0.5, true)
	return nil
}

// runTerm waits for the lease and then runs the reconcilers until it is lost.
// Each term has its own manager and caches, so that it never acts on what an earlier term saw.
func (c *candidate) runTerm(ctx context.Context, identity string) error {
	ctx, endTerm := context.WithCancelCause(ctx)
	defer endTerm(nil)
	mgr, err := c.newManager(identity, endTerm)
	if err != nil {
		return err
	}
	if err := setUpLeader(ctx, mgr, c.controllers); err != nil {
		return err
	}
	if err := mgr.Start(ctx); err != nil {
		return err
	}
	return context.Cause(ctx)
}

func setUpLeader(ctx context.Context, mgr manager.Manager, controllers []Controller) error {
	for _, controller := range controllers {
		if controller.OnLeader == nil {
			continue
		}
		if err := controller.OnLeader(ctx, mgr); err != nil {
			return fmt.Errorf("setting up: %w", err)
		}
	}
	return mgr.Add(manager.RunnableFunc(reportLeadership))
}

// newManager returns the manager of one term. Its clients can write only while the lease is valid.
func (c *candidate) newManager(identity string, endTerm context.CancelCauseFunc) (manager.Manager, error) {
	lease := c.options.Lease
	lock, err := c.newLeaseLock(identity)
	if err != nil {
		return nil, err
	}
	guarded := &guardedLock{Interface: lock, validFor: lease.retryPeriod() + lease.renewDeadline(), endTerm: endTerm}
	restConfig := rest.CopyConfig(c.options.Config)
	restConfig.Wrap(guarded.guardWrites)

	options := manager.Options{
		Scheme:                              c.scheme,
		Metrics:                             metricsserver.Options{BindAddress: "0"},
		Controller:                          config.Controller{SkipNameValidation: new(true)},
		LeaderElection:                      lease.Enabled,
		LeaderElectionID:                    lease.Name,
		LeaderElectionResourceLockInterface: guarded,
		LeaderElectionReleaseOnCancel:       true,
		LeaseDuration:                       &lease.Duration,
		RenewDeadline:                       new(lease.renewDeadline()),
		RetryPeriod:                         new(lease.retryPeriod()),
		GracefulShutdownTimeout:             new(10 * time.Second),
	}
	for _, controller := range c.controllers {
		if controller.Cache != nil {
			controller.Cache(&options.Cache)
		}
	}
	mgr, err := manager.New(restConfig, options)
	if err != nil {
		return nil, err
	}
	lock.LockConfig.EventRecorder = mgr.GetEventRecorderFor(identity) //nolint:staticcheck // The lock takes only this kind of recorder.
	return mgr, nil
}

func (c *candidate) newLeaseLock(identity string) (*resourcelock.LeaseLock, error) {
	lease := c.options.Lease
	restConfig := rest.CopyConfig(c.options.Config)
	// One request that hangs must not use up the whole renew deadline.
	restConfig.Timeout = max(time.Second, lease.renewDeadline()/2)
	leases, err := coordinationv1.NewForConfig(restConfig)
	if err != nil {
		return nil, err
	}
	lock := &resourcelock.LeaseLock{Client: leases, LockConfig: resourcelock.ResourceLockConfig{Identity: identity}}
	lock.LeaseMeta.Namespace, lock.LeaseMeta.Name = lease.Namespace, lease.Name
	return lock, nil
}

// reportLeadership keeps the plumb_leader metric at 1 for the length of a term.
func reportLeadership(ctx context.Context) error {
	log.FromContext(ctx).Info("Became the leader")
	leaderMetric.Inc()
	defer leaderMetric.Dec()
	<-ctx.Done()
	return nil
}
