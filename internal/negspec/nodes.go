package negspec

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Node is where a Kubernetes node is in Google Cloud.
type Node struct {
	Zone, Instance string
	// Excluded is set for a node that is kept out of load balancers. Its zone gets a NEG for it only if it runs one of the Service's pods.
	Excluded bool
}

var excludingLabels = []string{
	"node-role.kubernetes.io/master",
	corev1.LabelNodeExcludeBalancers,
	"alpha.service-controller.kubernetes.io/exclude-balancer",
}

// ParseNode reads a node's providerID, gce://PROJECT/ZONE/INSTANCE. It returns false for a node outside Google Cloud.
// It ignores readiness, since the load balancer's health check decides whether the node's pods serve.
func ParseNode(node *corev1.Node) (Node, bool) {
	id, onGCE := strings.CutPrefix(node.Spec.ProviderID, "gce://")
	parts := strings.Split(id, "/")
	if !onGCE || len(parts) != 3 || slices.Contains(parts, "") {
		return Node{}, false
	}
	excluded := slices.ContainsFunc(excludingLabels, func(label string) bool { return metav1.HasLabel(node.ObjectMeta, label) })
	return Node{Zone: parts[1], Instance: parts[2], Excluded: excluded}, true
}
