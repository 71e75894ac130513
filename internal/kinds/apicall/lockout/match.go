package lockout

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// blockedRequest is a need that a webhook intercepts, with its namespace and description filled in.
type blockedRequest need

// blockedRequests returns the needs of a backend that a webhook certainly intercepts, and whether it may intercept more.
// It asks the state only for what the webhook's own fields leave open.
func (s search) blockedRequests(hook *refs.Admission, backend types.NamespacedName) (blocked []blockedRequest, uncertain bool) {
	try := func(n need, objects func() []object) {
		switch s.intercepts(hook, n, objects) {
		case refs.Yes:
			blocked = append(blocked, blockedRequest(n))
		case refs.Maybe:
			uncertain = true
		}
	}
	for _, n := range needs {
		if !hook.RulesMatch(n.Request) {
			continue
		}
		own := n
		own.namespace = text.If(n.Namespaced, cmp.Or(n.namespace, backend.Namespace))
		own.description += text.If(n.aboutPods(), " its pods")
		try(own, func() []object { return s.objectsOf(hook, n, backend) })
		if !n.aboutPods() {
			continue
		}
		plugins, err := s.networkPlugins(hook)
		uncertain = uncertain || err != nil
		for _, plugin := range plugins {
			ofPlugin := n
			ofPlugin.stage, ofPlugin.namespace = clusterWide, plugin.Namespace
			ofPlugin.description += " the pods of the network's DaemonSet " + plugin.String()
			try(ofPlugin, func() []object { return []object{podOfWorkload(plugin.Object)} })
		}
	}
	return blocked, uncertain
}

// networkNamespaces are where network plugins are installed. A webhook that spares them all by name costs no search for one.
var networkNamespaces = []string{
	metav1.NamespaceSystem, "calico-system", "cilium", "cilium-system", "kube-flannel", "kube-ovn", "ovn-kubernetes",
	"openshift-multus", "openshift-ovn-kubernetes", "openshift-sdn",
}

func (s search) networkPlugins(hook *refs.Admission) ([]state.Named[*state.Workload], error) {
	if !slices.ContainsFunc(networkNamespaces, func(name string) bool { return refs.SelectsByName(hook.Namespaces, name) != refs.No }) {
		return nil, nil
	}
	return s.State.NetworkPlugins()
}

// intercepts is Yes only if the webhook sees the request for every object, since one pod that starts ends a lock-out.
func (s search) intercepts(hook *refs.Admission, n need, objects func() []object) refs.Certainty {
	answer := refs.Yes
	if n.Namespaced {
		answer = SelectsNamespace(s.State, hook, n.namespace)
	}
	if answer == refs.No {
		return refs.No
	}
	all := objects()
	if len(all) == 0 {
		return refs.No
	}
	for _, o := range all {
		if n.kind == "Binding" {
			// The scheduler does not copy a pod's labels to it.
			o = object{}
		}
		answer = min(answer, refs.Selects(hook.Objects, o.labels, o.hasOtherLabels))
		if answer != refs.No && hook.Conditional {
			answer = min(answer, hook.ConditionsMatch(s.write(hook, n, o)))
		}
	}
	return answer
}

// SelectsNamespace tests a webhook's namespaceSelector. It reads the Namespace only if its name does not decide.
func SelectsNamespace(view *state.View, hook *refs.Admission, namespace string) refs.Certainty {
	if byName := refs.SelectsByName(hook.Namespaces, namespace); byName != refs.Maybe {
		return byName
	}
	actual, err := view.NamespaceLabels(namespace)
	if actual != nil {
		return refs.Selects(hook.Namespaces, *actual, false)
	}
	if errors.Is(err, state.ErrUnread) {
		// Nothing more should be read until it is known to matter.
		return refs.No
	}
	return refs.Maybe
}

// write is the request that a webhook's match conditions would see.
func (s search) write(hook *refs.Admission, n need, o object) refs.Write {
	write := refs.Write{Request: n.Request, Kind: n.kind, Namespace: n.namespace, User: n.user, Known: refs.KnownLabels}
	write.Object = &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: n.namespace, Labels: o.labels}}
	if o.hasOtherLabels {
		write.Known = refs.KnownNamespace
	}
	switch {
	case n.user != nil || n.kind == "Lease":
	case o.ownerKind == "statefulset":
		write.User = controller("statefulset")
	case o.ownerKind == "daemonset":
		write.User = controller("daemon-set")
	default:
		write.User = controller("replicaset")
	}
	if n.kind != "Pod" || !hook.ReadsWholeObject() {
		return write
	}
	if template := s.State.PodTemplate(o.kind, types.NamespacedName{Namespace: n.namespace, Name: o.name}); template != nil {
		pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		pod.Namespace, pod.Labels = n.namespace, labels.Merge(nil, o.labels)
		write.Object, write.Known = pod, refs.KnownWhole
	}
	return write
}

// object is what a needed request is about, as far as plumb knows it.
type object struct {
	labels         labels.Set
	hasOtherLabels bool
	// kind and name are those of the pod or workload that says more. ownerKind is the kind of workload, in lower case.
	kind, name, ownerKind string
}

func podOfWorkload(workload *state.Workload) object {
	return object{labels: workload.PodLabels, kind: workload.Kind, name: workload.Name, ownerKind: strings.ToLower(workload.Kind)}
}

// objectsOf is empty where the backend does not have the need.
func (s search) objectsOf(hook *refs.Admission, n need, backend types.NamespacedName) []object {
	service, _ := s.State.Service(backend)
	looksAtObject := hook.Conditional || !hook.Objects.Empty()
	switch {
	case service == nil || len(service.Selector) == 0:
		// Nothing says that pods of this cluster are behind it.
		return nil
	case n.kind == "ReplicaSet":
		return s.replicaSetsOf(backend.Namespace, service.Selector)
	case n.kind == "Pod" && looksAtObject:
		return s.podsOf(backend.Namespace, service.Selector)
	}
	return []object{{hasOtherLabels: true}}
}

// podsOf returns a Service's pods or, with none left, those that would be created.
func (s search) podsOf(namespace string, selector labels.Set) (objects []object) {
	pods, err := s.State.PodsSelected(namespace, selector)
	if errors.Is(err, state.ErrUnread) {
		return nil
	}
	for _, pod := range state.ActivePods(pods) {
		ownerKind, _, _ := strings.Cut(pod.Owner, "/")
		objects = append(objects, object{labels: pod.Labels, kind: "Pod", name: pod.Name, ownerKind: ownerKind})
	}
	if len(objects) > 0 {
		return objects
	}
	workloads, _ := s.State.WorkloadsSelected(namespace, selector)
	for _, workload := range workloads {
		objects = append(objects, podOfWorkload(workload))
	}
	if len(objects) > 0 {
		return objects
	}
	return []object{{labels: selector, hasOtherLabels: true}}
}

// replicaSetsOf returns nothing unless Deployments alone create the pods.
func (s search) replicaSetsOf(namespace string, selector labels.Set) (objects []object) {
	workloads, _ := s.State.WorkloadsSelected(namespace, selector)
	for _, workload := range workloads {
		if workload.Kind != "Deployment" {
			return nil
		}
		objects = append(objects, object{labels: workload.PodLabels})
	}
	return objects
}
