package e2e

import (
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

func TestSeveralContexts(t *testing.T) {
	working, gone := cluster.NewApp("contexts-working", lab.Validating), withoutBackend(cluster.NewApp("contexts-gone", lab.Ingress))
	gone.Annotations = map[string]string{"meta.helm.sh/release-name": "old"}
	installApps(t, working, gone)
	confirmWorking(t, working)

	// A connection to this listener opens and is never answered.
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, closed.Close())
	// This one answers only once the silent one has been dialled, which a check of one after another would never do.
	dialled := make(chan struct{})
	go func() {
		if connection, err := silent.Accept(); err == nil {
			close(dialled)
			<-t.Context().Done()
			_ = connection.Close()
		}
	}()
	waiting := gateway(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		select {
		case <-dialled:
			apiServer.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	})

	config, err := clientcmd.LoadFromFile(cluster.Kubeconfig)
	must(t, err)
	admin := config.Contexts[config.CurrentContext]
	config.Contexts, config.CurrentContext = map[string]*api.Context{"east": admin, "west": {Cluster: admin.Cluster, AuthInfo: admin.AuthInfo, Namespace: gone.Name}}, ""
	for name, server := range map[string]string{"refusing": "http://" + closed.Addr().String(), "silent": "http://" + silent.Addr().String(), "patient": strings.TrimPrefix(waiting, "--server=")} {
		config.Clusters[name], config.Contexts[name] = &api.Cluster{Server: server}, &api.Context{Cluster: name}
	}
	path := filepath.Join(t.TempDir(), "config")
	must(t, clientcmd.WriteToFile(*config, path))
	check := func(args ...string) run {
		return plumbInLab(t, append([]string{"check", "--kubeconfig", path}, args...)...)
	}

	t.Run("each has its own namespace, and its own commands", func(t *testing.T) {
		check("--context", "east", "--context", "west").ExpectExit(t, 1).
			ExpectPrinted(t, "[west] Ingress contexts-gone/contexts-gone", "kubectl --context=west --kubeconfig="+path+" -n", "> west-ingress-", "✓ east:", "✗ west: 1 Broken", "2 end-to-end").
			ExpectNotPrinted(t, "[east] Ingress", "--context=east")
		for _, result := range check("--context", "east", "--context", "east", "-o", "json").ExpectExit(t, 0).Report(t).Results {
			if result.Context != "" {
				t.Errorf("a report of one cluster names it in a result: %s", result.Referrer())
			}
		}
	})
	t.Run("a dead cluster holds up no other", func(t *testing.T) {
		got := check("--all-contexts", "-A", "-o", "json", "--probe=none", "--request-timeout=5s").ExpectExit(t, 2)
		verdicts := map[string]finding.Verdict{}
		for _, result := range got.Report(t).Results {
			if result.Name == gone.Name || result.Kind == finding.ClusterKind {
				verdicts[result.Context] = result.Verdict
			}
		}
		for name, want := range map[string]finding.Verdict{"east": finding.Broken, "west": finding.Broken, "patient": finding.Broken, "refusing": finding.Unverified, "silent": finding.Unverified} {
			if verdicts[name] != want {
				t.Errorf("%s is %q, want %s", name, verdicts[name], want)
			}
		}
		if !strings.Contains(got.Stderr, "refusing and silent") {
			t.Error(got.Stderr)
		}
		check("--context", "east", "--context", "refusing").ExpectExit(t, 2).ExpectPrinted(t, "? refusing: not checked", "connection refused").ExpectNotPrinted(t, "All healthy")
	})
	t.Run("usage", func(t *testing.T) {
		check("--context", "east", "--context", "north").ExpectUnable(t, `"north" does not exist`)
		check("--context", "east", "--all-contexts").ExpectUnable(t, "not both")
		check("--all-contexts", waiting).ExpectUnable(t, "for one cluster")
		plumbInLab(t, "why", "ns/default", "--kubeconfig", path, "--context", "east", "--context", "west").ExpectUnable(t, "only plumb check")
	})
}
