package why

import (
	"cmp"
	"context"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// These are the kinds that create pods, and that the engine's workload list lacks. Both leave the template's pod spec undecoded.
var (
	replicaSets = &resource.Type{
		GroupVersionResource: state.ReplicaSets.GroupVersionResource,
		Kind:                 state.ReplicaSets.Kind,
		Namespaced:           true,
		New:                  state.ReplicaSets.New,
		Skip:                 resource.Fields{2: {3: {2: nil}}},
	}
	jobs = &resource.Type{
		GroupVersionResource: batchv1.SchemeGroupVersion.WithResource("jobs"),
		Kind:                 "Job",
		Namespaced:           true,
		New:                  func() resource.Object { return &batchv1.Job{} },
		Skip:                 resource.Fields{2: {6: {2: nil}}},
	}
)

// workload is an object that creates pods.
type workload struct {
	// shownAs is a ReplicaSet's Deployment, and otherwise the workload itself.
	shownAs     object
	missingPods int32
	podLabels   labels.Set
	createError string
}

// dependents are the objects that a fault might be blocking.
type dependents struct {
	mu sync.Mutex
	// workloads holds those that lack pods or report a failure, of the kinds in listed.
	workloads  map[object]workload
	listed     map[string]bool
	namespaces map[string]*corev1.Namespace
}

func (a *asker) readDependents(ctx context.Context, blocking []trace.Outcome) *dependents {
	d := &dependents{workloads: map[object]workload{}, listed: map[string]bool{}, namespaces: map[string]*corev1.Namespace{}}
	if len(blocking) == 0 {
		return d
	}
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() {
		list(ctx, a, resource.Query{Type: state.Namespaces}, func(n *corev1.Namespace) { d.namespaces[n.Name] = n })
	})
	if !slices.ContainsFunc(blocking, blocksWorkloads) {
		return d
	}
	group.Go(func() { readWorkloads(ctx, a, d, replicaSets, replicaSetAsWorkload) })
	group.Go(func() { readWorkloads(ctx, a, d, jobs, jobAsWorkload) })
	for _, ofKind := range a.query.Workloads(ctx) {
		for _, named := range ofKind.Workloads {
			w := named.Object
			self := objectOf(named.Namespace, w.Kind, w.Name)
			d.add(self, workload{missingPods: w.MissingPods, podLabels: w.PodLabels, createError: w.CreateError})
		}
		d.setListed(ofKind.Kind, a.wasListed(resource.Query{Type: ofKind.Kind}, ofKind.Err))
	}
	return d
}

func readWorkloads[O resource.Object](ctx context.Context, a *asker, d *dependents, kind *resource.Type, describe func(O) workload) {
	d.setListed(kind, list(ctx, a, resource.Query{Type: kind}, func(listed O) {
		if listed.GetDeletionTimestamp() == nil {
			d.add(objectOf(listed.GetNamespace(), kind.Kind, listed.GetName()), describe(listed))
		}
	}))
}

func (d *dependents) add(self object, w workload) {
	if w.missingPods <= 0 && w.createError == "" {
		return
	}
	w.shownAs = cmp.Or(w.shownAs, self)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.workloads[self] = w
}

func (d *dependents) setListed(kind *resource.Type, listed bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.listed[kind.Singular()] = listed
}

func replicaSetAsWorkload(set *appsv1.ReplicaSet) workload {
	w := workload{missingPods: ptr.Deref(set.Spec.Replicas, 1) - set.Status.Replicas, podLabels: set.Spec.Template.Labels}
	if owner := metav1.GetControllerOfNoCopy(set); owner != nil && owner.Kind == "Deployment" {
		w.shownAs = objectOf(set.Namespace, owner.Kind, owner.Name)
	}
	for _, condition := range set.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && condition.Type == appsv1.ReplicaSetReplicaFailure {
			w.createError = condition.Message
		}
	}
	return w
}

// jobAsWorkload asks only that a Job which should be running has a pod.
func jobAsWorkload(job *batchv1.Job) workload {
	ended := slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Status == corev1.ConditionTrue })
	if ended || ptr.Deref(job.Spec.Suspend, false) {
		return workload{}
	}
	return workload{missingPods: min(1, ptr.Deref(job.Spec.Parallelism, 1)) - job.Status.Active, podLabels: job.Spec.Template.Labels}
}
