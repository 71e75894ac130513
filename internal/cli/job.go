package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/kinds"
	"github.com/kubeplumb/plumb/internal/report"
	"github.com/kubeplumb/plumb/internal/version"
)

// jobFlags are the flags of every command that traces a cluster.
type jobFlags struct {
	cluster *clusterFlags
	options *plumb.Options
	output  string
	write   report.Writer
	failOn  finding.Verdict
}

func newJobFlags(cmd *cobra.Command, cluster *clusterFlags, options *plumb.Options) *jobFlags {
	j := &jobFlags{cluster: cluster, options: options}
	flags := cmd.Flags()
	flags.BoolVarP(&j.options.AllNamespaces, "all-namespaces", "A", false, "Look in every namespace")
	flags.StringVarP(&j.options.Selector, "selector", "l", "", "Only referring objects with these labels")
	j.addProbeFlags(cmd)
	flags.StringVarP(&j.output, "output", "o", "text", "Format of the report: "+strings.Join(formats, ", "))
	completeFlag(cmd, "output", formats...)
	cmd.ValidArgsFunction = cobra.FixedCompletions(kinds.All().Names(), cobra.ShellCompDirectiveNoFileComp)
	return j
}

func (j *jobFlags) addProbeFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar((*string)(&j.options.Probe), "probe", string(plumb.ProbeCall),
		"How far to go beyond reading objects: none, connect or call")
	flags.BoolVar(&j.options.DialExternal, "dial-external", false,
		"Connect from here to the hosts that webhook URLs and ExternalName Services name")
	flags.BoolVar(&j.options.RequestIngress, "request-ingress", false,
		"Also send a GET from here to the address of each Ingress or route, for each host and path")
	completeFlag(cmd, "probe", string(plumb.ProbeNone), string(plumb.ProbeConnect), string(plumb.ProbeCall))
}

var formats = []string{"text", "json", "yaml", "sarif", "junit", "github", "html"}

// prepare completes the options. Formats for CI need to know which verdicts fail the run.
func (j *jobFlags) prepare(args []string, failOn finding.Verdict) error {
	forCI := report.ForCI{FailOn: failOn, Version: version.Number()}
	j.write = map[string]report.Writer{
		"text": styleOf(os.Stdout).Text, "json": report.JSON, "yaml": report.YAML,
		"sarif": forCI.SARIF, "junit": forCI.JUnit, "github": forCI.GitHub, "html": report.HTML,
	}[strings.ToLower(j.output)]
	if j.write == nil {
		return fmt.Errorf("unknown output format %q: use %s", j.output, strings.Join(formats, ", "))
	}
	j.failOn = failOn
	j.options.Hops = strings.EqualFold(j.output, "html")
	j.options.Objects, j.options.Namespace = args, j.cluster.overrides.Context.Namespace
	return nil
}

// connect returns the cluster's configuration. Call it after the options are
// validated, so that a mistake on the command line is reported even without a cluster.
func (j *jobFlags) connect(ctx context.Context) (config *rest.Config, err error) {
	config, j.options.DefaultNamespace, err = j.cluster.load(ctx)
	j.options.Context, j.options.Commands = j.cluster.contextName(), j.cluster.commands()
	return config, err
}

// showProgress shows the job's progress on a terminal's last line, until done is called.
func (j *jobFlags) showProgress() (done func()) {
	status := newStatusLines(os.Stderr)
	j.options.Progress = func(progress plumb.Progress) { status.show(progress.Text + "…") }
	return status.clear
}

// finish prints the report, which may come with an error, and returns what decides the exit code.
func (j *jobFlags) finish(result *finding.Report, err error) error {
	if result == nil {
		return err
	}
	if err := cmp.Or(j.print(result), err); err != nil {
		return err
	}
	if result.Fails(j.failOn) {
		return errFault
	}
	return nil
}

func (j *jobFlags) print(result *finding.Report) error {
	if err := j.write(os.Stdout, result); err != nil {
		return fmt.Errorf("writing the report: %w", err)
	}
	return nil
}
