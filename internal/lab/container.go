package lab

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// probePeriod stands for a readiness probe's own period and initial delay. It
	// leaves a backend less time between its probe passing and its first request.
	probePeriod = 100 * time.Millisecond
	gracePeriod = time.Second
)

// Container is a real program that runs as a pod's container: in a network
// namespace of its own, with the pod's arguments, environment and account.
type Container struct {
	// IP is the pod's address.
	IP string

	lab          *Lab
	pod          *corev1.Pod
	program, dir string
	link         string
	// wanted ends when the pod is deleted.
	wanted context.Context
	end    context.CancelFunc
}

func (l *Lab) newContainer(ctx context.Context, pod *corev1.Pod, program string) *Container {
	n := l.addresses.Add(1)
	// The addresses of podRange are the lab's own process's.
	c := &Container{IP: fmt.Sprintf("10.245.%d.%d", n/250, n%250+1), lab: l, pod: pod, program: program, link: fmt.Sprint("pod", n)}
	c.dir = l.path(c.link)
	c.wanted, c.end = context.WithCancel(ctx)
	return c
}

func (c *Container) key() string { return c.pod.Namespace + "/" + c.pod.Name }

func (c *Container) logFile() string {
	return filepath.Join(cmp.Or(os.Getenv(logsEnv), c.lab.dir), c.pod.Name+".log")
}

// Log returns all that the program has written, over its restarts.
func (c *Container) Log() string {
	log, _ := os.ReadFile(c.logFile()) // there is none before the first start
	return string(log)
}

// run does the scheduler's and the kubelet's part, until the pod is deleted.
func (c *Container) run(ctx context.Context) error {
	pods := c.lab.Client.CoreV1().Pods(c.pod.Namespace)
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: c.pod.Name}, Target: corev1.ObjectReference{Kind: "Node", Name: NodeName}}
	if err := pods.Bind(ctx, binding, metav1.CreateOptions{}); err != nil {
		return err
	}
	defer func() { _ = pods.Delete(ctx, c.pod.Name, *metav1.NewDeleteOptions(0)) }() // it may be gone already
	if err := c.connect(ctx); err != nil {
		return err
	}
	c.lab.replicas.Store(c.key(), &Replica{IP: c.IP})
	defer c.lab.replicas.Delete(c.key())
	// A pod waits for the Secrets that it mounts.
	if err := Eventually(c.wanted, c.SyncVolumes); err != nil {
		return err
	}
	for restarts := int32(0); c.wanted.Err() == nil; restarts++ {
		if err := c.runOnce(restarts); err != nil {
			return err
		}
		select {
		case <-c.wanted.Done():
		case <-time.After(time.Second):
		}
	}
	return nil
}

func (c *Container) networkFlag() string { return "--net=" + filepath.Join(c.dir, "netns") }

// connect gives the pod its network namespace, and a link to the node's.
func (c *Container) connect(ctx context.Context) error {
	handle := filepath.Join(c.dir, "netns")
	if err := errors.Join(os.Mkdir(c.dir, 0o700), newNetworkNamespace(handle)); err != nil {
		return err
	}
	node := fmt.Sprintf("link add %[1]s type veth peer name eth0 netns %s\nlink set %[1]s up\nroute add %[3]s dev %[1]s src %[4]s\n", c.link, handle, c.IP, apiServerIP)
	if err := feed(exec.CommandContext(ctx, "ip", "-batch", "-"), node); err != nil {
		return err
	}
	pod := fmt.Sprintf("link set lo up\naddress add %s/32 dev eth0\nlink set eth0 up\nroute add default via %s dev eth0 onlink\n", c.IP, apiServerIP)
	return feed(exec.CommandContext(ctx, "nsenter", c.networkFlag(), "ip", "-batch", "-"), pod)
}

// runOnce starts the program, and keeps the pod's status current until it ends.
func (c *Container) runOnce(restarts int32) error {
	env, args := c.commandLine()
	cmd, err := c.lab.InPod(c.wanted, c.pod.Namespace, cmp.Or(c.pod.Spec.ServiceAccountName, "default"), "nsenter", append([]string{c.networkFlag(), "--", c.program}, args...)...)
	if err != nil {
		return err
	}
	log, err := os.OpenFile(c.logFile(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, env...), log, log
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, gracePeriod
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // ProcessState says the same
		close(exited)
	}()
	for told, was := false, false; ; {
		if ready := c.wanted.Err() == nil && c.passesProbe(); !told || ready != was {
			told, was = c.report(ready, restarts, nil) == nil, ready
		}
		select {
		case <-exited:
			return c.report(false, restarts, &corev1.ContainerStateTerminated{Reason: "Error", ExitCode: int32(cmd.ProcessState.ExitCode())})
		case <-time.After(probePeriod):
		}
	}
}

// commandLine expands variables, and points each mounted path at its volume.
func (c *Container) commandLine() (env, args []string) {
	spec := c.pod.Spec.Containers[0]
	fields := map[string]string{"metadata.name": c.pod.Name, "metadata.namespace": c.pod.Namespace}
	var pairs []string
	for _, variable := range spec.Env {
		if from := variable.ValueFrom; from != nil && from.FieldRef != nil {
			variable.Value = fields[from.FieldRef.FieldPath]
		}
		env, pairs = append(env, variable.Name+"="+variable.Value), append(pairs, "$("+variable.Name+")", variable.Value)
	}
	for _, mount := range spec.VolumeMounts {
		pairs = append(pairs, "="+mount.MountPath, "="+c.volumeDir(mount.Name))
	}
	for _, arg := range spec.Args {
		args = append(args, strings.NewReplacer(pairs...).Replace(arg))
	}
	return env, args
}

// prober comes from the node's address, which the firewall spares. Like the kubelet's, it verifies no certificate.
var prober = &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{
	DialContext:     (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(NodeIP)}}).DialContext,
	TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
}}

func (c *Container) passesProbe() bool {
	spec := c.pod.Spec.Containers[0]
	if spec.ReadinessProbe == nil || spec.ReadinessProbe.HTTPGet == nil {
		return true
	}
	get := spec.ReadinessProbe.HTTPGet
	port := get.Port.IntVal
	if at := slices.IndexFunc(spec.Ports, func(p corev1.ContainerPort) bool { return p.Name != "" && p.Name == get.Port.StrVal }); at >= 0 {
		port = spec.Ports[at].ContainerPort
	}
	reply, err := prober.Get(fmt.Sprintf("%s://%s:%d%s", strings.ToLower(string(get.Scheme)), c.IP, port, get.Path))
	if err != nil {
		return false
	}
	_, _ = io.Copy(io.Discard, reply.Body) // so that the connection is kept
	return reply.Body.Close() == nil && reply.StatusCode < http.StatusBadRequest
}

func (c *Container) report(ready bool, restarts int32, ended *corev1.ContainerStateTerminated) error {
	pod := c.pod.DeepCopy()
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, HostIP: NodeIP, PodIP: c.IP, PodIPs: []corev1.PodIP{{IP: c.IP}}}
	MarkReady(pod, ready)
	pod.Status.ContainerStatuses[0].RestartCount = restarts
	if ended != nil {
		pod.Status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: ended}
	}
	return c.lab.Patch(context.WithoutCancel(c.wanted), pod, map[string]any{"status": pod.Status}, "status")
}
