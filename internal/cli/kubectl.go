package cli

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubeplumb/plumb"
)

// serviceAccountCA exists only in a pod.
const serviceAccountCA = "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt"

// commands says how to write suggested commands. Call it after load, unless only files are checked.
func (c *clusterFlags) commands() plumb.Commands {
	commands := plumb.Commands{Kubectl: c.command("kubectl"), PlumbCheck: c.command(append(invoked.program(), "check")...)}
	if c.oneOfSeveral {
		// One cluster's backup files must not overwrite another's.
		words := strings.FieldsFunc(c.overrides.CurrentContext, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		commands.BackupPrefix = strings.Join(append(words, ""), "-")
	}
	return commands
}

// contextName returns the context that was loaded. It is empty if there is none, or if a flag chose another cluster than the context's.
func (c *clusterFlags) contextName() string {
	if c.loaded == nil || c.overrides.ClusterInfo.Server != "" || c.overrides.Context.Cluster != "" {
		return ""
	}
	return selectEntries(c.loaded, &c.overrides).context
}

// command returns the start of a command that reaches the cluster that was checked, as the same user,
// whatever KUBECONFIG and the current context are in the shell that runs it. The words are not quoted.
//
// It is the program and kubectl's flags. "env KUBECONFIG=…" comes first only if several files are needed, which no flag can express.
// A secret is replaced by a placeholder, so the command fails until that is filled in and never falls back to other credentials.
func (c *clusterFlags) command(program ...string) []string {
	if c.loaded == nil {
		// Only files were checked.
		flags := flagList{}.add("context", c.overrides.CurrentContext).add("kubeconfig", reusablePath(c.kubeconfig.ExplicitPath))
		return slices.Concat(program, flags)
	}
	selected := selectEntries(c.loaded, &c.overrides)
	if selected.server == "" {
		// In a pod, kubectl uses the service account when it has no kubeconfig. Anywhere else, the missing CA file stops it.
		flags := flagList{}.add("certificate-authority", serviceAccountCA).add("kubeconfig", os.DevNull)
		return slices.Concat(program, flags.addSecret("token", c.overrides.AuthInfo.Token))
	}

	flags := overrideFlags(&c.overrides).add("context", selected.context)
	_, variableIsSet := os.LookupEnv(clientcmd.RecommendedConfigPathEnvVar)
	switch {
	case len(selected.files) == 0:
		// Otherwise kubectl would send the credentials of the shell's current context to --server.
		flags = flags.add("kubeconfig", os.DevNull)
	case len(selected.files) > 1:
		program = slices.Concat([]string{"env", "KUBECONFIG=" + c.mergedPath(selected.files)}, program)
	case variableIsSet || c.kubeconfig.ExplicitPath != "":
		flags = flags.add("kubeconfig", reusablePath(selected.files[0]))
	}
	slices.Sort(flags)
	return slices.Concat(program, flags)
}

// selectedEntries describes the context, cluster and user that were taken from the kubeconfig.
type selectedEntries struct {
	context string
	// server is empty if client-go fell back to the in-cluster configuration.
	server string
	// files are the distinct files that define the three entries.
	files []string
}

func selectEntries(config *clientcmdapi.Config, overrides *clientcmd.ConfigOverrides) selectedEntries {
	name := cmp.Or(overrides.CurrentContext, config.CurrentContext)
	context := cmp.Or(config.Contexts[name], &clientcmdapi.Context{})
	cluster := cmp.Or(config.Clusters[cmp.Or(overrides.Context.Cluster, context.Cluster)], &clientcmdapi.Cluster{})
	user := cmp.Or(config.AuthInfos[cmp.Or(overrides.Context.AuthInfo, context.AuthInfo)], &clientcmdapi.AuthInfo{})

	selected := selectedEntries{context: name, server: cmp.Or(overrides.ClusterInfo.Server, cluster.Server)}
	for _, file := range []string{context.LocationOfOrigin, cluster.LocationOfOrigin, user.LocationOfOrigin} {
		if file != "" && !slices.Contains(selected.files, file) {
			selected.files = append(selected.files, file)
		}
	}
	return selected
}

// mergedPath is a value for KUBECONFIG that lists the files in their original order, since the first definition of a name wins.
func (c *clusterFlags) mergedPath(files []string) string {
	var paths []string
	for _, file := range c.kubeconfig.Precedence {
		if slices.Contains(files, file) {
			paths = append(paths, reusablePath(file))
		}
	}
	return strings.Join(paths, string(filepath.ListSeparator))
}

// overrideFlags repeats the flags that changed the cluster or the user.
func overrideFlags(overrides *clientcmd.ConfigOverrides) flagList {
	cluster, user := overrides.ClusterInfo, overrides.AuthInfo
	flags := flagList{}.
		add("cluster", overrides.Context.Cluster).
		add("server", redactURL(cluster.Server)).
		add("proxy-url", redactURL(cluster.ProxyURL)).
		add("tls-server-name", cluster.TLSServerName).
		add("certificate-authority", reusablePath(cluster.CertificateAuthority)).
		add("user", overrides.Context.AuthInfo).
		add("client-certificate", reusablePath(user.ClientCertificate)).
		add("client-key", reusablePath(user.ClientKey)).
		addSecret("token", user.Token).
		add("username", user.Username).
		addSecret("password", user.Password).
		add("as", user.Impersonate).
		add("as-uid", user.ImpersonateUID)
	for _, group := range user.ImpersonateGroups {
		flags = flags.add("as-group", group)
	}
	if cluster.InsecureSkipTLSVerify {
		flags = flags.add("insecure-skip-tls-verify", "true")
	}
	return flags
}

// flagList builds --name=value arguments, and leaves out those without a value.
type flagList []string

func (f flagList) add(name, value string) flagList {
	if value == "" {
		return f
	}
	return append(f, "--"+name+"="+value)
}

// addSecret adds a placeholder such as --token=YOUR_TOKEN.
func (f flagList) addSecret(name, secret string) flagList {
	if secret == "" {
		return f
	}
	return f.add(name, "YOUR_"+strings.ToUpper(name))
}

// reusablePath returns a path that works from any directory. A pipe cannot be read a second time, so it gets a placeholder.
func reusablePath(path string) string {
	if path == "" {
		return ""
	}
	if isPipeOrDescriptor(path) {
		return "YOUR_FILE"
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return path
	}
	return absolute
}

func isPipeOrDescriptor(path string) bool {
	if path == "/dev/stdin" || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/") {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode()&os.ModeNamedPipe != 0
}

// redactURL hides the parts of a URL that can hold a secret: the user information and the query, which client-go does not send.
func redactURL(address string) string {
	// client-go also accepts HOST:PORT.
	prefix := ""
	if !strings.Contains(address, "://") {
		prefix = "//"
	}
	parsed, err := url.Parse(prefix + address)
	if err != nil {
		return "YOUR_URL"
	}
	if parsed.User != nil {
		parsed.User = url.User("YOUR_CREDENTIALS")
	}
	parsed.RawQuery, parsed.Fragment = "", ""
	return strings.TrimPrefix(parsed.String(), prefix)
}
