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

// config returns the client configuration. inPod is set if there is no kubeconfig, and the pod's ServiceAccount is used.
func (c *clusterFlags) config() (config *rest.Config, inPod bool, err error) {
	loader := c.loader()
	config, err = loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, false, errors.New("not running in a pod, and found no kubeconfig with a current context; " +
			"set KUBECONFIG, or pass --kubeconfig or --context")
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

// leaseNamespace returns the namespace in which the controller is most likely allowed to hold a lease.
func (c *clusterFlags) leaseNamespace(config *rest.Config) string {
	namespace, _, _ := c.loader().Namespace()
	return cmp.Or(serviceAccountNamespace(config.BearerToken), namespace, metav1.NamespaceDefault)
}

// serviceAccountNamespace reads the namespace from a ServiceAccount token. A SelfSubjectReview could be rejected by a broken webhook.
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

// bindToLoopback changes the address flags that the user did not set to loopback, and to a free
// port if the default is taken. Outside a pod, the machine's ports and network are shared.
func bindToLoopback(flags *pflag.FlagSet, names ...string) {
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
