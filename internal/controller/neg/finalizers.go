package neg

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// +kubebuilder:rbac:roleName=neg-adopt,groups=networking.gke.io,resources=servicenetworkendpointgroups,verbs=list;patch

const upstreamFinalizer = "networking.gke.io/neg-finalizer"

var upstreamGroups = schema.GroupVersionResource{Group: "networking.gke.io", Version: "v1beta1", Resource: "servicenetworkendpointgroups"}

// withFinalizer returns the ServiceNetworkEndpointGroups that still have ingress-gce's finalizer.
func (c *Controller) withFinalizer(ctx context.Context) ([]metav1.PartialObjectMetadata, error) {
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	list, err := c.metadata.Resource(upstreamGroups).List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	lacksFinalizer := func(o metav1.PartialObjectMetadata) bool { return !slices.Contains(o.Finalizers, upstreamFinalizer) }
	return slices.DeleteFunc(list.Items, lacksFinalizer), nil
}

// removeFinalizers removes ingress-gce's finalizers, which would block the deletion of a namespace now that it is gone.
func (r *run) removeFinalizers(ctx context.Context) error {
	objects, err := r.withFinalizer(ctx)
	failures := []error{err}
	for _, object := range objects {
		if r.manager.isPaused() {
			return errors.New("ingress-gce may be running")
		}
		at := fmt.Sprintf("/metadata/finalizers/%d", slices.Index(object.Finalizers, upstreamFinalizer))
		patch := fmt.Appendf(nil, `[{"op":"test","path":%q,"value":%q},{"op":"remove","path":%[1]q}]`, at, upstreamFinalizer)
		bounded, cancel := context.WithTimeout(ctx, apiTimeout)
		client := r.metadata.Resource(upstreamGroups).Namespace(object.Namespace)
		_, err := client.Patch(bounded, object.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
		cancel()
		if !apierrors.IsNotFound(err) {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}
