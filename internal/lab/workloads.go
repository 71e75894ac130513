package lab

import (
	"context"
	"fmt"
	"os"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

// Images are the programs that stand for container images, by an image's last
// element without its tag: "traefik" for docker.io/library/traefik:v3.
type Images map[string]string

func (i Images) program(pod *corev1.Pod) (string, bool) {
	name, _, _ := strings.Cut(path.Base(pod.Spec.Containers[0].Image), ":")
	program, known := i[name]
	return program, known
}

// RunWorkloads makes Deployments real, until the context ends: their controllers
// run, and so does the first container of each pod whose image is among these.
func (l *Lab) RunWorkloads(ctx context.Context, images Images) error {
	// The node routes between pods. The setting is that of the lab's own network namespace.
	if err := os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0o644); err != nil {
		return err
	}
	l.images = images
	l.stop(controllerManager)
	l.stop(kubeProxy)
	if err := l.startControllers(ctx); err != nil {
		return err
	}
	existing, err := l.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	pods, err := watchtools.NewRetryWatcherWithContext(ctx, existing.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: l.Client.CoreV1().Pods("").Watch})
	if err != nil {
		return err
	}
	go func() {
		for event := range pods.ResultChan() {
			if pod, isPod := event.Object.(*corev1.Pod); isPod {
				l.syncPod(ctx, pod, event.Type)
			}
		}
	}()
	return nil
}

func (l *Lab) syncPod(ctx context.Context, pod *corev1.Pod, event watch.EventType) {
	program, known := l.images.program(pod)
	switch running := l.Container(pod.Namespace, pod.Name); {
	case known && event == watch.Added:
		c := l.newContainer(ctx, pod, program)
		l.containers.Store(c.key(), c)
		go func() {
			if err := c.run(ctx); err != nil && c.wanted.Err() == nil {
				fmt.Fprintf(os.Stderr, "lab: pod %s: %v\n", c.key(), err)
			}
		}()
	case running != nil && (event == watch.Deleted || pod.DeletionTimestamp != nil):
		running.end()
	}
}

// Container returns the one that runs or ran in a pod, or nil.
func (l *Lab) Container(namespace, pod string) *Container {
	c, _ := l.containers.Load(namespace + "/" + pod)
	container, _ := c.(*Container)
	return container
}
