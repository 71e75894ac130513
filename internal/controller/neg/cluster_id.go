package neg

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

// +kubebuilder:rbac:roleName=neg,groups="",resources=namespaces,resourceNames=kube-system,verbs=get
// +kubebuilder:rbac:roleName=neg-kube-system,groups="",resources=configmaps,resourceNames=ingress-uid,verbs=get;create;patch

// Where ingress-gce keeps the id, in kube-system.
const (
	idConfigMap = "ingress-uid"
	idKey       = "uid"
)

// identify finds the two ids that ingress-gce would use.
func (c *Controller) identify(ctx context.Context) (plan.Cluster, error) {
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	system, err := c.kube.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return plan.Cluster{}, fmt.Errorf("reading the cluster's UID: %w", err)
	}
	cluster := plan.Cluster{ID: c.options.ClusterID, UID: string(system.UID), Adopt: c.options.Adopt}
	if cluster.ID != "" {
		return cluster, nil
	}
	stored, err := c.kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, idConfigMap, metav1.GetOptions{})
	switch {
	case err == nil:
		cluster.ID = stored.Data[idKey]
	case !apierrors.IsNotFound(err):
		return plan.Cluster{}, fmt.Errorf("reading the cluster's id: %w", err)
	}
	// ingress-gce draws one at random. This one comes out the same in a dry run, or if the ConfigMap is lost.
	hash := sha256.Sum256([]byte(cluster.UID))
	cluster.ID = cmp.Or(cluster.ID, fmt.Sprintf("%x", hash[:8]))
	return cluster, nil
}

// recordID stores the id where ingress-gce would look for it. It never overwrites another.
// Unlike a create, a server-side apply can be limited to one name by RBAC.
func (c *Controller) recordID(ctx context.Context, id string) {
	bounded, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	configMaps := c.kube.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	stored, err := configMaps.Get(bounded, idConfigMap, metav1.GetOptions{})
	lacksID := err == nil && stored.Data[idKey] == ""
	if apierrors.IsNotFound(err) || lacksID {
		record := applycorev1.ConfigMap(idConfigMap, metav1.NamespaceSystem).WithData(map[string]string{idKey: id})
		_, err = configMaps.Apply(bounded, record, metav1.ApplyOptions{FieldManager: "plumb-controller"})
	}
	if err != nil && ctx.Err() == nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Could not store the cluster's id; continuing without it",
			"configMap", "kube-system/"+idConfigMap)
	}
}
