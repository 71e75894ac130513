package neg

import (
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/negspec"
)

// syncStatus names NEGs only when all that are wanted exist. Until then it only takes away.
func (r *run) syncStatus(ctx context.Context, name types.NamespacedName) (time.Duration, error) {
	service := r.objects.service(name)
	if service == nil {
		return 0, nil
	}
	if r.fleet.isPaused() {
		return time.Second, nil
	}
	current, has := service.Annotations[negspec.StatusAnnotation]
	stated, _ := negspec.ParseStatus(current) // One that is malformed names nothing.
	var status negspec.Status
	if asks(service) {
		judged := r.judged.of(name)
		switch {
		case judged == nil || judged.from != service || judged.plan.Unjudged:
			return 0, nil
		case judged.plan.Problem != nil && !r.fleet.isSurveyed():
			// A slip keeps the NEGs that there are, and not all of those are known yet.
			return time.Second, nil
		}
		if status = judged.plan.Status; !r.fleet.exist(name, judged.plan) {
			status = judged.plan.Upheld(stated)
		}
	}
	value := status.WithVMsOf(stated).String()
	if value == current && has == (value != "") {
		return 0, nil
	}
	return 0, r.patchStatus(ctx, service, value)
}

// patchStatus touches one key, so it can neither lose nor conflict with anyone's edit.
func (r *run) patchStatus(ctx context.Context, service *corev1.Service, value string) error {
	var patch struct {
		Metadata struct {
			// UID keeps the patch off a new Service of the same name.
			UID         types.UID          `json:"uid"`
			Annotations map[string]*string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.UID, patch.Metadata.Annotations = service.UID, map[string]*string{negspec.StatusAnnotation: nil}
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
