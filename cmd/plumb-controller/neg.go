package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/controller/neg"
	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
)

func init() { register("neg", newNEG) }

// negPlugin holds the NEG controller's flags.
type negPlugin struct {
	flags   *pflag.FlagSet
	cloud   gce.Config
	options neg.Options

	controller *neg.Controller
}

func newNEG(flags *pflag.FlagSet) controller.Controller {
	p := &negPlugin{flags: flags}
	flags.StringVar(&p.cloud.Project, "gce-project", "", "neg: the Google Cloud project of the nodes")
	flags.StringVar(&p.cloud.Network, "gce-network", "", "neg: their VPC network, as a name or a path")
	flags.StringVar(&p.cloud.Subnetwork, "gce-subnetwork", "",
		"neg: their subnetwork, as a name or a path; only a network of auto mode needs none")
	flags.StringVar(&p.cloud.Endpoint, "gce-endpoint", "", "neg: base URL of the Compute API (default: Google's)")
	flags.Float64Var(&p.cloud.QPS, "gce-qps", 0, "neg: the most requests a second to the Compute API (default: as many as it accepts)")
	flags.DurationVar(&p.options.ResyncPeriod, "resync-period", 10*time.Minute, "neg: how often to read every NEG and repair it")
	flags.DurationVar(&p.options.GCPeriod, "gc-period", 2*time.Minute, "neg: how often to delete NEGs that are no longer wanted")
	flags.DurationVar(&p.options.GateTimeout, "neg-gate-timeout", 0,
		"neg: open the readiness gate of a pod this old, healthy or not (default: never)")
	flags.BoolVar(&p.options.Adopt, "adopt-ingress-gce", false, "neg: take over the NEGs that ingress-gce made for this cluster")
	flags.StringVar(&p.options.ClusterID, "cluster-uid", "",
		"neg: the id in generated names (default: that in the ConfigMap kube-system/ingress-uid)")
	flags.StringSliceVar(&p.options.IngressClasses, "ingress-class", nil,
		"neg: further values of kubernetes.io/ingress.class whose Ingresses count")
	return controller.Controller{OnEveryReplica: p.onEveryReplica, OnLeader: p.onLeader, DryRun: p.dryRun}
}

func (p *negPlugin) build(ctx context.Context, config *rest.Config) error {
	id := p.options.ClusterID
	switch {
	case p.cloud.Project == "" || p.cloud.Network == "":
		return errors.New("the neg controller needs --gce-project and --gce-network")
	case p.options.ResyncPeriod <= 0 || p.options.GCPeriod <= 0 || p.options.GateTimeout < 0:
		return errors.New("--resync-period and --gc-period must be positive, and --neg-gate-timeout not negative")
	case p.cloud.QPS < 0 || math.IsNaN(p.cloud.QPS):
		return errors.New("--gce-qps must be a number that is not negative")
	case id != "" && len(validation.IsDNS1123Label(id)) > 0:
		return fmt.Errorf("--cluster-uid %q may have only lower-case letters, digits and inner hyphens", id)
	}
	cloud, err := gce.New(ctx, p.cloud)
	if err == nil {
		p.controller, err = neg.New(config, cloud, p.options)
	}
	return err
}

func (p *negPlugin) onEveryReplica(ctx context.Context, replica *controller.Replica) error {
	if err := p.build(ctx, replica.GetConfig()); err != nil {
		return err
	}
	// A Lease may expire, so other controllers in this process keep running while this one waits.
	chosen, _ := p.flags.GetStringSlice("controllers")
	alone := !slices.ContainsFunc(chosen, func(name string) bool { return name != "neg" })
	if err := p.controller.Preflight(ctx); err != nil {
		if alone || errors.Is(err, neg.ErrGKE) {
			return fmt.Errorf("the NEG controller refuses to run: %w", err)
		}
	}
	for _, collector := range p.controller.Metrics() {
		if err := metrics.Registry.Register(collector); err != nil {
			return err
		}
	}
	return replica.AddHealthzCheck("neg", func(*http.Request) error { return p.controller.Healthy() })
}

func (p *negPlugin) onLeader(_ context.Context, mgr manager.Manager) error {
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		return p.controller.Run(logr.NewContext(ctx, log.Log.WithValues("controller", "neg")))
	}))
}

func (p *negPlugin) dryRun(ctx context.Context, config *rest.Config) error {
	if err := p.build(ctx, config); err != nil {
		return err
	}
	// A takeover is best previewed while ingress-gce still runs.
	err := p.controller.Preflight(ctx)
	if errors.Is(err, neg.ErrGKE) {
		return fmt.Errorf("the NEG controller refuses to run: %w", err)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "A real run would refuse to start:", err)
	}
	return p.controller.DryRun(ctx, os.Stdout)
}
