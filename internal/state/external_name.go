package state

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// MaxExternalNames bounds a chain of ExternalName Services, which may be a cycle.
const MaxExternalNames = 4

// ServiceNamedBy returns the Service of this cluster that an externalName stands for.
// A name under any domain but cluster.local may be another cluster's, and does not count.
func ServiceNamedBy(externalName string) (_ types.NamespacedName, inCluster bool) {
	parts := strings.Split(strings.TrimSuffix(strings.TrimSuffix(externalName, "."), ".cluster.local"), ".")
	if len(parts) != 3 || parts[2] != "svc" {
		return types.NamespacedName{}, false
	}
	return types.NamespacedName{Namespace: parts[1], Name: parts[0]}, true
}
