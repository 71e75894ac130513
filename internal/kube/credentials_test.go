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

func TestCredentialTimeoutAllowsForAPerson(t *testing.T) {
	const never, ifAvailable = clientcmdapi.NeverExecInteractiveMode, clientcmdapi.IfAvailableExecInteractiveMode
	for name, c := range map[string]struct {
		mode          clientcmdapi.ExecInteractiveMode
		stdin, stderr bool
		given, want   time.Duration
	}{
		"in CI":                         {ifAvailable, false, false, 0, defaultCredentialTimeout},
		"in CI, with a timeout":         {ifAvailable, false, false, time.Second, time.Second},
		"a prompt":                      {ifAvailable, true, true, time.Second, loginTimeout},
		"a prompt, with a long timeout": {ifAvailable, true, true, time.Hour, time.Hour},
		"a browser, with stdin piped":   {ifAvailable, false, true, 0, loginTimeout},
		"a browser, with stderr piped":  {never, true, false, 0, loginTimeout},
		"cannot prompt, with a timeout": {never, true, true, time.Second, time.Second},
	} {
		config := &rest.Config{Timeout: c.given, ExecProvider: &clientcmdapi.ExecConfig{InteractiveMode: c.mode}}
		if got := credentialTimeout(config, c.stdin, c.stderr); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAPluginThatHangsAfterA401EndsEveryKindOfRequest(t *testing.T) {
	// The second run hangs until the test's directory is removed.
	const plugin = `exec 2>&-; mkdir "$0/ran" || while test -d "$0"; do sleep 0.1; done
echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"expired"}}'`
	client := clientOf(t, answer(http.StatusUnauthorized, status(401, "Unauthorized", "")), func(config *rest.Config) {
		config.BearerToken, config.Timeout = "", time.Second
		config.ExecProvider = &clientcmdapi.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
			Command: "sh", Args: []string{"-c", plugin, t.TempDir()},
		}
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
