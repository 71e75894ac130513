package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/kubeplumb/plumb/finding"
)

func newExplain() *cobra.Command {
	var reasons []string
	for _, entry := range finding.Catalogue() {
		reasons = append(reasons, string(entry.Reason))
	}
	return &cobra.Command{
		Use:   "explain [REASON]",
		Short: "Say what a reason means, what causes it and how to fix it",
		Example: `  # List the reasons
  plumb explain

  plumb explain UnreachableFromAPIServer`,
		Args:              atMost(1, "one reason"),
		ValidArgsFunction: cobra.FixedCompletions(reasons, cobra.ShellCompDirectiveNoFileComp),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return styleOf(os.Stdout).Reasons(os.Stdout)
			}
			entry, known := finding.Lookup(args[0])
			if !known {
				return fmt.Errorf("unknown reason %q; %s", args[0], suggest(args[0], reasons, "'plumb explain' lists them"))
			}
			return styleOf(os.Stdout).Explain(os.Stdout, entry)
		},
	}
}
