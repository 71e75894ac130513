package neg

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/resource"
)

// podMembership is how far a pod has got into the NEGs of the Services that select it.
type podMembership struct {
	// negs are all those of the Services, in every zone: the first pod in a new zone
	// must wait for its NEG to join the backend service that has the others.
	negs     []plan.Ref
	attached []plan.Placement
	// waitReason says why the pod is not, or not yet, in one of them.
	waitReason string
	// incomplete is set when a Service has no usable plan, so that the pod may have further NEGs.
	incomplete bool
}

// waitFor records a reason to wait. Of several it keeps the last in sort order, so that the order of the Services does not matter.
func (m *podMembership) waitFor(format string, args ...any) {
	m.waitReason = max(m.waitReason, fmt.Sprintf(format, args...))
}

func (r *run) membershipOf(pod *corev1.Pod) podMembership {
	var m podMembership
	for _, service := range r.objects.syncedServices(pod.Namespace) {
		name := resource.NameOf(service)
		last := r.plans.get(name)
		inSlices := last != nil && last.plan.Placements[pod.Name] != nil
		if !selects(service, pod) && !inSlices {
			continue
		}
		if !last.isFor(service) {
			m.incomplete = true
			continue
		}
		m.addService(pod, name, last.plan, r.manager)
	}
	slices.SortFunc(m.negs, compareRefs)
	slices.SortFunc(m.attached, func(a, b plan.Placement) int { return compareRefs(a.Ref, b.Ref) })
	return m
}

func (m *podMembership) addService(pod *corev1.Pod, service types.NamespacedName, wanted *plan.Service, manager *syncerManager) {
	const notAnEndpoint = "Waiting for the pod to become an endpoint of Service %s."
	synced := wanted.Synced()
	m.negs = append(m.negs, synced...)
	problemLeavesNoNEG := wanted.Problem != nil && len(wanted.Groups) == 0
	switch {
	case wanted.Undetermined || problemLeavesNoNEG:
		m.incomplete = true
		m.waitFor("Service %s cannot be processed: %s.", service.Name, wanted.Problem)
	case wanted.Skipped[pod.Name] != "":
		m.waitFor("The pod cannot be put in a NEG: %s.", wanted.Skipped[pod.Name])
	case len(synced) > 0 && wanted.Placements[pod.Name] == nil:
		m.waitFor(notAnEndpoint, service.Name)
	}
	for _, placement := range wanted.Placements[pod.Name] {
		// The slice may still list an earlier pod of this name.
		if !hasIP(pod, placement.Endpoint.IP) {
			m.waitFor(notAnEndpoint, service.Name)
			continue
		}
		attached, err := manager.isAttached(service, placement)
		switch {
		case attached:
			m.attached = append(m.attached, placement)
		case err != nil:
			m.waitFor("The pod cannot be attached to NEG %s: %s", placement.Ref, err)
		default:
			m.waitFor("Waiting for the pod to be attached to NEG %s.", placement.Ref)
		}
	}
}
