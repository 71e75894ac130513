package trace

import (
	"errors"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
)

// need is a request that must pass before a backend which has lost its pods serves again.
type need struct {
	refs.Request
	kind  string
	stage stage
	// what names the request. With a %s, it is made for the backend's pods and for the network plugin's.
	what string
	// namespace is empty for the backend's own, and for a cluster-scoped object.
	namespace string
	// by is nil where the user depends on the backend.
	by user.Info
}

// stage says when a need arises.
type stage int

const (
	making stage = iota
	placing
	announcing
	// surrounding needs keep the cluster able to start any pod.
	surrounding
)

func request(operation registrationv1.OperationType, group, resource string) refs.Request {
	name, subresource, _ := strings.Cut(resource, "/")
	return refs.Request{
		Operation: operation, Resource: schema.GroupVersionResource{Group: group, Version: "v1", Resource: name},
		Subresource: subresource, Namespaced: name != "nodes",
	}
}

func controller(name string) user.Info {
	groups := append(serviceaccount.MakeGroupNames(metav1.NamespaceSystem), user.AllAuthenticated)
	return &user.DefaultInfo{Name: serviceaccount.MakeUsername(metav1.NamespaceSystem, name+"-controller"), Groups: groups}
}

var (
	kubelet   = &user.DefaultInfo{Name: "system:node:node", Groups: []string{user.NodesGroup, user.AllAuthenticated}}
	scheduler = &user.DefaultInfo{Name: user.KubeScheduler, Groups: []string{user.AllAuthenticated}}
	manager   = &user.DefaultInfo{Name: user.KubeControllerManager, Groups: []string{user.AllAuthenticated}}
)

const (
	create = registrationv1.Create
	update = registrationv1.Update
	leases = "coordination.k8s.io"

	sliceUpdates = "the updates of its EndpointSlices"
)

var needs = []need{
	{request(create, "", "pods"), "Pod", making, "the creation of %s", "", nil},
	{request(create, "", "pods/binding"), "Binding", placing, "the scheduling of %s", "", scheduler},
	{request(update, "", "pods/status"), "Pod", announcing, "the status updates of %s", "", kubelet},
	{request(create, "apps", "replicasets"), "ReplicaSet", making, "the creation of its ReplicaSets", "", controller("deployment")},
	{request(update, "apps", "replicasets"), "ReplicaSet", making, "the scaling of its ReplicaSets", "", controller("deployment")},
	{request(update, "discovery.k8s.io", "endpointslices"), "EndpointSlice", announcing, sliceUpdates, "", controller("endpointslice")},
	{request(create, leases, "leases"), "Lease", surrounding, "the leases in its namespace", "", nil},
	{request(update, leases, "leases"), "Lease", surrounding, "the leases in its namespace", "", nil},
	{request(update, leases, "leases"), "Lease", surrounding, "the control plane's leader leases", metav1.NamespaceSystem, manager},
	{request(update, leases, "leases"), "Lease", surrounding, "the nodes' heartbeats", corev1.NamespaceNodeLease, kubelet},
	{request(create, "", "nodes"), "Node", surrounding, "the registration of nodes", "", kubelet},
	{request(update, "", "nodes"), "Node", surrounding, "the updates of nodes", "", controller("node")},
	{request(update, "", "nodes/status"), "Node", surrounding, "the updates of nodes", "", kubelet},
}

// mayLockOut is decided by the webhook alone, so that most cost no read.
func mayLockOut(ref *refs.Reference) bool {
	hook := ref.Call.Admission
	return !hook.FailsOpen && ref.HasService() && !ref.Loopback() && slices.ContainsFunc(needs, func(n need) bool { return hook.RulesMatch(n.Request) })
}

// networkNamespaces are where network plugins are installed. A webhook that spares them all by name costs no search for one.
var networkNamespaces = []string{
	metav1.NamespaceSystem, "calico-system", "cilium", "cilium-system", "kube-flannel", "kube-ovn", "ovn-kubernetes",
	"openshift-multus", "openshift-ovn-kubernetes", "openshift-sdn",
}

// needObject is the object of a need, as far as plumb knows it.
type needObject struct {
	labels labels.Set
	// partial is set when the object has other labels too.
	partial bool
	// kind and name are those of the pod or workload that says more, and maker is the kind of workload, in lower case.
	kind, name, maker string
}

func workloadSubject(workload *state.Workload) needObject {
	return needObject{labels: workload.PodLabels, kind: workload.Kind, name: workload.Name, maker: strings.ToLower(workload.Kind)}
}

// podSubjects returns a Service's pods or, with none left, those that would be made.
func (w *walk) podSubjects(name types.NamespacedName, selector labels.Set) []needObject {
	pods, err := w.State.PodsSelected(name.Namespace, selector)
	if errors.Is(err, state.ErrUnread) {
		return nil
	}
	var subjects []needObject
	for _, pod := range staying(pods) {
		maker, _, _ := strings.Cut(pod.Owner, "/")
		subjects = append(subjects, needObject{labels: pod.Labels, kind: "Pod", name: pod.Name, maker: maker})
	}
	if len(subjects) > 0 {
		return subjects
	}
	workloads, _ := w.State.WorkloadsSelected(name.Namespace, selector)
	for _, workload := range workloads {
		subjects = append(subjects, workloadSubject(workload))
	}
	if len(subjects) > 0 {
		return subjects
	}
	return []needObject{{labels: selector, partial: true}}
}

// replicaSetSubjects returns nothing unless Deployments alone make the pods.
func (w *walk) replicaSetSubjects(name types.NamespacedName, selector labels.Set) []needObject {
	workloads, _ := w.State.WorkloadsSelected(name.Namespace, selector)
	var subjects []needObject
	for _, workload := range workloads {
		if workload.Kind != "Deployment" {
			return nil
		}
		subjects = append(subjects, needObject{labels: workload.PodLabels})
	}
	return subjects
}

func staying(pods []*state.Pod) []*state.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *state.Pod) bool { return pod.Leaving })
}
