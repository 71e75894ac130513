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

// These are the makers of pods that the engine's census lacks. Both leave the template's pod spec undecoded.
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

// maker is a workload, as far as it makes pods.
type maker struct {
	// shownAs is a ReplicaSet's Deployment, and otherwise the workload itself.
	shownAs     object
	lacking     int32
	podLabels   labels.Set
	lastFailure string
}

// waiters are the objects that a fault might be holding up.
type waiters struct {
	mu sync.Mutex
	// makers holds the workloads that lack pods or report a failure, of the kinds in listed.
	makers     map[object]maker
	listed     map[string]bool
	namespaces map[string]*corev1.Namespace
}

func (a *asker) readWaiters(ctx context.Context, blocking []trace.Outcome) *waiters {
	w := &waiters{makers: map[object]maker{}, listed: map[string]bool{}, namespaces: map[string]*corev1.Namespace{}}
	if len(blocking) == 0 {
		return w
	}
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() {
		list(ctx, a, resource.Query{Type: state.Namespaces}, func(n *corev1.Namespace) { w.namespaces[n.Name] = n })
	})
	if !slices.ContainsFunc(blocking, blocksWorkloads) {
		return w
	}
	group.Go(func() { readMakers(ctx, a, w, replicaSets, replicaSetAsMaker) })
	group.Go(func() { readMakers(ctx, a, w, jobs, jobAsMaker) })
	for _, census := range a.inquiry.Census(ctx) {
		for _, planned := range census.Workloads {
			workload := planned.Object
			w.add(objectOf(planned.Namespace, workload.Kind, workload.Name), maker{lacking: workload.Lacking, podLabels: workload.PodLabels, lastFailure: workload.Trouble})
		}
		w.setListed(census.Kind, a.wasListed(resource.Query{Type: census.Kind}, census.Err))
	}
	return w
}

func readMakers[O resource.Object](ctx context.Context, a *asker, w *waiters, kind *resource.Type, describe func(O) maker) {
	w.setListed(kind, list(ctx, a, resource.Query{Type: kind}, func(workload O) {
		if workload.GetDeletionTimestamp() == nil {
			w.add(objectOf(workload.GetNamespace(), kind.Kind, workload.GetName()), describe(workload))
		}
	}))
}

func (w *waiters) add(self object, m maker) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if m.shownAs = cmp.Or(m.shownAs, self); m.lacking > 0 || m.lastFailure != "" {
		w.makers[self] = m
	}
}

func (w *waiters) setListed(kind *resource.Type, listed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.listed[kind.Singular()] = listed
}

func replicaSetAsMaker(set *appsv1.ReplicaSet) maker {
	m := maker{lacking: ptr.Deref(set.Spec.Replicas, 1) - set.Status.Replicas, podLabels: set.Spec.Template.Labels}
	if owner := metav1.GetControllerOfNoCopy(set); owner != nil && owner.Kind == "Deployment" {
		m.shownAs = objectOf(set.Namespace, owner.Kind, owner.Name)
	}
	for _, condition := range set.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && condition.Type == appsv1.ReplicaSetReplicaFailure {
			m.lastFailure = condition.Message
		}
	}
	return m
}

// jobAsMaker asks only that a Job which should be running has a pod.
func jobAsMaker(job *batchv1.Job) maker {
	if ptr.Deref(job.Spec.Suspend, false) || slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Status == corev1.ConditionTrue }) {
		return maker{}
	}
	return maker{lacking: min(1, ptr.Deref(job.Spec.Parallelism, 1)) - job.Status.Active, podLabels: job.Spec.Template.Labels}
}
