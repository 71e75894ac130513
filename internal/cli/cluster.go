package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // The kubeconfig's auth providers.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/text"
)

// clusterFlags are kubectl's flags for choosing a cluster and a user.
type clusterFlags struct {
	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides
	// contexts holds each --context. The overrides have the last.
	contexts []string
}

func newClusterFlags(root *cobra.Command) *clusterFlags {
	c := &clusterFlags{rules: clientcmd.NewDefaultClientConfigLoadingRules()}
	flags := root.PersistentFlags()
	flags.StringVar(&c.rules.ExplicitPath, clientcmd.RecommendedConfigPathFlag, "", "Path to the kubeconfig file")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.ContextOverrideFlags.Namespace.Description = "The namespace. check then covers its Ingresses and routes, and the cluster-scoped references to its Services"
	names.Timeout.Description = "How long a read may hear nothing from the API server; 0 means 15s"
	flags.Var(contextFlag{c}, names.CurrentContext.LongName, "The kubeconfig context to use; check takes it more than once")
	names.CurrentContext.LongName = ""
	clientcmd.BindOverrideFlags(&c.overrides, flags, names)
	// The rest work as in kubectl, and would bury plumb's own flags in its help.
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"kubeconfig", "context", "namespace", "as", "request-timeout"}, flag.Name)
	})
	_ = root.RegisterFlagCompletionFunc("context", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		raw, _ := c.loader().RawConfig()
		return slices.Sorted(maps.Keys(raw.Contexts)), cobra.ShellCompDirectiveNoFileComp
	})
	return c
}

// needsNoCluster keeps the flags for choosing one out of a command's help.
func needsNoCluster(cmd *cobra.Command) *cobra.Command {
	cmd.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		cmd.InheritedFlags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
		cmd.Root().HelpFunc()(cmd, args)
	})
	return cmd
}

func (c *clusterFlags) loader() clientcmd.ClientConfig {
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(c.rules, &c.overrides)
}

// load returns the cluster's configuration, and the namespace that the kubeconfig or -n gives.
func (c *clusterFlags) load() (*rest.Config, string, error) {
	if len(c.contexts) > 1 {
		return nil, "", errors.New("only plumb check, without -f, takes more than one --context")
	}
	loader := c.loader()
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("no kubeconfig with a current context was found; set KUBECONFIG, or pass --kubeconfig or --context")
	}
	if err != nil {
		return nil, "", fmt.Errorf("kubeconfig: %w", err)
	}
	namespace, _, err := loader.Namespace()
	return config, namespace, err
}

// aim makes the commands in fixes go to the cluster that was checked, not to the current one.
func (c *clusterFlags) aim(results []finding.Result) {
	aimed := c.aimer()
	for i := range results {
		// The results of several clusters are aimed already, each at its own.
		if results[i].Context == "" {
			results[i].Fix = aimed(results[i].Fix)
		}
	}
}

// aimer returns a function that adds the flags which chose the cluster to a fix's kubectl commands.
func (c *clusterFlags) aimer() func(fix string) string {
	var flags []string
	for flag, value := range map[string]string{
		"kubeconfig": c.rules.ExplicitPath, "context": c.overrides.CurrentContext,
		"cluster": c.overrides.Context.Cluster, "server": c.overrides.ClusterInfo.Server,
	} {
		if value != "" {
			flags = append(flags, "--"+flag+"="+value)
		}
	}
	if len(flags) == 0 {
		return func(fix string) string { return fix }
	}
	slices.Sort(flags)
	aimed := "kubectl " + text.Printable(text.Command(flags...)) + " "
	return strings.NewReplacer("\nkubectl ", "\n"+aimed, ".yaml && kubectl ", ".yaml && "+aimed).Replace
}
