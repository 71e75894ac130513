package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	library "github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

// kubeconfigWithPlugin returns a kubeconfig for the lab whose credentials come from a shell script.
func kubeconfigWithPlugin(t *testing.T, script string) string {
	config, err := clientcmd.LoadFromFile(cluster.Kubeconfig)
	must(t, err)
	config.AuthInfos["admin"] = &api.AuthInfo{Exec: &api.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: api.IfAvailableExecInteractiveMode,
		Command: "sh", Args: []string{"-c", script},
	}}
	config.Contexts["second"] = config.Contexts["lab"]
	path := filepath.Join(t.TempDir(), "config")
	must(t, clientcmd.WriteToFile(*config, path))
	return path
}

// boundedPlumb is killed after a minute, which fails the test.
func boundedPlumb(t *testing.T, args string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return cluster.Laptop(ctx, plumbBinary, strings.Fields(args)...)
}

func newFIFO(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "pipe.yaml")
	must(t, unix.Mkfifo(path, 0o600))
	return path
}

func TestACredentialPluginThatHangs(t *testing.T) {
	const cause = `while waiting for the credential plugin "sh"`
	hanging := " --kubeconfig=" + kubeconfigWithPlugin(t, "sleep 300; :")

	t.Run("--request-timeout", func(t *testing.T) {
		for _, command := range []string{
			"check", "why ingress/a", "impact service/a", "wait ingress/a --timeout=0",
			"check --with-cluster -f ../../examples/manifests",
		} {
			labtest.Run(t, boundedPlumb(t, command+" --request-timeout=300ms"+hanging)).ExpectUnable(t, "timed out after 300ms "+cause)
		}
		labtest.Run(t, boundedPlumb(t, "wait ingress/a --request-timeout=300ms"+hanging)).ExpectExit(t, 2).ExpectSaid(t, cause)
		labtest.Run(t, boundedPlumb(t, "check --all-contexts --request-timeout=300ms"+hanging)).ExpectExit(t, 2).ExpectPrinted(t, cause)
	})
	t.Run("--timeout", func(t *testing.T) {
		labtest.Run(t, boundedPlumb(t, "wait ingress/a --timeout=1s"+hanging)).ExpectExit(t, 1).ExpectSaid(t, "plumb: timed out after", cause)
	})
	t.Run("SIGTERM", func(t *testing.T) {
		for command, code := range map[string]int{"check": 2, "check --all-contexts": 2, "impact service/a": 2, "wait ingress/a": 1} {
			started := filepath.Join(t.TempDir(), "started")
			p := labtest.Start(t, boundedPlumb(t, command+" --kubeconfig="+kubeconfigWithPlugin(t, "sleep 0.3; touch "+started+"; sleep 300")))
			must(t, lab.Eventually(t.Context(), func(context.Context) error { _, err := os.Stat(started); return err }))
			_ = p.Stop()
			p.Finish().ExpectExit(t, code).ExpectSaid(t, "plumb: interrupted "+cause)
		}
	})
	t.Run("it does not keep plumb's stderr open", func(t *testing.T) {
		cmd := boundedPlumb(t, "check --request-timeout=2s"+hanging)
		reader, writer, err := os.Pipe()
		must(t, err)
		defer reader.Close()
		cmd.Stderr = writer
		must(t, cmd.Start())
		must(t, writer.Close())
		_ = cmd.Wait()
		must(t, reader.SetReadDeadline(time.Now().Add(30*time.Second)))
		_, err = new(bytes.Buffer).ReadFrom(reader)
		must(t, err)
	})
	t.Run("the library", func(t *testing.T) {
		// The plugin ends with the test, when its directory is removed.
		config, err := clientcmd.BuildConfigFromFlags("", kubeconfigWithPlugin(t, "exec 2>&-; while test -d "+t.TempDir()+"; do sleep 0.2; done"))
		must(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = library.Check(ctx, config, library.Options{})
		if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v", err)
		}
	})
}

func TestACredentialPluginThatPromptsOnATerminal(t *testing.T) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	defer keyboard.Close()
	must(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	must(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	defer terminal.Close()

	const plugin = `echo Token: >&2; read -r token
echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"'$token'"}}'`
	check := "check apiservice/v1. --kubeconfig=" + kubeconfigWithPlugin(t, plugin)
	cmd := boundedPlumb(t, check)
	cmd.Stdin = terminal
	p := labtest.Start(t, cmd)
	// After a wrong token, client-go asks again in the middle of the request.
	for i, token := range []string{"mistyped", cluster.Config().BearerToken} {
		p.HoldsOn(t, strings.Repeat("Token:\n", i+1))
		_, err = keyboard.WriteString(token + "\n")
		must(t, err)
	}
	p.Finish().ExpectExit(t, 0)

	unanswered := boundedPlumb(t, check+" --request-timeout=500ms")
	unanswered.Stdin = terminal
	labtest.Run(t, unanswered).ExpectExit(t, 2).ExpectSaid(t, "timed out after 500ms while waiting for the credential plugin")
}

func TestInputThatNeverComes(t *testing.T) {
	fifo := newFIFO(t)
	folder := t.TempDir()
	must(t, os.Symlink(fifo, filepath.Join(folder, "link.yaml")))
	// In a folder, only regular files are read.
	labtest.Run(t, boundedPlumb(t, "check -f "+folder)).ExpectUnable(t, "no Kubernetes objects")
	stdin, silent, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { _, _ = stdin.Close(), silent.Close() })
	for command, cause := range map[string]string{
		"check -f " + fifo + " --request-timeout":                          "input from " + fifo,
		"check -f - --request-timeout":                                     "standard input",
		"why --request-timeout":                                            "standard input",
		"wait -f " + fifo + " --timeout":                                   "input from " + fifo,
		"wait -f - --timeout":                                              "standard input",
		"wait ingress/a --kubeconfig " + fifo + " --timeout":               "the kubeconfig " + fifo,
		"impact node/a --kubeconfig " + fifo + " --request-timeout":        "the kubeconfig " + fifo,
		"check --all-contexts --kubeconfig " + fifo + " --request-timeout": "the kubeconfig " + fifo,
		"check --certificate-authority " + fifo + " --request-timeout":     "a token or certificate file",
	} {
		cmd := boundedPlumb(t, command+"=1s")
		cmd.Stdin = stdin
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			labtest.Run(t, cmd).ExpectUnable(t, "timed out after 1s while waiting for "+cause)
		})
	}
}

func TestSIGTERMEndsAReadOfAFIFO(t *testing.T) {
	for _, command := range []string{"check -f ", "wait -f ", "check --kubeconfig ", "why ingress/a --kubeconfig "} {
		fifo := newFIFO(t)
		p := labtest.Start(t, boundedPlumb(t, command+fifo))
		// This open succeeds only once plumb is opening the other end.
		var writer *os.File
		must(t, lab.Eventually(t.Context(), func(context.Context) (err error) {
			writer, err = os.OpenFile(fifo, os.O_WRONLY|syscall.O_NONBLOCK, 0)
			return err
		}))
		_ = p.Stop()
		p.Finish().ExpectExit(t, 2).ExpectSaid(t, "plumb: interrupted while waiting for", fifo)
		must(t, writer.Close())
	}
}
