package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/impact"
	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/report"
)

func newImpact(cluster *clusterFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "impact service|namespace|node|deployment/NAME",
		Short: "Say what a delete, an uninstall or a drain would break",
		Long: `Impact traces every reference as it is, and again without the thing named. It says
which would break, what would then be rejected, unenforced or unreachable, and in
which order to remove things. It exits 1 if any would break, and changes nothing.`,
		Example: `  plumb impact deployment/cert-manager-webhook -n cert-manager
  plumb impact namespace/monitoring

  # Drain only if every Service in use keeps a ready endpoint
  plumb impact node/worker-3 && kubectl drain worker-3 --ignore-daemonsets`,
		ValidArgsFunction: cobra.FixedCompletions([]string{"service", "namespace", "node", "deployment"}, cobra.ShellCompDirectiveNoFileComp),
	}
	output := cmd.Flags().StringP("output", "o", "text", "Format of the report: text, json or yaml")
	complete(cmd, "output", "text", "json", "yaml")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		write := map[string]func(io.Writer, *impact.Report) error{
			"text": styleOf(os.Stdout).Impact, "json": report.ImpactJSON, "yaml": report.ImpactYAML,
		}[strings.ToLower(*output)]
		if write == nil {
			return fmt.Errorf("unknown output format %q: use text, json or yaml", *output)
		}
		if len(args) == 0 {
			return errors.New("name what would go, such as service/api, namespace/shop, node/a or deployment/api")
		}
		// A slip on the command line is named even without a cluster.
		config, namespace, loadErr := cluster.load()
		removal, err := impact.Parse(args, cmp.Or(namespace, metav1.NamespaceDefault))
		if err := cmp.Or(err, loadErr); err != nil {
			return err
		}
		client, err := kube.New(config)
		if err != nil {
			return err
		}
		defer client.Close()
		result, err := engine.Impact(cmd.Context(), client, removal, cmp.Or(removal.Within(), namespace))
		if result == nil {
			return err
		}
		cluster.aim(result.Results)
		for i, step := range result.Order {
			result.Order[i] = cluster.aimer()(step)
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
