// Package neg keeps Google Cloud network endpoint groups in sync with Services.
//
// Each change to a Service, its EndpointSlices, its Ingresses or the nodes gives a new plan.Service. The syncerManager
// passes that to one syncer for each zonal NEG, which compares it with the cloud and makes the API calls.
// The status annotation, the readiness gate and garbage collection read the plans and the syncers.
package neg

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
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
	// IngressClasses are the classes whose Ingresses get NEGs, besides ingress-gce's.
	IngressClasses []string
	// PropagationDelay is how long the cloud may take to show a change, or to finish one
	// whose reply was lost. Zero means 15 seconds.
	PropagationDelay time.Duration
}

// Controller syncs NEGs. It may be run many times, one after another, and keeps no state between runs.
type Controller struct {
	options  Options
	cloud    *gce.Client
	kube     kubernetes.Interface
	metadata metadata.Interface
	dynamic  dynamic.Interface

	current atomic.Pointer[run]
}

// New returns a Controller, without making a request.
func New(config *rest.Config, cloud *gce.Client, options Options) (*Controller, error) {
	if options.PropagationDelay == 0 {
		options.PropagationDelay = 15 * time.Second
	}
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	kube, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	custom, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	partial, err := metadata.NewForConfig(config)
	return &Controller{options: options, cloud: cloud, kube: kube, metadata: partial, dynamic: custom}, err
}

// run is the state of one call to Run.
type run struct {
	*Controller
	cluster   plan.Cluster
	objects   *objects
	plans     servicePlans
	manager   *syncerManager
	poller    *healthPoller
	events    *events
	podLister podLister
	svcNEGs   svcNEGCache
	// waitingPods maps a pod's name to its *waitingPod.
	waitingPods sync.Map

	services, statuses, pods *queue
}

func (c *Controller) newRun(ctx context.Context, cluster plan.Cluster, events *events) (*run, error) {
	r := &run{Controller: c, cluster: cluster, podLister: podLister{kube: c.kube}, events: events}
	r.services = newQueue("service", r.syncService)
	r.statuses = newQueue("status", r.syncStatus)
	r.pods = newQueue("pod", r.syncPod)
	r.manager = newSyncerManager(ctx, r)
	r.poller = newHealthPoller(ctx, r)
	var err error
	r.objects, err = newObjects(c.kube, c.options.IngressClasses, r.services.Add, r.pods.Add)
	return r, err
}

// Run works until the context ends. It logs to the context's logger.
func (c *Controller) Run(ctx context.Context) error {
	if err := c.awaitPreflight(ctx); err != nil {
		return err
	}
	// Returning an error here would stop every controller in the process.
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
	r, err := c.newRun(ctx, cluster, newEvents(ctx, c.kube))
	if err != nil {
		return err
	}
	c.current.Store(r)

	var tasks sync.WaitGroup
	defer func() {
		c.current.CompareAndSwap(r, nil)
		cancel()
		for _, q := range r.queues() {
			q.ShutDown()
		}
		tasks.Wait()
		r.manager.close()
		r.poller.requests.Wait()
		r.objects.factory.Shutdown()
	}()

	listed := make(chan struct{})
	tasks.Go(func() { r.listNEGsAtStart(ctx, sync.OnceFunc(func() { close(listed) })) })
	tasks.Go(func() { r.pauseForIngressGCE(ctx) })
	if err := r.objects.start(ctx); err != nil {
		return fmt.Errorf("reading the cluster: %w", err)
	}
	// No status may name a NEG before its ServiceNetworkEndpointGroup exists, so this comes before the queues.
	watchSvcNEGs := func(ctx context.Context) {
		retry(ctx, "Could not list ServiceNetworkEndpointGroups", func(ctx context.Context) error { return r.watchSvcNEGs(ctx, &tasks) })
	}
	watchSvcNEGs(ctx)
	tasks.Go(func() { every(ctx, c.options.GCPeriod, watchSvcNEGs) })
	// The list saves a request for each NEG, but is not worth a long wait.
	select {
	case <-listed:
	case <-time.After(2 * time.Second):
	}
	logr.FromContextOrDiscard(ctx).Info("Syncing NEGs", "clusterID", cluster.ID, "adopt", cluster.Adopt)
	for _, q := range r.queues() {
		q.start(ctx, &tasks)
	}
	tasks.Go(func() { every(ctx, c.options.ResyncPeriod, r.resync) })
	tasks.Go(func() { every(ctx, c.options.GCPeriod, r.collectGarbage) })
	if cluster.Adopt {
		tasks.Go(func() { retry(ctx, "Could not remove ingress-gce's finalizers", r.removeFinalizers) })
	}
	<-ctx.Done()
	return nil
}

func (r *run) queues() []*queue { return []*queue{r.services, r.statuses, r.pods} }
