package neg

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/version"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

// What ingress-gce keeps in a cluster.
const (
	idConfigMap       = "ingress-uid"
	idKey             = "uid"
	upstreamFinalizer = "networking.gke.io/neg-finalizer"
)

var (
	upstreamLeases = []string{"ingress-gce-lock", "ingress-gce-neg-lock"}
	upstreamGroups = schema.GroupVersionResource{Group: "networking.gke.io", Version: "v1beta1", Resource: "servicenetworkendpointgroups"}
)

// ErrGKE is the one refusal that waiting cannot end.
var ErrGKE = errors.New("this is a GKE cluster, where Google's own controller keeps the NEGs")

const leasePoll = 2 * time.Second

// Clearance says why the controller may not run, if another might be acting on the same annotations.
func (c *Controller) Clearance(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	var release version.Info
	body, err := c.kube.Discovery().RESTClient().Get().AbsPath("/version").Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(body, &release)
	}
	if err != nil {
		return fmt.Errorf("cannot tell whether this is GKE: %w", err)
	}
	if strings.Contains(release.GitVersion, "-gke") {
		return fmt.Errorf("%w: its version is %s", ErrGKE, release.GitVersion)
	}
	const poolLabel = "cloud.google.com/gke-nodepool"
	nodes, err := c.kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: poolLabel, Limit: 1})
	if err != nil {
		return fmt.Errorf("cannot tell whether this is GKE: %w", err)
	}
	if len(nodes.Items) > 0 {
		return fmt.Errorf("%w: node %s has the label %s", ErrGKE, nodes.Items[0].Name, poolLabel)
	}
	_, err = c.leasesFree(ctx)
	return err
}

// leasesFree also reports whether ingress-gce was seen running, which a Lease that is only unreadable does not show.
func (c *Controller) leasesFree(ctx context.Context) (running bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for _, name := range upstreamLeases {
		lease, err := c.kube.CoordinationV1().Leases(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return false, fmt.Errorf("ingress-gce may be running: its Lease kube-system/%s is unreadable: %w", name, err)
		}
		renewed := cmp.Or(lease.Spec.RenewTime, lease.Spec.AcquireTime, &metav1.MicroTime{Time: lease.CreationTimestamp.Time})
		if time.Since(renewed.Time) < time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 15))*time.Second {
			return true, fmt.Errorf("ingress-gce is running: its Lease kube-system/%s is fresh, held by %q", name, ptr.Deref(lease.Spec.HolderIdentity, ""))
		}
	}
	return false, nil
}

func (c *Controller) awaitClearance(ctx context.Context) error {
	var last refusal
	for {
		err := c.Clearance(ctx)
		if last.note(ctx, err); err == nil || errors.Is(err, ErrGKE) {
			return err
		}
		if !pause(ctx, leasePoll) {
			return ctx.Err()
		}
	}
}

// watchUpstream holds back every write while ingress-gce is, or may be, at work.
func (r *run) watchUpstream(ctx context.Context) {
	var last refusal
	var ran bool
	every(ctx, leasePoll, func(ctx context.Context) {
		running, err := r.leasesFree(ctx)
		last.note(ctx, err)
		if ran = ran || running; ran && err == nil {
			ran = false
			r.fleet.rereadAll()
		}
		r.fleet.pause(err != nil)
	})
}

// refusal logs changes only.
type refusal struct{ message string }

func (r *refusal) note(ctx context.Context, err error) {
	log := logr.FromContextOrDiscard(ctx)
	switch {
	case ctx.Err() != nil:
	case err == nil && r.message != "":
		r.message = ""
		log.Info("The NEG controller may run again")
	case err != nil && err.Error() != r.message:
		r.message = err.Error()
		log.Error(err, "The NEG controller refuses to run")
	}
	if refusing.Set(0); r.message != "" {
		refusing.Set(1)
	}
}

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
	switch stored, err := c.kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, idConfigMap, metav1.GetOptions{}); {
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
func (c *Controller) recordID(ctx context.Context, id string) {
	bounded, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	configMaps := c.kube.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	stored, err := configMaps.Get(bounded, idConfigMap, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && stored.Data[idKey] == "" {
		record := applycorev1.ConfigMap(idConfigMap, metav1.NamespaceSystem).WithData(map[string]string{idKey: id})
		_, err = configMaps.Apply(bounded, record, metav1.ApplyOptions{FieldManager: "plumb-controller"})
	}
	if err != nil && ctx.Err() == nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Could not store the cluster's id; going on without", "configMap", "kube-system/"+idConfigMap)
	}
}

// finalized returns ingress-gce's records of NEGs that still have its finalizer.
func (c *Controller) finalized(ctx context.Context) ([]metav1.PartialObjectMetadata, error) {
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	list, err := c.metadata.Resource(upstreamGroups).List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list.Items, func(o metav1.PartialObjectMetadata) bool { return !slices.Contains(o.Finalizers, upstreamFinalizer) }), nil
}

// releaseFinalizers lets go of what would hold up a namespace's deletion for good, now that ingress-gce is gone.
func (r *run) releaseFinalizers(ctx context.Context) error {
	objects, err := r.finalized(ctx)
	failures := []error{err}
	for _, object := range objects {
		if r.fleet.isPaused() {
			return errors.New("ingress-gce may be running")
		}
		at := fmt.Sprintf("/metadata/finalizers/%d", slices.Index(object.Finalizers, upstreamFinalizer))
		patch := fmt.Appendf(nil, `[{"op":"test","path":%q,"value":%q},{"op":"remove","path":%[1]q}]`, at, upstreamFinalizer)
		bounded, cancel := context.WithTimeout(ctx, apiTimeout)
		_, err := r.metadata.Resource(upstreamGroups).Namespace(object.Namespace).Patch(bounded, object.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
		if cancel(); !apierrors.IsNotFound(err) {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}
