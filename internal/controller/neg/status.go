package neg

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/negspec"
)

// syncStatus updates a Service's status annotation. It adds NEGs only when all that are wanted exist, and until then only removes.
func (r *run) syncStatus(ctx context.Context, name types.NamespacedName) (time.Duration, error) {
	service := r.objects.service(name)
	if service == nil {
		return 0, nil
	}
	if r.manager.isPaused() {
		return time.Second, nil
	}
	value, annotated := service.Annotations[negspec.StatusAnnotation]
	current, _ := negspec.ParseStatus(value) // A malformed status names nothing.
	var status negspec.Status
	complete := false
	if requestsNEGs(service) {
		last := r.plans.get(name)
		switch {
		case !last.isFor(service) || last.plan.Undetermined:
			return 0, nil
		case last.plan.Problem != nil && !r.manager.hasListed():
			// A Service with a mistake keeps its existing NEGs, and not all of those are known yet.
			return time.Second, nil
		case r.manager.allExist(name, last.plan):
			status, complete = last.plan.Status, true
		default:
			status = last.plan.StillValid(current)
		}
	}
	// autoneg removes the backends of a NEG that the status names and that has no object, so the objects come first and go last.
	writeErr := r.writeSvcNEGs(ctx, service, status)
	refused := apierrors.IsForbidden(writeErr) || apierrors.IsInvalid(writeErr)
	if writeErr != nil && complete && !refused {
		return retryIfStale(writeErr)
	}
	wanted := status.WithL4GroupOf(current).String()
	wantsAnnotation := wanted != ""
	if wanted != value || annotated != wantsAnnotation {
		if err := r.patchStatus(ctx, service, wanted); err != nil {
			return 0, err
		}
	}
	return retryIfStale(cmp.Or(writeErr, r.deleteSvcNEGs(ctx, name, status)))
}

// retryIfStale does not count it as a failure that the cache was behind.
func retryIfStale(err error) (time.Duration, error) {
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return 100 * time.Millisecond, nil
	}
	return 0, err
}

// patchStatus sets the annotation, or removes it for an empty value. It touches one key, so it cannot conflict with other edits.
func (r *run) patchStatus(ctx context.Context, service *corev1.Service, value string) error {
	var patch struct {
		Metadata struct {
			// UID keeps the patch off a new Service of the same name.
			UID         types.UID          `json:"uid"`
			Annotations map[string]*string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.UID = service.UID
	patch.Metadata.Annotations = map[string]*string{negspec.StatusAnnotation: nil}
	if value != "" {
		patch.Metadata.Annotations[negspec.StatusAnnotation] = &value
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = r.kube.CoreV1().Services(service.Namespace).Patch(ctx, service.Name, types.MergePatchType, body, metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
