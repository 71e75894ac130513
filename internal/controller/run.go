package controller

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/settings"
)

// Options are the settings that all controllers share.
type Options struct {
	Config *rest.Config
	// InPod is set when the process runs in the cluster that it watches.
	InPod bool
	// MetricsAddress and HealthAddress are "0" for no server.
	MetricsAddress, HealthAddress string
	Lease                         Lease
	// ProbeInterval is about how often a working backend is probed.
	ProbeInterval time.Duration
	// RequestProbes has the health controller send requests to the apps behind Ingresses and routes.
	RequestProbes bool
	// Settings ignore results and lower probe levels.
	Settings settings.Settings
}

// Run runs the controllers until the context ends.
func Run(ctx context.Context, options Options, controllers ...Controller) error {
	scheme, err := newScheme(controllers)
	if err != nil {
		return err
	}
	mgr, err := manager.New(options.Config, manager.Options{
		Scheme:                 scheme,
		Metrics:                metricsserver.Options{BindAddress: options.MetricsAddress},
		HealthProbeBindAddress: options.HealthAddress,
	})
	if err != nil {
		return err
	}
	if err := mgr.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return err
	}
	if err := mgr.AddReadyzCheck("running", func(*http.Request) error { return ctx.Err() }); err != nil {
		return err
	}
	if err := setUpReplica(ctx, &Replica{Manager: mgr, Options: options}, controllers); err != nil {
		return err
	}
	if err := mgr.Add(&candidate{options: options, scheme: scheme, controllers: controllers}); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// AddTo adds the controllers to another program's manager, whose whole life is then one term as leader.
func AddTo(ctx context.Context, mgr manager.Manager, options Options, controllers ...Controller) error {
	if err := addToScheme(mgr.GetScheme(), controllers); err != nil {
		return err
	}
	if err := setUpReplica(ctx, &Replica{Manager: withoutReadiness{mgr}, Options: options}, controllers); err != nil {
		return err
	}
	return setUpLeader(ctx, mgr, controllers)
}

// withoutReadiness drops readiness checks. The other program may serve a webhook, which must not wait for plumb's lists.
type withoutReadiness struct{ manager.Manager }

func (withoutReadiness) AddReadyzCheck(string, healthz.Checker) error { return nil }

func setUpReplica(ctx context.Context, replica *Replica, controllers []Controller) error {
	for _, c := range controllers {
		if c.OnEveryReplica == nil {
			continue
		}
		if err := c.OnEveryReplica(ctx, replica); err != nil {
			return fmt.Errorf("setting up: %w", err)
		}
	}
	return nil
}

// CleanUp removes what the controllers left in the cluster. Run it after they have been uninstalled.
func CleanUp(ctx context.Context, config *rest.Config, controllers ...Controller) error {
	scheme, err := newScheme(controllers)
	if err != nil {
		return err
	}
	cluster, err := client.New(config, client.Options{Scheme: scheme})
	if err != nil {
		return err
	}
	var errs []error
	for _, c := range controllers {
		if c.CleanUp != nil {
			errs = append(errs, retry.RetryOnConflict(retry.DefaultRetry, func() error { return c.CleanUp(ctx, cluster) }))
		}
	}
	return errors.Join(errs...)
}

func newScheme(controllers []Controller) (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	return scheme, addToScheme(scheme, controllers)
}

func addToScheme(scheme *runtime.Scheme, controllers []Controller) error {
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiregistrationv1.AddToScheme, v1alpha1.AddToScheme)
	for _, c := range controllers {
		if c.AddToScheme != nil {
			kinds.Register(c.AddToScheme)
		}
	}
	return kinds.AddToScheme(scheme)
}
