package state

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// MaxAliases bounds a chain of ExternalNames, which may be a ring.
const MaxAliases = 4

// AliasOf returns the Service that an externalName stands for. Under any domain but the usual one, it may be another cluster's.
func AliasOf(externalName string) (_ types.NamespacedName, inCluster bool) {
	parts := strings.Split(strings.TrimSuffix(strings.TrimSuffix(externalName, "."), ".cluster.local"), ".")
	if len(parts) != 3 || parts[2] != "svc" {
		return types.NamespacedName{}, false
	}
	return types.NamespacedName{Namespace: parts[1], Name: parts[0]}, true
}
