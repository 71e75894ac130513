package e2e

import (
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

// pasteFixture runs plumb in one shell, and the command that it prints in another, whose kubeconfig is for a different cluster.
type pasteFixture struct {
	app *lab.App
	// dir holds the kubeconfigs and certificates, and is where plumb runs.
	dir string
	// otherConfig leads to a server that fails the test.
	otherConfig string
	secrets     []string
}

func newPasteFixture(t *testing.T) *pasteFixture {
	app := cluster.NewApp("pasted", lab.Ingress)
	app.Replicas = nil
	installApps(t, app)
	other := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("a request went to the wrong cluster: %s", r.URL)
	}))
	t.Cleanup(other.Close)
	f := &pasteFixture{app: app, dir: t.TempDir(), secrets: []string{cluster.Config().BearerToken}}
	f.otherConfig = f.writeConfig(t, "other", api.Config{
		Clusters:       map[string]*api.Cluster{"lab": {Server: other.URL, InsecureSkipTLSVerify: true}},
		AuthInfos:      map[string]*api.AuthInfo{"admin": {Token: "other-token"}},
		Contexts:       map[string]*api.Context{"lab": {Cluster: "lab", AuthInfo: "admin"}},
		CurrentContext: "lab",
	})
	return f
}

func (f *pasteFixture) writeConfig(t *testing.T, name string, config api.Config) string {
	path := filepath.Join(f.dir, name)
	must(t, clientcmd.WriteToFile(config, path))
	return path
}

func (f *pasteFixture) writeFile(t *testing.T, name string, content []byte) {
	must(t, os.WriteFile(filepath.Join(f.dir, name), content, 0o600))
}

func (f *pasteFixture) shell(t *testing.T, dir, script string, environment ...string) run {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-c", script)
	cmd.Dir = dir
	cmd.Env = append([]string{"HOME=" + dir, "PATH=" + filepath.Dir(plumbBinary) + ":" + os.Getenv("PATH")}, environment...)
	return labtest.Run(t, cmd)
}

// printed runs a script that ends in a plumb command, and returns the last command of each fix.
func (f *pasteFixture) printed(t *testing.T, script string) []string {
	t.Helper()
	return f.commandsIn(t, f.shell(t, f.dir, script+" ingress/pasted -n pasted --probe=none -o json"))
}

func (f *pasteFixture) commandsIn(t *testing.T, got run) []string {
	t.Helper()
	got.ExpectExit(t, 1).ExpectNotPrinted(t, f.secrets...)
	var commands []string
	for _, result := range got.Report(t).Results {
		if result.Reason != finding.SelectorMatchesNoPods || !strings.Contains(result.Fix, "\n") {
			t.Fatalf("want a fix with a command: %s", got)
		}
		commands = append(commands, result.Fix[strings.LastIndex(result.Fix, "\n")+1:])
	}
	return commands
}

func (f *pasteFixture) paste(t *testing.T, command string) run {
	t.Helper()
	return f.shell(t, t.TempDir(), command, "KUBECONFIG="+f.otherConfig)
}

// userOf runs a printed command, and then asks the API server who its flags authenticate as.
func (f *pasteFixture) userOf(t *testing.T, command string) authenticationv1.UserInfo {
	t.Helper()
	f.paste(t, command).ExpectExit(t, 0)
	kubectl, _, _ := strings.Cut(command, " -n pasted ")
	const review = `{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"}`
	got := f.paste(t, "echo '"+review+"' | "+kubectl+" create --raw /apis/authentication.k8s.io/v1/selfsubjectreviews -f -")
	var answer authenticationv1.SelfSubjectReview
	must(t, json.Unmarshal([]byte(got.ExpectExit(t, 0).Stdout), &answer))
	return answer.Status.UserInfo
}

func TestPrintedCommandsReachTheCheckedCluster(t *testing.T) {
	f := newPasteFixture(t)
	viewer := userWith(t, "", shippedRules(t, "probe-none"))
	viewerAccount := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(viewer.Kubeconfig), "user-"), ".kubeconfig")
	viewerName := "system:serviceaccount:default:" + viewerAccount
	f.secrets = append(f.secrets, viewer.Config.BearerToken)

	prod, err := clientcmd.LoadFromFile(cluster.Kubeconfig)
	must(t, err)
	prod.AuthInfos["viewer"] = &api.AuthInfo{Token: viewer.Config.BearerToken}
	prod.Clusters["closed"] = &api.Cluster{Server: "https://127.0.0.1:1"}
	prod.Contexts["viewing"] = &api.Context{Cluster: "lab", AuthInfo: "viewer"}
	prod.Contexts["closed"] = &api.Context{Cluster: "closed", AuthInfo: "admin"}
	f.writeConfig(t, "prod", *prod)
	f.writeConfig(t, "my prod", *prod)
	f.writeConfig(t, "clusters", api.Config{Clusters: prod.Clusters, Contexts: prod.Contexts})
	f.writeConfig(t, "users", api.Config{AuthInfos: prod.AuthInfos})
	f.writeConfig(t, "current", api.Config{CurrentContext: "viewing"})
	f.writeFile(t, "ca.crt", cluster.Config().CAData)

	for script, user := range map[string]string{
		"KUBECONFIG=prod plumb check":                                                                                   "admin",
		"KUBECONFIG=missing:current:prod:other plumb check":                                                             viewerName,
		"KUBECONFIG=current:clusters:users:other plumb check":                                                           viewerName,
		"KUBECONFIG=other plumb check --kubeconfig 'my prod'":                                                           "admin",
		"KUBECONFIG=prod plumb why --context viewing":                                                                   viewerName,
		"KUBECONFIG=prod plumb wait --timeout=0 --user viewer":                                                          viewerName,
		"KUBECONFIG=prod plumb check --context closed --cluster lab":                                                    "admin",
		"KUBECONFIG=prod plumb check --as " + viewerName:                                                                viewerName,
		"KUBECONFIG=prod plumb check --context closed --certificate-authority ca.crt --server " + cluster.Config().Host: "admin",
	} {
		t.Run(script, func(t *testing.T) {
			if got := f.userOf(t, f.printed(t, script)[0]).Username; got != user {
				t.Errorf("the command runs as %s, want %s", got, user)
			}
		})
	}
	t.Run("impersonated groups and UID", func(t *testing.T) {
		got := f.userOf(t, f.printed(t, "KUBECONFIG=prod plumb check --as jo --as-uid 7 --as-group 'on call' --as-group system:masters")[0])
		if got.Username != "jo" || got.UID != "7" || !slices.Contains(got.Groups, "on call") {
			t.Errorf("the command runs as %+v", got)
		}
	})
	t.Run("a plumb command that why suggests", func(t *testing.T) {
		answer := f.shell(t, f.dir, "KUBECONFIG=prod plumb why namespace/pasted -o json").Report(t).Summary.Answer
		_, command, _ := strings.Cut(answer[0], "run: ")
		f.paste(t, command+" --probe=none").ExpectExit(t, 1).ExpectPrinted(t, string(finding.SelectorMatchesNoPods))
	})
	t.Run("several contexts", func(t *testing.T) {
		commands := f.printed(t, "KUBECONFIG=prod plumb check --context lab --context viewing")
		if len(commands) != 2 || f.userOf(t, commands[0]).Username != "admin" || f.userOf(t, commands[1]).Username != viewerName {
			t.Errorf("got %q", commands)
		}
	})
	t.Run("the default kubeconfig, after a switch of context", func(t *testing.T) {
		command := f.printed(t, "mkdir -p .kube; cp prod .kube/config; plumb check")[0]
		f.shell(t, f.dir, "kubectl config use-context closed && "+command).ExpectExit(t, 0)
	})
	t.Run("a token is left for the user to fill in", func(t *testing.T) {
		for _, kubeconfig := range []string{"missing", "prod"} {
			command := f.printed(t, "KUBECONFIG="+kubeconfig+" plumb check --certificate-authority ca.crt --server "+cluster.Config().Host+
				" --token "+viewer.Config.BearerToken)[0]
			f.paste(t, command).ExpectExit(t, 1).ExpectSaid(t, "You must be logged in")
			if got := f.userOf(t, strings.ReplaceAll(command, "YOUR_TOKEN", viewer.Config.BearerToken)).Username; got != viewerName {
				t.Errorf("the command runs as %s", got)
			}
		}
	})
	t.Run("a kubeconfig from a pipe is left for the user to fill in", func(t *testing.T) {
		for _, command := range f.printed(t, "plumb check --kubeconfig <(cat prod) --context lab --context viewing") {
			f.paste(t, command).ExpectExit(t, 1)
			f.paste(t, strings.ReplaceAll(command, "YOUR_FILE", filepath.Join(f.dir, "prod"))).ExpectExit(t, 0)
		}
	})
	t.Run("a server with a client certificate gets no other credentials", func(t *testing.T) {
		ca := lab.NewCA("users")
		certificate := ca.Issue(lab.For("jo"))
		apiServer := cluster.APIServer()
		front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if header := r.Header.Get("Authorization"); header != "" {
				t.Errorf("the server got %q", header)
			}
			apiServer.ServeHTTP(w, r)
		}))
		front.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
		front.StartTLS()
		defer front.Close()
		f.writeFile(t, "jo.crt", lab.CertificatePEM(certificate))
		f.writeFile(t, "jo.key", lab.KeyPEM(certificate))
		f.writeFile(t, "front.crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}))
		for _, trust := range []string{"--certificate-authority front.crt --tls-server-name example.com", "--insecure-skip-tls-verify"} {
			script := "KUBECONFIG=missing plumb check --client-certificate jo.crt --client-key jo.key --server " + front.URL + " " + trust
			f.paste(t, f.printed(t, script)[0]).ExpectExit(t, 0)
		}
	})
	t.Run("a server alone", func(t *testing.T) {
		server := gateway(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) { apiServer.ServeHTTP(w, r) })
		command := f.printed(t, "KUBECONFIG=missing plumb check "+server)[0]
		f.paste(t, command).ExpectExit(t, 0)
		kubectl, _, _ := strings.Cut(command, " -n pasted ")
		f.paste(t, kubectl+" config view --raw").ExpectExit(t, 0).ExpectNotPrinted(t, "other-token")
	})
	t.Run("in a pod", func(t *testing.T) {
		inPod := func(program string, args ...string) run {
			cmd, err := cluster.InPod(t.Context(), "default", viewerAccount, program, args...)
			must(t, err)
			return labtest.Run(t, cmd)
		}
		command := f.commandsIn(t, inPod(plumbBinary, "check", "ingress/pasted", "-n", "pasted", "--probe=none", "-o", "json"))[0]
		inPod("sh", "-c", "export KUBECONFIG="+f.otherConfig+"; "+command).ExpectExit(t, 0)
		f.paste(t, command).ExpectExit(t, 1)
	})
}
