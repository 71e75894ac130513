package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/blocking"
	"github.com/kubeplumb/plumb/internal/kinds"
	"github.com/kubeplumb/plumb/internal/repository"
	"github.com/kubeplumb/plumb/internal/state/manifest"
)

func newWait(cluster *clusterFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait KIND/NAME... | -f PATH | -l SELECTOR",
		Short: "Wait until webhooks, APIServices, Ingresses and Gateway API routes really serve",
		Long: `Wait runs the same trace as check, again after each change, and exits 0 when the
next request will work. The objects and their Services may appear in any order.

It exits 1 at the timeout or on an interrupt, with what was still unmet, and 2 when
it lacks a permission or cannot reach the cluster.`,
		Example: `  # Everything that a release installed
  helm get manifest cert-manager -n cert-manager | plumb wait -n cert-manager -f -

  # One webhook, giving up at once on a fault that will not heal by itself
  plumb wait validatingwebhookconfiguration/policy --timeout 2m --fail-fast

  # Is it serving now?
  plumb wait ingress/shop -n shop --timeout 0`,
	}
	var options plumb.WaitOptions
	job := newJobFlags(cmd, cluster, &options.Options)
	addSettingsFlag(cmd, cluster, &options.Settings, "")
	flags := cmd.Flags()
	files := flags.StringArrayP("filename", "f", nil, "Wait for the referring objects in this file or folder; - is standard input")
	flags.DurationVar(&options.Timeout, "timeout", plumb.DefaultTimeout, "How long to wait; 0 checks once")
	flags.BoolVar(&options.FailFast, "fail-fast", false, "Exit 1 at a fault that will not heal by itself")
	flags.BoolVar(&options.AllowNoAddress, "allow-no-address", false,
		"Do not wait for an Ingress's or a Gateway's address, or for a route's first status, for controllers that publish none")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config, err := prepareWait(cmd.Context(), job, &options, args, *files)
		if err != nil {
			return err
		}
		progress := newWaitProgress(os.Stderr)
		options.Progress = progress.show
		result, err := plumb.Wait(cmd.Context(), config, options)
		progress.clear()
		if err == nil {
			return job.print(result)
		}
		ended, began := errors.AsType[*plumb.WaitError](err)
		if !began {
			return err
		}
		return reportFailedWait(job, progress, ended)
	}
	return cmd
}

// prepareWait reads the files and the kubeconfig, and completes the options. That counts towards --timeout, since either may be a pipe.
func prepareWait(ctx context.Context, job *jobFlags, options *plumb.WaitOptions, args, files []string) (*rest.Config, error) {
	start := time.Now()
	if options.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, options.Timeout, blocking.TimeoutError(options.Timeout))
		defer cancel()
	}
	var err error
	options.Named, err = readReferrers(ctx, files, job.cluster.inputTimeout(files...))
	if err != nil {
		return nil, err
	}
	options.Once = options.Timeout == 0
	if err := job.prepare(args, finding.Degraded); err != nil {
		return nil, err
	}
	if err := options.Validate(); err != nil {
		return nil, suggestFileFlag(err, args)
	}
	config, err := job.connect(ctx)
	if options.Timeout > 0 {
		// Only whole seconds are taken off, so that messages usually show the timeout as it was given.
		options.Timeout = max(time.Millisecond, options.Timeout-time.Since(start).Truncate(time.Second))
	}
	return config, err
}

// reportFailedWait prints the last report and what was still unmet, unless the wait failed because plumb could not do its job.
func reportFailedWait(job *jobFlags, progress *waitProgress, ended *plumb.WaitError) error {
	readForbidden := slices.ContainsFunc(ended.Report.Results, func(r finding.Result) bool { return r.Reason == finding.Forbidden })
	switch {
	case errors.Is(ended, plumb.ErrForbidden) && !readForbidden:
		return fmt.Errorf("%w; --probe=none accepts objects alone", ended.Err)
	case errors.Is(ended, context.Canceled):
		ended.Err = interruptedError(ended.Err, "interrupted")
	case !errors.Is(ended, plumb.ErrTimeout) && !errors.Is(ended, plumb.ErrNeedsFix) && !errors.Is(ended, plumb.ErrNotFound):
		return ended.Err
	}
	if err := job.print(ended.Report); err != nil {
		return err
	}
	progress.printUnmet(ended)
	return errFault
}

// readReferrers returns the objects in the files that refer to a Service.
func readReferrers(ctx context.Context, files []string, readTimeout time.Duration) ([]plumb.Object, error) {
	if len(files) == 0 {
		return nil, nil
	}
	options := manifest.Options{Kinds: kinds.All(), ReferrersOnly: true}
	input := repository.Input{Options: options, Paths: files, Stdin: os.Stdin, ReadTimeout: readTimeout}
	read, err := repository.ReadPlain(ctx, input)
	if err != nil {
		return nil, err
	}
	if len(read.Referrers) == 0 {
		return nil, fmt.Errorf("nothing to wait for: no object in %s names a Service", input)
	}
	for _, note := range slices.Compact(read.Notes) {
		fmt.Fprintln(os.Stderr, note)
	}
	objects := make([]plumb.Object, len(read.Referrers))
	for i, referrer := range read.Referrers {
		objects[i] = plumb.Object{Kind: referrer.Kind.Kind, Namespace: referrer.Namespace, Name: referrer.Name}
	}
	return objects, nil
}
