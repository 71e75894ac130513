package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubeplumb/plumb/internal/version"
)

func newVersion(root *cobra.Command) *cobra.Command {
	root.Version = version.Long()
	root.SetVersionTemplate("plumb {{.Version}}\n")
	return &cobra.Command{
		Use:               "version",
		Short:             "Print plumb's version",
		Args:              atMost(0, "no argument"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "plumb", root.Version)
			return err
		},
	}
}
