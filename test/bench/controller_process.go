package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/lab"
)

const controllerHome = "plumb-system"

// watched is a running controller, and a watch of its ReferenceHealth.
type watched struct {
	cmd     *exec.Cmd
	started time.Time
	changes watch.Interface
}

func (b *bench) installChart(ctx context.Context) error {
	return b.InstallChart(ctx, filepath.Join(b.bin, "../../deploy/chart"), controllerHome, "--create-namespace")
}

// startController runs it with its defaults, as the chart's pod, where it has never run before.
func (b *bench) startController(ctx context.Context) (*watched, error) {
	log.SetLogger(logr.Discard())
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	admin, err := client.NewWithWatch(b.Config(), client.Options{Scheme: scheme})
	if err != nil {
		return nil, err
	}
	w := &watched{}
	if err := admin.DeleteAllOf(ctx, &v1alpha1.ReferenceHealth{}); err != nil {
		return nil, err
	}
	if w.changes, err = admin.Watch(ctx, &v1alpha1.ReferenceHealthList{}); err != nil {
		return nil, err
	}
	if w.cmd, err = b.InPod(ctx, controllerHome, "plumb-controller", b.built("plumb-controller")); err != nil {
		return nil, err
	}
	w.started = time.Now()
	return w, w.cmd.Start()
}

func (w *watched) stop() error {
	w.changes.Stop()
	if err := w.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return w.cmd.Wait()
}

// until returns when the watch delivers a status that is as wanted.
func (w *watched) until(what string, wanted func(*v1alpha1.ReferenceHealthStatus) bool) (time.Time, error) {
	var last v1alpha1.ReferenceHealthStatus
	for timeout := time.After(90 * time.Second); ; {
		select {
		case change := <-w.changes.ResultChan():
			health, ok := change.Object.(*v1alpha1.ReferenceHealth)
			if !ok {
				return time.Time{}, fmt.Errorf("the watch ended before %s", what)
			}
			if last = health.Status; change.Type != watch.Deleted && wanted(&last) {
				return time.Now(), nil
			}
		case <-timeout:
			return time.Time{}, fmt.Errorf("no status showed %s; the last: %.3000s", what, fmt.Sprintf("%+v %v", last.Total, last.Conditions))
		}
	}
}

func validatingMessage(status *v1alpha1.ReferenceHealthStatus) string {
	if condition := meta.FindStatusCondition(status.Conditions, v1alpha1.ValidatingWebhookError); condition != nil {
		return condition.Message
	}
	return ""
}

// memory reads a line of the process's status, in MiB.
func (w *watched) memory(field string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", w.cmd.Process.Pid))
	match := regexp.MustCompile(field + `:\s+(\d+) kB`).FindSubmatch(status)
	if match == nil {
		return 0, fmt.Errorf("no %s for the controller: %w", field, err)
	}
	kibibytes, err := strconv.ParseFloat(string(match[1]), 64)
	return kibibytes / 1024, err
}

// writesButLeases is the API server's own count of writes by anyone.
func (b *bench) writesButLeases(ctx context.Context) (total float64, _ error) {
	page, err := b.Client.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	write := regexp.MustCompile(`^apiserver_request_total\{.*verb="(POST|PUT|PATCH|APPLY|DELETE|DELETECOLLECTION)".*\} (\S+)`)
	for line := range strings.Lines(string(page)) {
		if match := write.FindStringSubmatch(line); match != nil && !strings.Contains(line, `resource="leases"`) {
			n, _ := strconv.ParseFloat(match[2], 64)
			total += n
		}
	}
	if err == nil && total == 0 {
		return 0, fmt.Errorf("the API server's %d bytes of metrics count no write", len(page))
	}
	return total, err
}

// installWebhooks gives each webhook a namespace, a Service and a replica of its own.
func (b *bench) installWebhooks(ctx context.Context, first, count int, edit func(*lab.App)) ([]*lab.App, error) {
	const batch = 25
	b.progress("installing %d webhooks", count)
	apps := make([]*lab.App, count)
	for from := 0; from < count; from += batch {
		var group errgroup.Group
		for i := from; i < min(from+batch, count); i++ {
			apps[i] = b.NewApp(fmt.Sprintf("hook-%03d", first+i), lab.Validating)
			edit(apps[i])
			group.Go(func() error { return apps[i].Install(ctx) })
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		if err := b.AwaitProxy(ctx); err != nil {
			return nil, err
		}
	}
	return apps, nil
}
