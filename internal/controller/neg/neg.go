// Package neg keeps Google Cloud network endpoint groups in step with Services.
//
// Each change to a Service, its slices, its Ingresses or the nodes gives a new
// plan.Service. The fleet holds that beside what it knows of the cloud, and makes
// the calls that close the gap. Status, gate and collection read the fleet.
package neg

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

// +kubebuilder:rbac:roleName=neg,groups="",resources=nodes;pods,verbs=list;watch
// +kubebuilder:rbac:roleName=neg,groups="",resources=services,verbs=get;list;watch;patch
// +kubebuilder:rbac:roleName=neg,groups="",resources=pods/status,verbs=patch
// +kubebuilder:rbac:roleName=neg,groups="",resources=events,verbs=create;patch
// +kubebuilder:rbac:roleName=neg,groups=discovery.k8s.io,resources=endpointslices,verbs=list;watch
// +kubebuilder:rbac:roleName=neg,groups=networking.k8s.io,resources=ingresses,verbs=list;watch

// Options are the controller's settings.
type Options struct {
	ResyncPeriod, GCPeriod time.Duration
	// GateTimeout opens the gate of a pod that is this old. Zero means never.
	GateTimeout time.Duration
	// Adopt takes over what ingress-gce made for this cluster.
	Adopt bool
	// ClusterID overrides the id in generated names.
	ClusterID string
	// IngressClasses count beside the classes of ingress-gce.
	IngressClasses []string
	// Settle is how long the cloud may take to show a change, or to finish one
	// whose outcome nobody saw. Zero means 15 seconds.
	Settle time.Duration
}

// Controller may be run many times, one after another. No run knows what the last one saw.
type Controller struct {
	options  Options
	cloud    *gce.Client
	kube     kubernetes.Interface
	metadata metadata.Interface

	current atomic.Pointer[run]
}

// New makes no request.
func New(config *rest.Config, cloud *gce.Client, options Options) (*Controller, error) {
	if options.Settle == 0 {
		options.Settle = 15 * time.Second
	}
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	kube, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	partial, err := metadata.NewForConfig(config)
	return &Controller{options: options, cloud: cloud, kube: kube, metadata: partial}, err
}

// run is one term of work.
type run struct {
	*Controller
	cluster   plan.Cluster
	objects   *objects
	fleet     *fleet
	events    *events
	judged    judgements
	gate      *gate
	podLister podLister

	services, statuses, pods *queue
}

// Run works until the context ends. It logs to the context's logger.
func (c *Controller) Run(ctx context.Context) error {
	if err := c.awaitClearance(ctx); err != nil {
		return err
	}
	// Failing here would end the term of every controller in the process.
	var cluster plan.Cluster
	retry(ctx, "Could not identify the cluster", func(ctx context.Context) (err error) {
		cluster, err = c.identify(ctx)
		return err
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	c.recordID(ctx, cluster.ID)

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := &run{Controller: c, cluster: cluster, podLister: podLister{kube: c.kube}, events: newEvents(ctx, c.kube)}
	r.services, r.statuses, r.pods = newQueue("service", r.syncService), newQueue("status", r.syncStatus), newQueue("pod", r.syncPod)
	r.fleet, r.gate = newFleet(ctx, r), newGate(ctx, r)
	r.objects = newObjects(c.kube, c.options.IngressClasses, r.services.Add, r.pods.Add)
	c.current.Store(r)

	var tasks sync.WaitGroup
	defer func() {
		c.current.CompareAndSwap(r, nil)
		cancel()
		for _, q := range r.queues() {
			q.ShutDown()
		}
		tasks.Wait()
		r.fleet.close()
		r.gate.polls.Wait()
		r.objects.factory.Shutdown()
	}()

	surveyed := make(chan struct{})
	tasks.Go(func() { r.firstSurvey(ctx, sync.OnceFunc(func() { close(surveyed) })) })
	tasks.Go(func() { r.watchUpstream(ctx) })
	if err := r.objects.start(ctx); err != nil {
		return fmt.Errorf("reading the cluster: %w", err)
	}
	// The survey saves a request for each NEG, but is not worth a long wait.
	select {
	case <-surveyed:
	case <-time.After(2 * time.Second):
	}
	logr.FromContextOrDiscard(ctx).Info("Syncing NEGs", "clusterID", cluster.ID, "adopt", cluster.Adopt)
	for _, q := range r.queues() {
		q.start(ctx, &tasks)
	}
	tasks.Go(func() { every(ctx, c.options.ResyncPeriod, r.resync) })
	tasks.Go(func() { every(ctx, c.options.GCPeriod, r.collect) })
	if cluster.Adopt {
		tasks.Go(func() { retry(ctx, "Could not release ingress-gce's finalizers", r.releaseFinalizers) })
	}
	<-ctx.Done()
	return nil
}

func (r *run) queues() []*queue { return []*queue{r.services, r.statuses, r.pods} }
