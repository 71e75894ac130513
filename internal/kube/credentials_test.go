package kube

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubeplumb/plumb/internal/blocking"
)

func TestCredentialTimeout(t *testing.T) {
	for name, c := range map[string]struct {
		onTerminal  bool
		given, want time.Duration
	}{
		"in CI":                         {false, 0, defaultCredentialTimeout},
		"in CI, with a timeout":         {false, time.Second, time.Second},
		"on a terminal":                 {true, 0, loginTimeout},
		"on a terminal, with a timeout": {true, time.Second, time.Second},
	} {
		config := &rest.Config{Timeout: c.given, ExecProvider: &clientcmdapi.ExecConfig{}}
		if got := credentialTimeout(config, c.onTerminal); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestASlowLoginDoesNotCountAgainstTheReadTimeout(t *testing.T) {
	t.Parallel()
	// Each run takes longer than the read timeout. The second comes after a 401, in the middle of a request.
	const plugin = `sleep 1.2; token=second; mkdir "$0/ran" 2>&- && token=first
echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"'$token'"}}'`
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer second" {
			answer(http.StatusUnauthorized, status(401, "Unauthorized", ""))(w, r)
			return
		}
		answer(http.StatusOK, "{}")(w, r)
	}, withPlugin(t, plugin))
	client.readTimeout = time.Second
	if _, err := GetJSON[struct{}](t.Context(), client, "/version", ""); err != nil {
		t.Error(err)
	}
}

// withPlugin takes credentials from a shell script, whose $0 is a temporary directory.
func withPlugin(t *testing.T, script string) func(*rest.Config) {
	return func(config *rest.Config) {
		config.BearerToken, config.Timeout = "", 0
		config.ExecProvider = &clientcmdapi.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
			Command: "sh", Args: []string{"-c", script, t.TempDir()},
		}
	}
}

func TestAPluginThatHangsAfterA401EndsEveryKindOfRequest(t *testing.T) {
	t.Parallel()
	// The second run hangs until the test's directory is removed.
	const plugin = `exec 2>&-; mkdir "$0/ran" || while test -d "$0"; do sleep 0.1; done
echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"expired"}}'`
	client := clientOf(t, answer(http.StatusUnauthorized, status(401, "Unauthorized", "")), func(config *rest.Config) {
		withPlugin(t, plugin)(config)
		config.Timeout = time.Second
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, listErr := listAll(t, client)
	_, doErr := client.Do(ctx, Request{Path: "/"})
	_, forwardErr := client.Forward(ctx, "a", "b", 443)
	for _, err := range []error{listErr, doErr, forwardErr} {
		if blocked, ok := errors.AsType[*blocking.Error](err); !ok || blocked.What != `the credential plugin "sh"` {
			t.Errorf("got %v", err)
		}
	}
}
