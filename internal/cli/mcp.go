package cli

import (
	"cmp"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/internal/mcpserver"
)

func newMCP(cluster *clusterFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve check, why, impact, wait and explain to a model",
		Long: `This serves the Model Context Protocol on standard input and output, for one cluster.
No tool changes anything, and none can exceed --probe.`,
		Example:           `  plumb mcp --context production --probe=connect`,
		Args:              atMost(0, "no argument"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	job := &jobFlags{cluster: cluster, options: &plumb.Options{}}
	job.addProbeFlags(cmd)
	addSettingsFlag(cmd, cluster, &job.options.Settings, "")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		job.options.Probe = cmp.Or(job.options.Probe, plumb.ProbeCall)
		if err := job.options.Validate(); err != nil {
			return err
		}
		config, err := job.connect(cmd.Context())
		if err != nil {
			return err
		}
		err = mcpserver.New(config, *job.options).Run(cmd.Context(), &mcp.StdioTransport{})
		if cmd.Context().Err() != nil {
			// A signal is how clients stop a server.
			return nil
		}
		return err
	}
	return cmd
}
