package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/finding"
)

func newCheck(cluster *clusterFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [KIND[/NAME]...]",
		Short: "Trace every reference, and name the cause of each fault",
		Long: `Check follows each reference to its Service, port, endpoints, connection, TLS and
answer, on every replica. The first hop that fails is the cause.

KIND is apiservice, validatingwebhookconfiguration, mutatingwebhookconfiguration,
customresourcedefinition, ingress, httproute, grpcroute, tlsroute, tcproute or
udproute, spelt in any way that kubectl takes. kubectl's flags for choosing a
cluster and a user work too. Nothing is stored in the cluster.`,
		Example: `  # Everything
  plumb check -A

  # One namespace's Ingresses and routes, and the webhooks and APIs that it serves
  plumb check -n cert-manager

  # One object, from API objects alone
  plumb check apiservice/v1beta1.metrics.k8s.io --probe=none

  # Several clusters, as a page
  plumb check -A --context staging --context production -o html > report.html

  # Manifests, with no cluster
  helm template shop ./chart -n shop | plumb check -n shop -f -

  # What applying them would break
  plumb check -f deploy/ --with-cluster

  # In a pipeline, failing on certificates that are about to expire too
  plumb check -A --fail-on AtRisk -o json`,
	}
	var options plumb.Options
	job := newJobFlags(cmd, cluster, &options)
	failOn := cmd.Flags().String("fail-on", string(finding.Degraded), "Exit 1 at this verdict or a worse one: Idle, Unverified, AtRisk, Degraded or Broken")
	files := cmd.Flags().StringArrayP("filename", "f", nil, "Check the manifests in this file or folder, not a cluster; - is standard input")
	withCluster := cmd.Flags().Bool("with-cluster", false, "Lay the files over the cluster, and fail only on the faults that they introduce")
	allContexts := cmd.Flags().Bool("all-contexts", false, "Check every context in the kubeconfig side by side, into one report")
	complete(cmd, "fail-on", "Idle", "Unverified", "AtRisk", "Degraded", "Broken")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		threshold, err := finding.ParseVerdict(*failOn)
		if err != nil || threshold == finding.Healthy {
			return fmt.Errorf("--fail-on %q: use Idle, Unverified, AtRisk, Degraded or Broken", *failOn)
		}
		if *withCluster && len(*files) == 0 {
			return errors.New("--with-cluster needs files, given with -f")
		}
		if *allContexts && len(*files) > 0 {
			return errors.New("-f is for one cluster or none, not for --all-contexts")
		}
		if err := job.prepare(args, threshold); err != nil {
			return err
		}
		if err := options.Validate(); err != nil {
			return orAFile(err, args)
		}
		var config *rest.Config
		several := len(*files) == 0 && (*allContexts || len(cluster.contexts) > 1)
		if !several && (len(*files) == 0 || *withCluster) {
			if config, err = job.connect(cmd.Context()); err != nil {
				return err
			}
		}
		var result *finding.Report
		switch {
		case several:
			result, err = cluster.checkContexts(cmd.Context(), *allContexts, options)
		case len(*files) > 0:
			input := plumb.Files{Paths: *files, Stdin: os.Stdin, ReadTimeout: cluster.inputTimeout(*files...)}
			result, err = plumb.CheckFiles(cmd.Context(), config, input, options)
		default:
			done := job.showProgress()
			result, err = plumb.Check(cmd.Context(), config, options)
			done()
		}
		return job.finish(result, cmp.Or(err, cmd.Context().Err()))
	}
	return cmd
}
