package controller

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

var leading = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
	Name: "plumb_leader",
	Help: "1 while this replica holds the lease, and so writes conditions and events.",
})

// The chart grants these in its own namespace only.
// +kubebuilder:rbac:roleName=lease,groups=coordination.k8s.io,resources=leases,verbs=create
// +kubebuilder:rbac:roleName=lease,groups=coordination.k8s.io,resources=leases,resourceNames=plumb-controller,verbs=get;update
// +kubebuilder:rbac:roleName=lease,groups="",resources=events,verbs=create;patch

// Lease says how replicas choose the one that writes.
type Lease struct {
	// Enabled is false for a process that writes without asking.
	Enabled         bool
	Namespace, Name string
	Duration        time.Duration
}

// candidate stands for election again each time that it loses the lease.
type candidate struct {
	options     Options
	scheme      *runtime.Scheme
	controllers []Controller
}

func (c *candidate) Start(ctx context.Context) error {
	wait.JitterUntilWithContext(ctx, func(ctx context.Context) {
		if err := c.term(ctx); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Not writing for now; standing for election again")
		}
	}, 2*time.Second, 0.5, true)
	return nil
}

// term waits for the lease and then runs the reconcilers until it is lost.
// Their caches end with it, so that no term acts on what the last one saw.
func (c *candidate) term(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lease := c.options.Lease
	options := manager.Options{
		Scheme:                        c.scheme,
		Metrics:                       metricsserver.Options{BindAddress: "0"},
		Controller:                    config.Controller{SkipNameValidation: new(true)},
		LeaderElection:                lease.Enabled,
		LeaderElectionNamespace:       lease.Namespace,
		LeaderElectionID:              lease.Name,
		LeaderElectionReleaseOnCancel: true,
		// The proportions of client-go's defaults: 15, 10 and 2 seconds.
		LeaseDuration:           &lease.Duration,
		RenewDeadline:           new(lease.Duration * 2 / 3),
		RetryPeriod:             new(lease.Duration * 2 / 15),
		GracefulShutdownTimeout: new(10 * time.Second),
	}
	for _, controller := range c.controllers {
		if controller.Cache != nil {
			controller.Cache(&options.Cache)
		}
	}
	mgr, err := manager.New(c.options.Config, options)
	if err != nil {
		return err
	}
	for _, controller := range c.controllers {
		if controller.OnLeader == nil {
			continue
		}
		if err := controller.OnLeader(ctx, mgr); err != nil {
			return fmt.Errorf("setting up: %w", err)
		}
	}
	if err := mgr.Add(manager.RunnableFunc(announce)); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func announce(ctx context.Context) error {
	log.FromContext(ctx).Info("Leading")
	leading.Inc()
	defer leading.Dec()
	<-ctx.Done()
	return nil
}
