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

// sliceGrace is how long Kubernetes gets to list a live pod again.
const sliceGrace = 10 * time.Second

// layout is a Service's slices and their ports. When a slice is deleted or its ports
// change, Kubernetes deals the pods out anew, one slice at a time, and some are in none.
type layout struct {
	slices sets.Set[string]
	upset  time.Time
}

// input gathers what a Service's plan depends on. recheck is when time alone may change that.
// It must not be called twice at once for one Service.
func (o *objects) input(name types.NamespacedName, cluster plan.Cluster, serving map[plan.Ref]int32) (in plan.Input, recheck time.Duration) {
	in = plan.Input{
		Cluster: cluster, Serving: serving, Service: o.service(name), Backends: o.backends.of(name), Topology: o.topology,
		Slices: indexed[discoveryv1.EndpointSlice](o.slices, byService, name.String()),
	}
	if !asks(in.Service) {
		o.layouts.Delete(name)
		return in, 0
	}
	stored, known := o.layouts.Load(name)
	last, _ := stored.(layout)
	now := layout{slices: sets.New[string](), upset: last.upset}
	for _, slice := range in.Slices {
		shape := []string{string(slice.UID)}
		for _, port := range slice.Ports {
			shape = append(shape, ptr.Deref(port.Name, ""), strconv.Itoa(int(ptr.Deref(port.Port, 0))))
		}
		// An empty slice has no pods to lose.
		if len(slice.Endpoints) > 0 || last.slices.Has(strings.Join(shape, " ")) {
			now.slices.Insert(strings.Join(shape, " "))
		}
	}
	if !now.slices.IsSuperset(last.slices) || !known && len(in.Slices) == 0 {
		now.upset = time.Now()
	}
	o.layouts.Store(name, now)
	if time.Since(now.upset) < sliceGrace {
		if in.Unlisted = o.unlisted(in); len(in.Unlisted) > 0 {
			recheck = time.Second / 4
		}
	}
	return in, recheck
}

// unlisted returns the IPs of a Service's live pods that none of its slices has.
func (o *objects) unlisted(in plan.Input) sets.Set[string] {
	ips := sets.New[string]()
	for _, pod := range indexed[corev1.Pod](o.pods, cache.NamespaceIndex, in.Service.Namespace) {
		if selects(in.Service, pod) && !negspec.Leaving(pod) {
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
