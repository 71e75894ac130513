package controller

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// process is a running controller.
type process struct {
	cmd             *exec.Cmd
	logFile         string
	metrics, health string
	wait            func() error
}

var ports atomic.Int32

func freeAddress() string { return fmt.Sprintf("127.0.0.1:%d", 20000+ports.Add(1)) }

// startPod does the kubelet's part for one replica of a Deployment.
func startPod(t *testing.T, name string, flags ...string) *process {
	t.Helper()
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: name}}
	must(t, cluster.Get(t.Context(), deployment))
	pod, metrics, health := deployment.Spec.Template.Spec, freeAddress(), freeAddress()
	args := append(pod.Containers[0].Args, "--metrics-bind-address="+metrics, "--health-probe-bind-address="+health, "--leader-election-lease-duration=4s")
	cmd, err := cluster.InPod(context.Background(), home, pod.ServiceAccountName, binary, append(args, flags...)...)
	must(t, err)
	p := start(t, cmd)
	p.metrics, p.health = metrics, health
	eventually(t, func(ctx context.Context) error { _, err := fetch(ctx, health+"/readyz"); return err })
	return p
}

func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{cmd: cmd, logFile: filepath.Join(t.TempDir(), "log"), wait: sync.OnceValue(cmd.Wait)}
	file, err := os.Create(p.logFile)
	must(t, err)
	defer file.Close()
	cmd.Stderr = file
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = p.stop() // It may have been killed.
		if log := p.log(); t.Failed() {
			t.Logf("the controller's log ends:\n%s", log[max(0, len(log)-12000):])
		}
	})
	return p
}

// stop returns an error unless the process ends cleanly.
func (p *process) stop() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	return p.wait()
}

func (p *process) log() string {
	log, _ := os.ReadFile(p.logFile)
	return string(log)
}

func fetch(ctx context.Context, location string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+location, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}

// sum adds up the series whose lines have all of the words.
func (p *process) sum(ctx context.Context, words ...string) (total float64, _ error) {
	page, err := fetch(ctx, p.metrics+"/metrics")
	for line := range strings.Lines(page) {
		if fields := strings.Fields(line); line[0] != '#' && contains(line, words...) == nil {
			value, _ := strconv.ParseFloat(fields[len(fields)-1], 64)
			total += value
		}
	}
	return total, err
}

func (p *process) awaitMetric(t *testing.T, want float64, words ...string) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		got, err := p.sum(ctx, words...)
		if err == nil && got != want {
			err = fmt.Errorf("the series with %q add up to %v, not %v", words, got, want)
		}
		return err
	})
}
