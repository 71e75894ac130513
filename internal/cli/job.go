package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/report"
)

// jobFlags are the flags of every command that traces a cluster.
type jobFlags struct {
	cluster *clusterFlags
	options *plumb.Options
	output  string
	write   report.Writer
}

func newJobFlags(cmd *cobra.Command, cluster *clusterFlags, options *plumb.Options) *jobFlags {
	j := &jobFlags{cluster: cluster, options: options}
	flags := cmd.Flags()
	flags.BoolVarP(&j.options.AllNamespaces, "all-namespaces", "A", false, "Look in every namespace")
	flags.StringVarP(&j.options.Selector, "selector", "l", "", "Only referring objects with these labels")
	flags.StringVar((*string)(&j.options.Probe), "probe", string(plumb.ProbeCall), "How far to go beyond reading objects: none, connect or call")
	flags.BoolVar(&j.options.DialExternal, "dial-external", false, "Connect from here to the hosts that webhook URLs and ExternalName Services name")
	flags.StringVarP(&j.output, "output", "o", "text", "Format of the report: text, json or yaml")
	complete(cmd, "probe", string(plumb.ProbeNone), string(plumb.ProbeConnect), string(plumb.ProbeCall))
	complete(cmd, "output", "text", "json", "yaml")
	var kinds []string
	for _, kind := range refs.Kinds() {
		kinds = append(kinds, kind.Singular())
	}
	cmd.ValidArgsFunction = cobra.FixedCompletions(kinds, cobra.ShellCompDirectiveNoFileComp)
	return j
}

// prepare completes the options, and returns the cluster's configuration.
// It calls validate first, so that a slip on the command line is named even without a cluster.
func (j *jobFlags) prepare(args []string, validate func() error) (config *rest.Config, err error) {
	switch strings.ToLower(j.output) {
	case "text":
		j.write = styleOf(os.Stdout).Text
	case "json":
		j.write = report.JSON
	case "yaml":
		j.write = report.YAML
	default:
		return nil, fmt.Errorf("unknown output format %q: use text, json or yaml", j.output)
	}
	j.options.Objects, j.options.Namespace = args, j.cluster.overrides.Context.Namespace
	if err := validate(); err != nil {
		return nil, err
	}
	config, j.options.DefaultNamespace, err = j.cluster.load()
	return config, err
}

func (j *jobFlags) print(result *finding.Report) error {
	j.cluster.aim(result.Results)
	if err := j.write(os.Stdout, result); err != nil {
		return fmt.Errorf("writing the report: %w", err)
	}
	return nil
}
