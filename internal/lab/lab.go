// Package lab runs a real Kubernetes control plane around a simulated node,
// in Linux namespaces of its own, for the tests, the demo and the benchmarks.
//
// A program calls [Enter] and then [Start]. It installs apps made by
// [Lab.NewApp], and runs commands against them with [Lab.Laptop].
// With [EnterWithRealNode], a kubelet takes the simulated node's place.
package lab

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
)

// Lab is a running cluster. Its methods may be called concurrently, except
// those that restart something.
type Lab struct {
	// Client is an administrator's client, without a rate limit.
	Client kubernetes.Interface
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string
	// Release is the version of Kubernetes that runs.
	Release *version.Version
	// PublicCA is the only root in the API server's system trust store.
	PublicCA *CA
	// ClientCA signs the client certificate that the API server shows to
	// aggregated APIs, and to webhooks on [ClientCertificatePort].
	ClientCA *CA

	bin, dir  string
	clusterCA *CA
	config    *rest.Config

	routing   Routing
	proxyMode string
	processes map[string]*process
	kubelet   *server
	tunnel    *deadTunnel

	realNode  bool
	addresses atomic.Uint32
	replicas  sync.Map // "namespace/name" → *Replica
	otherPods atomic.Pointer[Replica]
}

// Start brings the cluster up. It works once per process, after [Enter].
func Start(ctx context.Context, routing Routing) (*Lab, error) {
	if !Inside() {
		return nil, errors.New("lab.Start needs lab.Enter first")
	}
	// The kubelet's library reports each closed stream to the process-wide
	// logger, which would fill the terminal.
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	l := &Lab{
		PublicCA:  NewCA("public root"),
		ClientCA:  NewCA("front proxy"),
		clusterCA: NewCA("cluster"),
		bin:       os.Getenv(binEnv),
		dir:       os.Getenv(dirEnv),
		routing:   routing,
		realNode:  os.Getenv(webAppEnv) != "",
		processes: map[string]*process{},
	}
	startNode := l.startSimulatedNode
	if l.realNode {
		startNode = l.startRealNode
	}
	err := inOrder(ctx, l.isolate, l.createNetwork, l.writeCredentials, l.adaptToRelease, l.startEtcd, l.startAPIServer, startNode)
	if err != nil {
		l.Close()
		return nil, fmt.Errorf("starting the lab: %w", err)
	}
	return l, nil
}

// inOrder runs steps until one fails.
func inOrder(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Close stops the cluster. The kernel does the same if the process just ends.
func (l *Lab) Close() {
	for name := range l.processes {
		l.stop(name)
	}
	l.StopKubelet()
}

// Config returns an administrator's configuration, which the caller may change.
func (l *Lab) Config() *rest.Config { return rest.CopyConfig(l.config) }

func (l *Lab) path(name string) string { return filepath.Join(l.dir, name) }

// patience bounds every wait. It is long because tests share slow machines.
const patience = 90 * time.Second

// Eventually calls try until it returns nil. When the context ends or a minute
// and a half has passed, it returns the last error, which says what was missing.
func Eventually(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var last error
	for pause := 10 * time.Millisecond; ; pause = min(pause*3/2, 500*time.Millisecond) {
		err := try(ctx)
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), last)
		case <-time.After(pause):
		}
	}
}

// must is for calls that only a bug in the lab can make fail, such as
// generating a key or encoding a typed object.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
