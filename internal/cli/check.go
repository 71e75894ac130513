package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/kinds"
)

func newCheck(cluster *clusterFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [KIND[/NAME]...]",
		Short: "Trace every reference, and name the cause of each fault",
		Long: `Check follows each reference to its Service, port, endpoints, connection, TLS and
answer, on every replica. The first hop that fails is the cause.

KIND is one of these, in any spelling that kubectl accepts:

  ` + strings.Join(kinds.All().Names(), "\n  ") + `

kubectl's flags for choosing a cluster and a user work too. Nothing is stored
in the cluster.`,
		Example: `  # Everything
  plumb check -A

  # One namespace's Ingresses and routes, and the webhooks and APIs that it serves
  plumb check -n cert-manager

  # One object, from API objects alone
  plumb check apiservice/v1beta1.metrics.k8s.io --probe=none

  # Several clusters, as a page
  plumb check -A --context staging --context production -o html > report.html

  # Every kustomization, chart and manifest in a repository, with no cluster
  plumb check -f .

  # Rendered manifests
  helm template shop ./chart -n shop | plumb check -n shop -f -

  # What applying them would break
  plumb check -f deploy/ --with-cluster

  # In a pipeline, failing on certificates that are about to expire too
  plumb check -A --fail-on AtRisk -o json`,
	}
	check := &checkFlags{}
	check.jobFlags = newJobFlags(cmd, cluster, &plumb.Options{})
	addSettingsFlag(cmd, cluster, &check.options.Settings, localSettings)
	flags := cmd.Flags()
	flags.StringVar(&check.failOnName, "fail-on", string(finding.Degraded),
		"Exit 1 at this verdict or a worse one: Idle, Unverified, AtRisk, Degraded or Broken")
	flags.StringArrayVarP(&check.files.Paths, "filename", "f", nil,
		"Check the manifests, kustomizations and charts in this file or folder, not a cluster; - is standard input")
	flags.StringArrayVarP(&check.files.Kustomizations, "kustomize", "k", nil, "Check the kustomization in this folder, not a cluster")
	flags.StringArrayVar(&check.files.Values, "values", nil, "Render the charts with the values in this file")
	flags.StringArrayVar(&check.files.Exclude, "exclude", nil, "Leave out what matches this glob, relative to each -f folder; ** is any depth")
	flags.BoolVar(&check.withCluster, "with-cluster", false,
		"Check the cluster as if the files were applied, and fail only on the faults that they introduce")
	flags.BoolVar(&check.allContexts, "all-contexts", false, "Check every context in the kubeconfig concurrently, and print one report")
	completeFlag(cmd, "fail-on", "Idle", "Unverified", "AtRisk", "Degraded", "Broken")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := check.validate(args); err != nil {
			return err
		}
		result, err := check.run(cmd.Context())
		return check.finish(result, cmp.Or(err, cmd.Context().Err()))
	}
	return cmd
}

// checkFlags are the flags of plumb check.
type checkFlags struct {
	*jobFlags
	failOnName  string
	files       plumb.Files
	withCluster bool
	allContexts bool
}

// validate completes the options, and reports any mistake on the command line.
func (c *checkFlags) validate(args []string) error {
	threshold, err := finding.ParseVerdict(c.failOnName)
	if err != nil || threshold == finding.Healthy {
		return fmt.Errorf("--fail-on %q: use Idle, Unverified, AtRisk, Degraded or Broken", c.failOnName)
	}
	if c.withCluster && !c.hasFiles() {
		return errors.New("--with-cluster needs files, given with -f")
	}
	if len(c.files.Values)+len(c.files.Exclude) > 0 && len(c.files.Paths) == 0 {
		return errors.New("--values and --exclude need a folder, given with -f")
	}
	if c.allContexts && c.hasFiles() {
		return errors.New("-f is for one cluster or none, not for --all-contexts")
	}
	if err := c.prepare(args, threshold); err != nil {
		return err
	}
	if err := c.options.Validate(); err != nil {
		return suggestFileFlag(err, args)
	}
	return nil
}

func (c *checkFlags) hasFiles() bool { return len(c.files.Paths)+len(c.files.Kustomizations) > 0 }

// run checks files, several contexts or one cluster.
func (c *checkFlags) run(ctx context.Context) (*finding.Report, error) {
	if c.hasFiles() {
		return c.checkFiles(ctx)
	}
	if c.allContexts || len(c.cluster.contexts) > 1 {
		return c.cluster.checkContexts(ctx, c.allContexts, *c.options)
	}
	config, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	done := c.showProgress()
	defer done()
	return plumb.Check(ctx, config, *c.options)
}

func (c *checkFlags) checkFiles(ctx context.Context) (*finding.Report, error) {
	files := c.files
	files.Stdin, files.ReadTimeout = os.Stdin, c.cluster.inputTimeout(files.Paths...)
	if !c.withCluster {
		// With a cluster, a credential plugin may need standard error.
		defer hideKustomizeWarnings()()
		return plumb.CheckFiles(ctx, nil, files, *c.options)
	}
	config, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	return plumb.CheckFiles(ctx, config, files, *c.options)
}

// hideKustomizeWarnings discards standard error until restore is called. kustomize's library has no other way to stop
// its advice on deprecated fields, which it prints for each overlay and without the name of the file.
func hideKustomizeWarnings() (restore func()) {
	stderr := os.Stderr
	os.Stderr = nil
	log.SetOutput(io.Discard)
	return func() {
		os.Stderr = stderr
		log.SetOutput(stderr)
	}
}
