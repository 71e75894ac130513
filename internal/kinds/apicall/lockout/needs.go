package lockout

import (
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/kubeplumb/plumb/internal/refs"
)

// need is a request that must pass before a backend which has lost its pods serves again.
type need struct {
	refs.Request
	kind  string
	stage stage
	// description names the request. For a request about pods, whose pods they are follows it.
	description string
	// namespace is empty for the backend's own, and for a cluster-scoped object.
	namespace string
	// user is nil where it depends on the backend.
	user user.Info
}

// stage says when in a restart a need arises.
type stage int

const (
	creatingPods stage = iota
	schedulingPods
	reportingReady
	// clusterWide needs keep the cluster able to start any pod.
	clusterWide
)

const (
	create    = registrationv1.Create
	update    = registrationv1.Update
	leases    = "coordination.k8s.io"
	sliceKind = "EndpointSlice"
)

var needs = []need{
	{request(create, "", "pods"), "Pod", creatingPods, "the creation of", "", nil},
	{request(create, "", "pods/binding"), "Binding", schedulingPods, "the scheduling of", "", scheduler},
	{request(update, "", "pods/status"), "Pod", reportingReady, "the status updates of", "", kubelet},
	{request(create, "apps", "replicasets"), "ReplicaSet", creatingPods, "the creation of its ReplicaSets", "", controller("deployment")},
	{request(update, "apps", "replicasets"), "ReplicaSet", creatingPods, "the scaling of its ReplicaSets", "", controller("deployment")},
	{
		request(update, "discovery.k8s.io", "endpointslices"), sliceKind, reportingReady,
		"the updates of its EndpointSlices", "", controller("endpointslice"),
	},
	{request(create, leases, "leases"), "Lease", clusterWide, "the leases in its namespace", "", nil},
	{request(update, leases, "leases"), "Lease", clusterWide, "the leases in its namespace", "", nil},
	{request(update, leases, "leases"), "Lease", clusterWide, "the control plane's leader leases", metav1.NamespaceSystem, manager},
	{request(update, leases, "leases"), "Lease", clusterWide, "the nodes' heartbeats", corev1.NamespaceNodeLease, kubelet},
	{request(create, "", "nodes"), "Node", clusterWide, "the registration of nodes", "", kubelet},
	{request(update, "", "nodes"), "Node", clusterWide, "the updates of nodes", "", controller("node")},
	{request(update, "", "nodes/status"), "Node", clusterWide, "the updates of nodes", "", kubelet},
}

var (
	kubelet   = &user.DefaultInfo{Name: "system:node:node", Groups: []string{user.NodesGroup, user.AllAuthenticated}}
	scheduler = &user.DefaultInfo{Name: user.KubeScheduler, Groups: []string{user.AllAuthenticated}}
	manager   = &user.DefaultInfo{Name: user.KubeControllerManager, Groups: []string{user.AllAuthenticated}}
)

func controller(name string) user.Info {
	groups := append(serviceaccount.MakeGroupNames(metav1.NamespaceSystem), user.AllAuthenticated)
	return &user.DefaultInfo{Name: serviceaccount.MakeUsername(metav1.NamespaceSystem, name+"-controller"), Groups: groups}
}

func request(operation registrationv1.OperationType, group, resource string) refs.Request {
	name, subresource, _ := strings.Cut(resource, "/")
	return refs.Request{
		Operation: operation, Resource: schema.GroupVersionResource{Group: group, Version: "v1", Resource: name},
		Subresource: subresource, Namespaced: name != "nodes",
	}
}

// aboutPods reports whether the need arises for the network plugin's pods as well as for the backend's.
func (n need) aboutPods() bool { return n.Resource.Resource == "pods" }

// mayLockOut is decided by the webhook alone, so that most cost no read.
func mayLockOut(ref *refs.Reference) bool {
	hook := ref.Call.Admission
	if hook.FailsOpen || !ref.HasService() || ref.Loopback() {
		return false
	}
	return slices.ContainsFunc(needs, func(n need) bool { return hook.RulesMatch(n.Request) })
}
