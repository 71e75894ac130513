package labtest

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubeplumb/plumb/internal/lab"
)

// Intercept handles a request to the API server. What it passes on to apiServer is sent as an administrator.
type Intercept func(w http.ResponseWriter, r *http.Request, apiServer http.Handler)

// Proxy starts a proxy in front of the API server, and returns the path of its kubeconfig.
// It listens on the lab's loopback, so programs on the laptop cannot reach it.
func Proxy(t *testing.T, cluster *lab.Lab, intercept Intercept) string {
	t.Helper()
	apiServer := cluster.APIServer()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { intercept(w, r, apiServer) }))
	server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	Must(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"proxy": {Server: server.URL, InsecureSkipTLSVerify: true}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"anyone": {Token: "any"}},
		Contexts:       map[string]*clientcmdapi.Context{"proxy": {Cluster: "proxy", AuthInfo: "anyone"}},
		CurrentContext: "proxy",
	}, path))
	return path
}
