package neg

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/negspec"
	"github.com/kubeplumb/plumb/internal/text"
)

// judgement is the last plan for a Service that asks for NEGs. It never changes once stored.
type judgement struct {
	// from is the version of the Service that was judged.
	from *corev1.Service
	plan *plan.Service

	problem, skipped complaint
}

type judgements struct{ byName sync.Map }

func (j *judgements) of(name types.NamespacedName) *judgement {
	found, _ := j.byName.Load(name)
	last, _ := found.(*judgement)
	return last
}

// syncService makes no request, so that nothing can stand between an endpoint's change and its call.
func (r *run) syncService(_ context.Context, name types.NamespacedName) (time.Duration, error) {
	in, again := r.objects.input(name, r.cluster, r.fleet.serving(name))
	wanted := plan.ForService(in)
	conflict := r.fleet.want(name, wanted, in.Serving)
	defer r.statuses.Add(name)
	if !asks(in.Service) {
		r.judged.byName.Delete(name)
		return 0, nil
	}

	now := &judgement{from: in.Service, plan: wanted}
	if last := r.judged.of(name); last != nil && last.from.UID == in.Service.UID {
		now.problem, now.skipped = last.problem, last.skipped
	}
	if problem := errors.Join(wanted.Problem, conflict); now.problem.due(problem) {
		syncErrors.WithLabelValues(r.services.kind).Inc()
		r.events.warn(in.Service, reasonProcessFailed, problem.Error())
	}
	if skipped := skippedEndpoints(wanted); now.skipped.due(skipped) {
		r.events.warn(in.Service, reasonSkipped, skipped.Error())
	}
	r.judged.byName.Store(name, now)
	if retry := now.problem.retryIn(); retry > 0 && (again == 0 || retry < again) {
		again = retry
	}
	return again, nil
}

func skippedEndpoints(wanted *plan.Service) error {
	if len(wanted.Skipped) == 0 {
		return nil
	}
	names := slices.Sorted(maps.Keys(wanted.Skipped))
	for i, name := range names {
		names[i] += " (" + wanted.Skipped[name] + ")"
	}
	return errors.New("cannot be put in a NEG: " + text.And(names))
}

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
	if _, ofVMs := stated.Groups[0]; ofVMs && !asks(service) {
		// Port 0 is the L4 controller's.
		return 0, nil
	}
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
			status = status.Common(stated)
		}
	}
	value := status.String()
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
