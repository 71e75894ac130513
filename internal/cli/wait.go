package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state/manifest"
)

func newWait(cluster *clusterFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait KIND/NAME... | -f PATH | -l SELECTOR",
		Short: "Wait until webhooks, APIServices, Ingresses and Gateway API routes really serve",
		Long: `Wait makes the same trace as check, again at each change, and exits 0 when the next
request will work. The objects and their Services may appear in any order.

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
	flags := cmd.Flags()
	files := flags.StringArrayP("filename", "f", nil, "Wait for the referring objects in this file or folder; - is standard input")
	flags.DurationVar(&options.Timeout, "timeout", plumb.DefaultTimeout, "How long to wait; 0 looks once")
	flags.BoolVar(&options.FailFast, "fail-fast", false, "Exit 1 at a fault that will not heal by itself")
	flags.BoolVar(&options.AllowNoAddress, "allow-no-address", false, "Do not wait for an Ingress's or a Gateway's address, or for a route's first status, for controllers that publish none")
	flags.BoolVar(&options.RequestIngress, "request-ingress", false, "Also wait until an HTTP request from here to an Ingress's or an HTTPRoute's address works, for each host and path")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if options.Named, err = namedIn(cmd.Context(), *files); err != nil {
			return err
		}
		options.Once = options.Timeout == 0
		if err := job.prepare(args, finding.Degraded); err != nil {
			return err
		}
		if err := options.Validate(); err != nil {
			return orAFile(err, args)
		}
		config, err := job.connect()
		if err != nil {
			return err
		}
		steps := newSteps(os.Stderr, cluster)
		options.Progress = steps.show
		result, err := plumb.Wait(cmd.Context(), config, options)
		steps.clear()
		if err == nil {
			return job.print(result)
		}

		var ended *plumb.WaitError
		switch {
		case !errors.As(err, &ended):
			return err
		case errors.Is(err, plumb.ErrForbidden) && !slices.ContainsFunc(result.Results, func(r finding.Result) bool { return r.Reason == finding.Forbidden }):
			return fmt.Errorf("%w; --probe=none accepts objects alone", ended.Err)
		case errors.Is(err, context.Canceled):
			ended.Err = errors.New("interrupted")
		case !errors.Is(err, plumb.ErrTimeout) && !errors.Is(err, plumb.ErrNeedsFix) && !errors.Is(err, plumb.ErrNotFound):
			return ended.Err
		}
		if err := job.print(result); err != nil {
			return err
		}
		steps.unmet(ended)
		return errFault
	}
	return cmd
}

func namedIn(ctx context.Context, files []string) ([]plumb.Object, error) {
	if len(files) == 0 {
		return nil, nil
	}
	input := manifest.Input{Paths: files, Stdin: stdin(ctx, files), ReferrersOnly: true}
	read, err := manifest.Read(ctx, input)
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
