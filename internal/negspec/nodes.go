package negspec

import (
	"cmp"
	"regexp"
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

// gceZone keeps out the zones of other clouds and of virtual nodes. A NEG that cannot be created would hold up every Service's status.
var gceZone = regexp.MustCompile(`^[a-z]+-[a-z]+[0-9]+-[a-z]$`)

// ParseNode finds a node's VM. It returns false for a node outside Google Cloud.
// It ignores readiness, since the load balancer's health check decides whether the node's pods serve.
func ParseNode(node *corev1.Node) (Node, bool) {
	zone, instance, found := locate(node)
	if !found {
		return Node{}, false
	}
	excluded := slices.ContainsFunc(excludingLabels, func(label string) bool { return metav1.HasLabel(node.ObjectMeta, label) })
	return Node{Zone: zone, Instance: instance, Excluded: excluded}, true
}

// locate reads the providerID, gce://PROJECT/ZONE/INSTANCE. Without one it takes the zone label, and the node's name up to its first dot.
func locate(node *corev1.Node) (zone, instance string, found bool) {
	if node.Spec.ProviderID == "" {
		zone = cmp.Or(node.Labels[corev1.LabelTopologyZone], node.Labels[corev1.LabelFailureDomainBetaZone])
		instance, _, _ = strings.Cut(node.Name, ".")
		return zone, instance, gceZone.MatchString(zone)
	}
	id, onGCE := strings.CutPrefix(node.Spec.ProviderID, "gce://")
	parts := strings.Split(id, "/")
	if !onGCE || len(parts) != 3 || slices.Contains(parts, "") {
		return "", "", false
	}
	return parts[1], parts[2], true
}
