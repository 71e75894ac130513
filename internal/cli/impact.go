package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/report"
)

func newImpact(cluster *clusterFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "impact service|namespace|node|deployment/NAME",
		Short: "Say what a delete, an uninstall or a drain would break",
		Long: `Impact traces every reference as it is, and again without the named object. It says
which would break, what would then be rejected, unenforced or unreachable, and in
which order to remove things. It exits 1 if any would break, and changes nothing.`,
		Example: `  plumb impact deployment/cert-manager-webhook -n cert-manager
  plumb impact namespace/monitoring

  # Drain only if every Service in use keeps a ready endpoint
  plumb impact node/worker-3 && kubectl drain worker-3 --ignore-daemonsets`,
		ValidArgsFunction: cobra.FixedCompletions([]string{"service", "namespace", "node", "deployment"}, cobra.ShellCompDirectiveNoFileComp),
	}
	var settings plumb.Settings
	addSettingsFlag(cmd, cluster, &settings, "")
	output := cmd.Flags().StringP("output", "o", "text", "Format of the report: text, json or yaml")
	completeFlag(cmd, "output", "text", "json", "yaml")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		write := map[string]func(io.Writer, *finding.ImpactReport) error{
			"text": styleOf(os.Stdout).Impact, "json": report.ImpactJSON, "yaml": report.ImpactYAML,
		}[strings.ToLower(*output)]
		if write == nil {
			return fmt.Errorf("unknown output format %q: use text, json or yaml", *output)
		}
		if len(args) == 0 {
			return errors.New("name the object to remove, such as service/api, namespace/shop, node/a or deployment/api")
		}
		removal, err := plumb.ParseRemoval(args...)
		if err != nil {
			return err
		}
		config, namespace, err := cluster.load(cmd.Context())
		if err != nil {
			return err
		}
		options := plumb.Options{Namespace: namespace, Context: cluster.contextName(), Commands: cluster.commands(), Settings: settings}
		result, err := plumb.Impact(cmd.Context(), config, removal, options)
		if result == nil {
			return err
		}
		if err := write(os.Stdout, result); err != nil {
			return fmt.Errorf("writing the report: %w", err)
		}
		if err == nil && result.Breaks() {
			return errFault
		}
		return err
	}
	return cmd
}
