package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // The kubeconfig's auth providers.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubeplumb/plumb/internal/blocking"
)

// clusterFlags are kubectl's flags for choosing a cluster and a user.
type clusterFlags struct {
	kubeconfig kubeconfigLoader
	overrides  clientcmd.ConfigOverrides
	// contexts holds every --context. The overrides hold the last one.
	contexts []string
	// oneOfSeveral is set on the copy for one context of a check of several.
	oneOfSeveral bool
	// loaded is the merged kubeconfig, once load has succeeded.
	loaded *clientcmdapi.Config
}

// kubeconfigLoader reads the kubeconfig files only once, since one of them may be a pipe.
type kubeconfigLoader struct {
	*clientcmd.ClientConfigLoadingRules
	loadOnce func() (*clientcmdapi.Config, error)
}

func newKubeconfigLoader() kubeconfigLoader {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	return kubeconfigLoader{rules, sync.OnceValues(rules.Load)}
}

// Load returns a copy, because client-go changes the entries that it uses.
func (l kubeconfigLoader) Load() (*clientcmdapi.Config, error) {
	config, err := l.loadOnce()
	return config.DeepCopy(), err
}

// String names the kubeconfig in messages.
func (l kubeconfigLoader) String() string {
	return "the kubeconfig " + strings.Join(l.GetLoadingPrecedence(), ", ")
}

func newClusterFlags(root *cobra.Command) *clusterFlags {
	c := &clusterFlags{kubeconfig: newKubeconfigLoader()}
	flags := root.PersistentFlags()
	flags.StringVar(&c.kubeconfig.ExplicitPath, clientcmd.RecommendedConfigPathFlag, "", "Path to the kubeconfig file")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.ContextOverrideFlags.Namespace.Description = "The namespace. " +
		"check then covers its Ingresses and routes, and the cluster-scoped references to its Services"
	names.Timeout.Description = "How long to wait for data from the API server, a credential plugin or a pipe; " +
		"0 means 15s for the API server"
	flags.Var(contextFlag{c}, names.CurrentContext.LongName, "The kubeconfig context to use; check takes it more than once")
	names.CurrentContext.LongName = ""
	clientcmd.BindOverrideFlags(&c.overrides, flags, names)
	// The other flags work as in kubectl. They are hidden so that plumb's own stand out in its help.
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"kubeconfig", "context", "namespace", "as", "request-timeout"}, flag.Name)
	})
	_ = root.RegisterFlagCompletionFunc("context", c.completeContext)
	return c
}

func (c *clusterFlags) completeContext(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	config, err := c.readKubeconfig(cmd.Context())
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
}

// needsNoCluster hides the cluster flags from a command's help.
func needsNoCluster(cmd *cobra.Command) *cobra.Command {
	cmd.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		cmd.InheritedFlags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
		cmd.Root().HelpFunc()(cmd, args)
	})
	return cmd
}

// requestTimeout is --request-timeout, or zero. An invalid value is reported by load.
func (c *clusterFlags) requestTimeout() time.Duration {
	timeout, _ := clientcmd.ParseTimeout(c.overrides.Timeout)
	return timeout
}

// inputTimeout is how long to wait for more data from the paths. There is no limit for a person who is typing.
func (c *clusterFlags) inputTimeout(paths ...string) time.Duration {
	if slices.Contains(paths, "-") && isTerminal(os.Stdin) {
		return 0
	}
	return c.requestTimeout()
}

func (c *clusterFlags) readKubeconfig(ctx context.Context) (*clientcmdapi.Config, error) {
	return blocking.Call(ctx, c.kubeconfig.String(), c.requestTimeout(), func() (*clientcmdapi.Config, error) {
		config, err := c.kubeconfig.Load()
		if err != nil {
			return nil, fmt.Errorf("kubeconfig: %w", err)
		}
		return config, nil
	})
}

// load returns the cluster's configuration, and the namespace that the kubeconfig or -n gives.
func (c *clusterFlags) load(ctx context.Context) (*rest.Config, string, error) {
	if len(c.contexts) > 1 {
		return nil, "", errors.New("only plumb check, without -f, takes more than one --context")
	}
	merged, err := c.readKubeconfig(ctx)
	if err != nil {
		return nil, "", err
	}
	type resolved struct {
		config    *rest.Config
		namespace string
	}
	// client-go opens the token and certificate files here, and any of them may be a FIFO.
	result, err := blocking.Call(ctx, "a token or certificate file", c.requestTimeout(), func() (resolved, error) {
		config, namespace, err := c.resolve()
		return resolved{config, namespace}, err
	})
	if err != nil {
		return nil, "", err
	}
	c.loaded = merged
	return result.config, result.namespace, nil
}

// resolve applies the flags to the kubeconfig, or falls back to the in-cluster configuration.
func (c *clusterFlags) resolve() (*rest.Config, string, error) {
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(c.kubeconfig, &c.overrides)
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
