package state

import (
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
)

// Overlay makes the store what it would be once the release was applied and the
// controllers had done their work. Later reads leave what it wrote alone.
func (s *Store) Overlay(release *Release) {
	s.changedBy, s.certificates = map[types.NamespacedName]*refs.Source{}, map[string][]*Certificate{}
	s.withoutNamespace, s.unknownSecrets = sets.New[string](), map[types.NamespacedName]string{}
	for _, secret := range release.UnknownSecrets {
		s.unknownSecrets[secret.NamespacedName] = secret.Object
	}
	s.overlayReferrers(release.Referrers)
	for _, other := range release.Others {
		s.tables[other.Type].pinObject(other.Object)
	}
	for _, certificate := range release.Certificates {
		s.certificates[certificate.Namespace] = append(s.certificates[certificate.Namespace], certificate.Object)
	}
	for _, service := range release.Services {
		s.overlayService(service.NamespacedName, service.Object)
	}
	s.overlayWorkloads(release.Workloads)
	s.overlaySlices()
}

func (s *Store) overlayReferrers(referrers []*refs.Referrer) {
	merges := map[*resource.Type]func(live, fromFile *refs.Referrer){}
	for _, kind := range s.schema.Referrers {
		merges[kind.Type] = kind.Merge
	}
	for _, referrer := range referrers {
		t, merge := s.referrers[referrer.Kind], merges[referrer.Kind]
		live := t.one(referrer.Namespace, referrer.Name)
		// An apply keeps the age of an object that exists, and ignores any that a file gives.
		referrer.Created = 0
		if live != nil {
			referrer.Created = live.Created
		}
		if live != nil && merge != nil {
			merge(live, referrer)
		}
		t.pin(referrer.Namespace, referrer.Name, referrer.Name, referrer)
	}
}

func (s *Store) overlayService(name types.NamespacedName, service *Service) {
	live := s.services.one(name.Namespace, name.Name)
	service.Unapplied = live == nil || live.Unapplied
	if live != nil {
		service.Exposure = live.Exposure
	}
	if service.Unapplied || !sameSelectorAndPorts(live, service) {
		s.changedBy[name] = service.Source
	}
	if service.Source != nil && service.Source.GuessedNamespace {
		s.withoutNamespace.Insert(name.Name)
	}
	s.services.pin(name.Namespace, name.Name, name.Name, service)
}

// overlaySlices replaces the EndpointSlices of each Service that the release changes with predicted ones.
func (s *Store) overlaySlices() {
	predicted := make(map[types.NamespacedName][]*Slice, len(s.changedBy))
	for name := range s.changedBy {
		if service := s.services.one(name.Namespace, name.Name); len(service.Selector) > 0 {
			predicted[name] = predictSlices(service, s.pods.labelIndex(name.Namespace).matching(service.Selector))
		}
	}
	for name, newSlices := range predicted {
		for _, old := range s.slices.rows(named(name)) {
			if old.value.Managed {
				s.slices.pinDeleted(old.namespace, old.name)
			}
		}
		for _, slice := range newSlices {
			s.slices.pin(name.Namespace, name.Name+"/"+slice.Endpoints[0].Pod, name.Name, slice)
		}
	}
}

func sameSelectorAndPorts(a, b *Service) bool {
	return maps.Equal(a.Selector, b.Selector) && reflect.DeepEqual(declaredPorts(a), declaredPorts(b))
}

// declaredPorts are a Service's ports without what the API server assigns.
func declaredPorts(service *Service) []corev1.ServicePort {
	ports := slices.Clone(service.Ports)
	for i := range ports {
		ports[i].NodePort = 0
	}
	return ports
}

// overlayWorkloads replaces workloads' pods, and notes the Services that select them, before or after.
func (s *Store) overlayWorkloads(planned []Named[*Template]) {
	// Every change drops the label index, so all lookups come before the first change.
	latest := map[string]Named[*Template]{}
	for _, p := range planned {
		latest[p.Namespace+"/"+p.Object.String()] = p
	}
	before, after := map[*Template][]*Pod{}, map[*Template][]*Pod{}
	sources := map[*Pod]*refs.Source{}
	for _, p := range latest {
		before[p.Object], after[p.Object] = s.rollOut(p.Namespace, p.Object)
		for _, pod := range slices.Concat(before[p.Object], after[p.Object]) {
			sources[pod] = p.Object.Source
		}
	}
	s.markServicesChanged(sources)
	for _, p := range latest {
		for _, pod := range before[p.Object] {
			s.pods.pinDeleted(p.Namespace, pod.Name)
		}
		for _, pod := range after[p.Object] {
			s.pods.pin(p.Namespace, pod.Name, pod.Name, pod)
		}
		t, name := s.workloadTableAndName(&p.Object.Workload)
		t.pin(p.Namespace, name, name, &p.Object.Workload)
	}
	s.markServicesChanged(sources)
}

// workloadTableAndName returns the table and the name under which a workload is kept.
// Kinds that have no table of their own, such as Jobs, share the last one.
func (s *Store) workloadTableAndName(workload *Workload) (_ *table[*Workload], name string) {
	for _, t := range s.workloads {
		if t.kind.Kind == workload.Kind {
			return t, workload.Name
		}
	}
	return s.workloads[len(s.workloads)-1], workload.String()
}

// markServicesChanged marks each Service that selects one of the pods as changed by that pod's file.
func (s *Store) markServicesChanged(sources map[*Pod]*refs.Source) {
	for _, service := range s.services.rows(resource.Scope{}) {
		name := types.NamespacedName{Namespace: service.namespace, Name: service.name}
		if s.changedBy[name] != nil || len(service.value.Selector) == 0 {
			continue
		}
		for _, pod := range s.pods.labelIndex(name.Namespace).matching(service.value.Selector) {
			if sources[pod] != nil {
				s.changedBy[name] = sources[pod]
			}
		}
	}
}

// rollOut returns a workload's pods now, and after the template is applied. A pod that
// is there keeps its health and the labels that it got at run time: files show neither.
func (s *Store) rollOut(namespace string, template *Template) (before, after []*Pod) {
	t, name := s.workloadTableAndName(&template.Workload)
	live := t.one(namespace, name)
	podsWith := func(podLabels labels.Set) []*Pod {
		return slices.DeleteFunc(s.pods.labelIndex(namespace).matching(podLabels), func(pod *Pod) bool { return !template.mayOwn(pod) })
	}
	switch {
	case live != nil:
		before = podsWith(live.PodLabels)
		if template.NoReplicaCount {
			template.Wanted = live.Wanted
		}
	case len(template.Selector) > 0:
		before = ActivePods(podsWith(template.Selector))
		if len(before) > 0 {
			live = &Workload{PodLabels: template.Selector, Wanted: int32(len(before))}
		}
	}
	switch {
	case template.Wanted == 0:
		return before, nil
	case live == nil || live.Wanted == 0:
		return before, template.Pods
	case len(before) == 0 && !maps.Equal(live.PodLabels, template.PodLabels):
		return nil, template.Pods
	}
	for _, old := range before {
		pod := *old
		pod.Ports, pod.Secrets, pod.Labels = template.Pods[0].Ports, template.Pods[0].Secrets, maps.Clone(old.Labels)
		pod.UDPPorts = template.Pods[0].UDPPorts
		maps.DeleteFunc(pod.Labels, func(key, _ string) bool { return live.PodLabels.Has(key) })
		pod.Labels = labels.Merge(pod.Labels, template.PodLabels)
		after = append(after, &pod)
	}
	return before, after
}

// podControllerKinds gives the kind that controls a workload's pods, for the workloads that [Pod.Owner] never names.
var podControllerKinds = map[string]string{
	"Rollout": "ReplicaSet", "ReplicaSet": "ReplicaSet",
	"DeploymentConfig": "ReplicationController", "ReplicationController": "ReplicationController",
	"CronJob": "Job", "Job": "Job",
}

// mayOwn reports whether a pod with the workload's labels can be one of its own. A Job's pods often share an app's labels.
func (t *Template) mayOwn(pod *Pod) bool {
	if pod.Owner != "" {
		return pod.Owner == t.String()
	}
	return pod.ControllerKind == "" || pod.ControllerKind == podControllerKinds[t.Kind]
}

// predictSlices does the EndpointSlice controller's work, with a slice for each pod and its name for an address.
func predictSlices(service *Service, pods []*Pod) []*Slice {
	var predicted []*Slice
	for _, pod := range pods {
		if pod.Inactive {
			continue
		}
		slice := &discoveryv1.EndpointSlice{AddressType: service.Family, Endpoints: []discoveryv1.Endpoint{{
			Addresses:  []string{pod.Name},
			TargetRef:  &corev1.ObjectReference{Kind: "Pod", Name: pod.Name},
			Conditions: discoveryv1.EndpointConditions{Ready: new(pod.Ready || service.PublishesNotReady), Serving: &pod.Ready},
		}}}
		for _, port := range service.Ports {
			if number, ok := pod.ForProtocol(port.Protocol).PortNumber(port.TargetPort); ok {
				slice.Ports = append(slice.Ports, discoveryv1.EndpointPort{Name: &port.Name, Protocol: &port.Protocol, Port: &number})
			}
		}
		kept := NewSlice(slice)
		kept.Managed = true
		predicted = append(predicted, kept)
	}
	return predicted
}

// pin writes an object that no read may replace.
func (t *table[T]) pin(namespace, name, key string, value T) {
	t.pinDeleted(namespace, name)
	t.put(row[T]{namespace, name, key, value})
}

// pinDeleted removes an object that no read may bring back.
func (t *table[T]) pinDeleted(namespace, name string) {
	t.remove(namespace, name)
	if !t.complete {
		t.pinned.Insert(types.NamespacedName{Namespace: namespace, Name: name})
	}
}

func (t *table[T]) pinObject(object resource.Object) {
	r := t.row(object)
	if t.fromFile != nil {
		t.fromFile(r.value)
	}
	t.pin(r.namespace, r.name, r.key, r.value)
}

func (t *table[T]) isPinned(r row[T]) bool {
	return t.pinned.Has(types.NamespacedName{Namespace: r.namespace, Name: r.name})
}
