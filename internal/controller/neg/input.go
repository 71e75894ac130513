package neg

import (
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/negspec"
)

// input gathers what a Service's plan depends on, and subscribes the Service to changes in that.
// requeueAfter is when time alone may change it. It must not be called twice at once for one Service.
func (o *objects) input(name types.NamespacedName, cluster plan.Cluster, known plan.Known) (in plan.Input, requeueAfter time.Duration) {
	// Each subscription comes before the read of its cache, so that no change falls between the two.
	hasNEGs := len(known.Serving)+len(known.NotServing) > 0
	o.withNEGs.set(name, hasNEGs)
	o.withOrphans.set(name, false)
	in = plan.Input{
		Cluster:  cluster,
		Known:    known,
		Service:  o.service(name),
		Slices:   indexed[discoveryv1.EndpointSlice](o.slices, byService, name.String()),
		Backends: o.backends.of(name),
		Topology: o.topology,
		Pods:     namespacePods{o, name},
	}
	if !requestsNEGs(in.Service) && !hasNEGs {
		o.sliceHistories.Delete(name)
		return in, 0
	}
	stored, _ := o.sliceHistories.Load(name)
	last, _ := stored.(*sliceHistory)
	history := nextSliceHistory(last, in.Service, in.Slices, hasNEGs)
	o.sliceHistories.Store(name, history)
	if in.Service == nil {
		return in, 0
	}

	if in.AwaitsSlices() || time.Since(history.redistributed) < sliceGrace {
		in.Unlisted = o.unlistedIPs(in)
	}
	if len(in.Unlisted) > 0 {
		requeueAfter = time.Second / 4
	}
	return in, requeueAfter
}

// unlistedIPs returns the IPs of the live pods that may belong to the Service, and that none of its slices has.
func (o *objects) unlistedIPs(in plan.Input) sets.Set[string] {
	ips := sets.New[string]()
	for _, pod := range indexed[corev1.Pod](o.pods, cache.NamespaceIndex, in.Service.Namespace) {
		// Without a selector, any pod in the namespace may be an endpoint.
		mayBelong := len(in.Service.Spec.Selector) == 0 || selects(in.Service, pod)
		if mayBelong && !negspec.TerminatingOrDone(pod) {
			for _, ip := range pod.Status.PodIPs {
				ips.Insert(ip.IP)
			}
		}
	}
	for _, slice := range in.Slices {
		for _, endpoint := range slice.Endpoints {
			ips.Delete(endpoint.Addresses...)
		}
	}
	return ips
}

// namespacePods gives the plan of one Service the cached pods of its namespace.
type namespacePods struct {
	objects *objects
	service types.NamespacedName
}

func (n namespacePods) All() []*corev1.Pod {
	n.objects.withOrphans.set(n.service, true)
	return indexed[corev1.Pod](n.objects.pods, cache.NamespaceIndex, n.service.Namespace)
}

func (n namespacePods) Version(name, ip string) string {
	pod := cached[corev1.Pod](n.objects.pods, types.NamespacedName{Namespace: n.service.Namespace, Name: name})
	if pod == nil || negspec.TerminatingOrDone(pod) || !hasIP(pod, ip) {
		return ""
	}
	return pod.ResourceVersion
}

// sliceGrace is how long Kubernetes gets to list a live pod in a slice again.
const sliceGrace = 10 * time.Second

// sliceHistory notices when a Service's pods may be missing from its slices for a moment. When a slice is deleted,
// its ports change or the Service is recreated, Kubernetes redistributes the pods one slice at a time.
type sliceHistory struct {
	// serviceUID is empty while the Service does not exist.
	serviceUID types.UID
	// slices has a key for each slice that has had endpoints: its UID and ports.
	slices sets.Set[string]
	// redistributed is when pods last began to move between slices. A recreation counts as that too.
	redistributed time.Time
}

// nextSliceHistory adds the present state to a history. last is nil for a Service that is seen for the first time.
func nextSliceHistory(last *sliceHistory, service *corev1.Service, current []*discoveryv1.EndpointSlice, hasNEGs bool) *sliceHistory {
	if service == nil {
		return &sliceHistory{}
	}
	if last == nil {
		last = &sliceHistory{serviceUID: service.UID}
		if hasNEGs {
			// The NEGs may be older than the Service, if that was recreated just before the controller started.
			last.redistributed = service.CreationTimestamp.Time
		}
	}
	next := &sliceHistory{serviceUID: service.UID, slices: sets.New[string](), redistributed: last.redistributed}
	for _, slice := range current {
		// A slice that was always empty has no pods to lose.
		key := sliceKey(slice)
		if len(slice.Endpoints) > 0 || last.slices.Has(key) {
			next.slices.Insert(key)
		}
	}
	if last.serviceUID != service.UID || !next.slices.IsSuperset(last.slices) {
		next.redistributed = time.Now()
	}
	return next
}

func sliceKey(slice *discoveryv1.EndpointSlice) string {
	fields := []string{string(slice.UID)}
	for _, port := range slice.Ports {
		fields = append(fields, ptr.Deref(port.Name, ""), strconv.Itoa(int(ptr.Deref(port.Port, 0))))
	}
	return strings.Join(fields, " ")
}
