package trace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
)

// block is a need that a webhook intercepts.
type block struct {
	what, namespace string
	stage           stage
}

// blocks returns what a webhook certainly intercepts of the needs of a Service's backend, and whether it may intercept more.
// It asks the state only for what the webhook's own fields leave open.
func (w *walk) blocks(hook *refs.Admission, backend types.NamespacedName) (found []block, doubt bool) {
	weigh := func(n need, what, namespace string, subjects func() []needObject) {
		switch w.intercepts(hook, n, namespace, subjects) {
		case refs.Yes:
			found = append(found, block{what, namespace, n.stage})
		case refs.Maybe:
			doubt = true
		}
	}
	for _, n := range needs {
		if !hook.RulesMatch(n.Request) {
			continue
		}
		namespace := ifSo(n.Namespaced, cmp.Or(n.namespace, backend.Namespace))
		subjects := func() []needObject { return w.subjects(hook, n, backend) }
		if !strings.Contains(n.what, "%s") {
			weigh(n, n.what, namespace, subjects)
			continue
		}
		weigh(n, fmt.Sprintf(n.what, "its pods"), namespace, subjects)
		n.stage = surrounding
		plugins, err := w.networkPlugins(hook)
		doubt = doubt || err != nil
		for _, plugin := range plugins {
			weigh(n, fmt.Sprintf(n.what, "the pods of the network's DaemonSet "+plugin.String()), plugin.Namespace, func() []needObject {
				return []needObject{workloadSubject(plugin.Object)}
			})
		}
	}
	return found, doubt
}

func (w *walk) networkPlugins(hook *refs.Admission) ([]state.Planned[*state.Workload], error) {
	if !slices.ContainsFunc(networkNamespaces, func(name string) bool { return refs.SelectsByName(hook.Namespaces, name) != refs.No }) {
		return nil, nil
	}
	return w.State.NetworkPlugins()
}

// subjects is empty where the backend does not have the need.
func (w *walk) subjects(hook *refs.Admission, n need, backend types.NamespacedName) []needObject {
	service, _ := w.State.Service(backend)
	switch {
	case service == nil || len(service.Selector) == 0:
		// Nothing says that pods of this cluster are behind it.
		return nil
	case n.kind == "ReplicaSet":
		return w.replicaSetSubjects(backend, service.Selector)
	case n.kind == "Pod" && (hook.Conditional || !hook.Objects.Empty()):
		return w.podSubjects(backend, service.Selector)
	}
	return []needObject{{partial: true}}
}

// intercepts is Yes only if the webhook sees the request for every subject, since one pod that starts ends a lock-out.
func (w *walk) intercepts(hook *refs.Admission, n need, namespace string, subjects func() []needObject) refs.Certainty {
	answer := refs.Yes
	if n.Namespaced {
		answer = SelectsNamespace(w.State, hook, namespace)
	}
	if answer == refs.No {
		return refs.No
	}
	all := subjects()
	if len(all) == 0 {
		return refs.No
	}
	for _, s := range all {
		if n.kind == "Binding" {
			// The scheduler does not copy a pod's labels to it.
			s = needObject{}
		}
		if answer = min(answer, refs.Selects(hook.Objects, s.labels, s.partial)); answer != refs.No && hook.Conditional {
			answer = min(answer, hook.ConditionsMatch(w.write(hook, n, namespace, s)))
		}
	}
	return answer
}

// SelectsNamespace tests a webhook's namespaceSelector. It wants the Namespace only if its name does not decide.
func SelectsNamespace(view *state.View, hook *refs.Admission, namespace string) refs.Certainty {
	answer := refs.SelectsByName(hook.Namespaces, namespace)
	if answer != refs.Maybe {
		return answer
	}
	switch all, err := view.NamespaceLabels(namespace); {
	case all != nil:
		return refs.Selects(hook.Namespaces, *all, false)
	case errors.Is(err, state.ErrUnread):
		// So that nothing more is read until it is known to matter.
		return refs.No
	}
	return refs.Maybe
}

func (w *walk) write(hook *refs.Admission, n need, namespace string, s needObject) refs.Write {
	write := refs.Write{Request: n.Request, Kind: n.kind, Namespace: namespace, User: n.by, Known: refs.KnownLabels}
	write.Object = &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Labels: s.labels}}
	if s.partial {
		write.Known = refs.KnownNamespace
	}
	switch {
	case n.by != nil || n.kind == "Lease":
	case s.maker == "statefulset":
		write.User = controller("statefulset")
	case s.maker == "daemonset":
		write.User = controller("daemon-set")
	default:
		write.User = controller("replicaset")
	}
	if n.kind != "Pod" || !hook.ReadsWholeObject() {
		return write
	}
	if whole := w.State.Blueprint(s.kind, types.NamespacedName{Namespace: namespace, Name: s.name}); whole != nil {
		pod := &corev1.Pod{ObjectMeta: whole.ObjectMeta, Spec: whole.Spec}
		pod.Namespace, pod.Labels = namespace, labels.Merge(nil, s.labels)
		write.Object, write.Known = pod, refs.KnownWhole
	}
	return write
}
