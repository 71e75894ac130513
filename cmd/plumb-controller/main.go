// Command plumb-controller keeps watch over a cluster's APIServices and webhooks, and runs plumb's other controllers.
package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/version"
)

// gcPercent trades a little time for memory: the heap is mostly the store, which changes slowly.
const gcPercent = 25

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	if err := newCommand().ExecuteContext(signals.SetupSignalHandler()); err != nil {
		fmt.Fprintln(os.Stderr, "plumb-controller:", err)
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	var (
		options   controller.Options
		cluster   clusterFlags
		names     []string
		verbosity int
	)
	cmd := &cobra.Command{
		Use:               "plumb-controller",
		Short:             "Keep watch over the objects that name a Service",
		Version:           version.Long(),
		Args:              cobra.NoArgs,
		SilenceUsage:      true,
		SilenceErrors:     true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		PersistentPreRun:  func(*cobra.Command, []string) { logAsJSON(verbosity) },
	}
	cluster.addTo(cmd.PersistentFlags())
	cmd.PersistentFlags().IntVarP(&verbosity, "v", "v", 0, "how much to log: 0 for changes, 1 and up for debugging")

	flags := cmd.Flags()
	all := newRegistry(flags)
	cmd.PersistentFlags().StringSliceVar(&names, "controllers", []string{"health"}, "controllers to run, of "+text.And(all.names()))
	flags.StringVar(&options.MetricsAddress, "metrics-bind-address", ":8080", "where to serve /metrics, or 0 for nowhere")
	flags.StringVar(&options.HealthAddress, "health-probe-bind-address", ":8081", "where to serve /healthz and /readyz, or 0 for nowhere")
	flags.DurationVar(&options.ProbeInterval, "probe-interval", time.Minute, "about how often to probe each backend")
	flags.BoolVar(&options.Lease.Enabled, "leader-elect", true, "write only while holding the lease")
	flags.StringVar(&options.Lease.Name, "leader-election-id", "plumb-controller", "name of the lease")
	flags.StringVar(&options.Lease.Namespace, "leader-election-namespace", "", "namespace of the lease (default: that of the ServiceAccount, or else of the kubeconfig's context)")
	flags.DurationVar(&options.Lease.Duration, "leader-election-lease-duration", 15*time.Second, "how long others wait for a leader that has died")
	dryRun := flags.Bool("dry-run", false, "print what --controllers=neg would do, change nothing, and exit")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		chosen, err := all.choose(names)
		if err != nil {
			return err
		}
		if options.ProbeInterval < time.Second || options.Lease.Duration < time.Second {
			return errors.New("--probe-interval and --leader-election-lease-duration must be at least 1s")
		}
		if options.Config, options.InPod, err = cluster.config(); err != nil {
			return err
		}
		if *dryRun {
			if len(chosen) > 1 || chosen[0].DryRun == nil {
				return errors.New("--dry-run needs --controllers=neg alone")
			}
			return chosen[0].DryRun(cmd.Context(), options.Config)
		}
		if options.Lease.Namespace == "" {
			options.Lease.Namespace = cluster.home(options.Config)
		}
		if !options.InPod {
			keepLocal(flags, "metrics-bind-address", "health-probe-bind-address")
		}
		log.Log.Info("Starting", "version", version.Number(), "controllers", names, "inPod", options.InPod, "lease", options.Lease.Namespace+"/"+options.Lease.Name)
		return controller.Run(cmd.Context(), options, chosen...)
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "cleanup",
		Short: "Remove the conditions and finalizers that stopped controllers left behind",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			chosen, err := all.choose(names)
			if err != nil {
				return err
			}
			config, _, err := cluster.config()
			if err != nil {
				return err
			}
			return controller.CleanUp(cmd.Context(), config, chosen...)
		},
	})
	return cmd
}

func logAsJSON(verbosity int) {
	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: slog.Level(-verbosity)}))
	log.SetLogger(logger)
	klog.SetLogger(logger)
}
