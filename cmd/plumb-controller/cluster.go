package main

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net"
	"strings"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/version"
)

// clusterFlags say which cluster to watch.
type clusterFlags struct {
	kubeconfig, context string
}

func (c *clusterFlags) addTo(flags *pflag.FlagSet) {
	flags.StringVar(&c.kubeconfig, "kubeconfig", "", "path of a kubeconfig (default: as kubectl, or else the pod's ServiceAccount)")
	flags.StringVar(&c.context, "context", "", "context of the kubeconfig to use")
}

func (c *clusterFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: c.context})
}

// config also reports whether it is a pod's own, for want of a kubeconfig.
func (c *clusterFlags) config() (config *rest.Config, inPod bool, err error) {
	loader := c.loader()
	config, err = loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, false, errors.New("this is no pod, and no kubeconfig with a current context was found; set KUBECONFIG, or pass --kubeconfig or --context")
	}
	if err != nil {
		return nil, false, err
	}
	raw, err := loader.RawConfig()
	// The API server's priority and fairness does the throttling.
	config.QPS = -1
	config.UserAgent = version.UserAgent(controller.Name)
	return config, len(raw.Clusters) == 0, err
}

// home is the namespace in which the controller is most likely allowed a lease.
func (c *clusterFlags) home(config *rest.Config) string {
	namespace, _, _ := c.loader().Namespace()
	return cmp.Or(serviceAccountNamespace(config.BearerToken), namespace, metav1.NamespaceDefault)
}

// serviceAccountNamespace reads the token, since asking the API server who we are is a request that a dead webhook can reject.
func serviceAccountNamespace(token string) string {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return ""
	}
	var claims struct {
		Subject string `json:"sub"`
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return ""
	}
	account, isServiceAccount := strings.CutPrefix(claims.Subject, "system:serviceaccount:")
	if !isServiceAccount {
		return ""
	}
	namespace, _, _ := strings.Cut(account, ":")
	return namespace
}

// keepLocal moves the addresses that the user did not set to loopback, and to
// any free port if theirs is taken: outside a pod, the machine is shared.
func keepLocal(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flag := flags.Lookup(name)
		if flag.Changed {
			continue
		}
		address := "127.0.0.1" + flag.DefValue
		if listener, err := net.Listen("tcp", address); err != nil {
			address = "127.0.0.1:0"
		} else {
			listener.Close()
		}
		_ = flag.Value.Set(address) // A string flag takes any value.
	}
}
