// Command plumb-controller monitors a cluster's references to Services, and runs plumb's other controllers.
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
	"github.com/kubeplumb/plumb/internal/kinds"
	settingsfile "github.com/kubeplumb/plumb/internal/settings"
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

// settings holds the values of the flags.
type settings struct {
	options   controller.Options
	cluster   clusterFlags
	registry  registry
	names     []string
	verbosity int
	// settingsFile is --config.
	settingsFile string
	dryRun       bool
}

func newCommand() *cobra.Command {
	s := &settings{}
	cmd := &cobra.Command{
		Use:               "plumb-controller",
		Short:             "Monitor the objects that reference a Service",
		Version:           version.Long(),
		Args:              cobra.NoArgs,
		SilenceUsage:      true,
		SilenceErrors:     true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		PersistentPreRun:  func(*cobra.Command, []string) { logAsJSON(s.verbosity) },
		RunE:              s.run,
	}
	s.addFlags(cmd)
	cmd.AddCommand(&cobra.Command{
		Use:   "cleanup",
		Short: "Remove the conditions and finalizers that uninstalled controllers left behind",
		Args:  cobra.NoArgs,
		RunE:  s.cleanUp,
	})
	return cmd
}

func (s *settings) addFlags(cmd *cobra.Command) {
	flags, persistent := cmd.Flags(), cmd.PersistentFlags()
	s.registry = newRegistry(flags)
	s.cluster.addTo(persistent)
	persistent.IntVarP(&s.verbosity, "v", "v", 0, "log verbosity: 0 for changes, 1 and up for debugging")
	persistent.StringSliceVar(&s.names, "controllers", []string{"health"}, "controllers to run, out of "+text.And(s.registry.names()))

	options, lease := &s.options, &s.options.Lease
	flags.StringVar(&options.MetricsAddress, "metrics-bind-address", ":8080", "address to serve /metrics on, or 0 to disable")
	flags.StringVar(&options.HealthAddress, "health-probe-bind-address", ":8081", "address to serve /healthz and /readyz on, or 0 to disable")
	flags.DurationVar(&options.ProbeInterval, "probe-interval", time.Minute, "longest time between probes of a backend")
	flags.BoolVar(&options.RequestProbes, "request-probes", false,
		"health: send requests to the apps behind Ingresses and routes, through port-forward")
	flags.BoolVar(&lease.Enabled, "leader-elect", true, "use leader election, so that only one replica writes")
	flags.StringVar(&lease.Name, "leader-election-id", "plumb-controller", "name of the Lease")
	flags.StringVar(&lease.Namespace, "leader-election-namespace", "",
		"namespace of the Lease (default: that of the ServiceAccount, or else of the kubeconfig's context)")
	flags.DurationVar(&lease.Duration, "leader-election-lease-duration", 15*time.Second,
		"how long other replicas wait before they replace a leader that has stopped renewing the Lease")
	flags.StringVar(&s.settingsFile, "config", "", "settings file, which can ignore results and lower probe levels")
	flags.BoolVar(&s.dryRun, "dry-run", false, "print what --controllers=neg would do, change nothing, and exit")
}

func (s *settings) run(cmd *cobra.Command, _ []string) error {
	chosen, err := s.registry.choose(s.names)
	if err != nil {
		return err
	}
	options := &s.options
	if options.ProbeInterval < time.Second || options.Lease.Duration < time.Second {
		return errors.New("--probe-interval and --leader-election-lease-duration must be at least 1s")
	}
	if s.settingsFile != "" {
		options.Settings, err = settingsfile.Read(s.settingsFile, kinds.All().KindSpeltAs)
	}
	if err != nil {
		return err
	}
	options.Config, options.InPod, err = s.cluster.config()
	if err != nil {
		return err
	}
	if s.dryRun {
		if len(chosen) > 1 || chosen[0].DryRun == nil {
			return errors.New("--dry-run needs --controllers=neg alone")
		}
		return chosen[0].DryRun(cmd.Context(), options.Config)
	}
	if options.Lease.Namespace == "" {
		options.Lease.Namespace = s.cluster.leaseNamespace(options.Config)
	}
	if !options.InPod {
		bindToLoopback(cmd.Flags(), "metrics-bind-address", "health-probe-bind-address")
	}
	log.Log.Info("Starting", "version", version.Number(), "controllers", s.names, "settings", s.settingsFile,
		"inPod", options.InPod, "lease", options.Lease.Namespace+"/"+options.Lease.Name)
	return controller.Run(cmd.Context(), *options, chosen...)
}

func (s *settings) cleanUp(cmd *cobra.Command, _ []string) error {
	chosen, err := s.registry.choose(s.names)
	if err != nil {
		return err
	}
	config, _, err := s.cluster.config()
	if err != nil {
		return err
	}
	return controller.CleanUp(cmd.Context(), config, chosen...)
}

func logAsJSON(verbosity int) {
	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: slog.Level(-verbosity)}))
	log.SetLogger(logger)
	klog.SetLogger(logger)
}
