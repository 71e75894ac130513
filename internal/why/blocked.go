package why

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// stillTrying is how old an event may be and still show that its object is held up. Controllers back off for up to 1000 s.
const stillTrying = 20 * time.Minute

// blocks reports whether a fault makes requests to the API server fail.
func blocks(o trace.Outcome) bool {
	return faulty(o) && o.Ref != nil && o.Ref.Call != nil && (o.Ref.Call.Admission == nil || !o.Ref.Call.Admission.FailsOpen)
}

// maker is a workload, as far as it makes pods.
type maker struct {
	// shownAs is a ReplicaSet's Deployment, and otherwise the workload itself.
	shownAs     object
	has, wants  int32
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
	if !slices.ContainsFunc(blocking, func(o trace.Outcome) bool { return o.Ref.Call.Admission != nil }) {
		return w
	}
	apps := appsv1.SchemeGroupVersion
	group.Go(func() {
		readMakers(ctx, a, w, apps.WithKind("Deployment"), 3, func(d *appsv1.Deployment) maker {
			m := maker{has: d.Status.Replicas, wants: ptr.Deref(d.Spec.Replicas, 1), podLabels: d.Spec.Template.Labels}
			for _, condition := range d.Status.Conditions {
				if condition.Status == corev1.ConditionTrue && condition.Type == appsv1.DeploymentReplicaFailure || condition.Reason == "ReplicaSetCreateError" {
					m.lastFailure = condition.Message
				}
			}
			return m
		})
	})
	group.Go(func() {
		readMakers(ctx, a, w, apps.WithKind("ReplicaSet"), 3, func(r *appsv1.ReplicaSet) maker {
			m := maker{has: r.Status.Replicas, wants: ptr.Deref(r.Spec.Replicas, 1), podLabels: r.Spec.Template.Labels}
			if owner := metav1.GetControllerOfNoCopy(r); owner != nil && owner.Kind == "Deployment" {
				m.shownAs = objectOf(r.Namespace, owner.Kind, owner.Name)
			}
			for _, condition := range r.Status.Conditions {
				if condition.Status == corev1.ConditionTrue && condition.Type == appsv1.ReplicaSetReplicaFailure {
					m.lastFailure = condition.Message
				}
			}
			return m
		})
	})
	group.Go(func() {
		readMakers(ctx, a, w, apps.WithKind("StatefulSet"), 3, func(s *appsv1.StatefulSet) maker {
			return maker{has: s.Status.Replicas, wants: ptr.Deref(s.Spec.Replicas, 1), podLabels: s.Spec.Template.Labels}
		})
	})
	group.Go(func() {
		readMakers(ctx, a, w, apps.WithKind("DaemonSet"), 2, func(d *appsv1.DaemonSet) maker {
			return maker{has: d.Status.CurrentNumberScheduled, wants: d.Status.DesiredNumberScheduled, podLabels: d.Spec.Template.Labels}
		})
	})
	group.Go(func() { readMakers(ctx, a, w, batchv1.SchemeGroupVersion.WithKind("Job"), 6, jobAsMaker) })
	return w
}

// jobAsMaker asks only that a Job which should be running has a pod.
func jobAsMaker(job *batchv1.Job) maker {
	m := maker{has: job.Status.Active, wants: min(1, ptr.Deref(job.Spec.Parallelism, 1)), podLabels: job.Spec.Template.Labels}
	if ptr.Deref(job.Spec.Suspend, false) || slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Status == corev1.ConditionTrue }) {
		m.wants = 0
	}
	return m
}

// readMakers takes the protobuf field number of spec.template, whose pod spec it leaves undecoded.
func readMakers[T any, O interface {
	*T
	resource.Object
}](ctx context.Context, a *asker, w *waiters, kind schema.GroupVersionKind, template resource.FieldNumber, describe func(O) maker) {
	listed := list(ctx, a, resource.Query{Type: &resource.Type{
		GroupVersionResource: kind.GroupVersion().WithResource(strings.ToLower(kind.Kind) + "s"), Kind: kind.Kind, Namespaced: true,
		New: func() resource.Object { return O(new(T)) }, Skip: resource.Fields{2: {template: {2: nil}}},
	}}, func(workload O) {
		m, self := describe(workload), objectOf(workload.GetNamespace(), kind.Kind, workload.GetName())
		m.shownAs = cmp.Or(m.shownAs, self)
		w.mu.Lock()
		defer w.mu.Unlock()
		if workload.GetDeletionTimestamp() == nil && (m.has < m.wants || m.lastFailure != "") {
			w.makers[self] = m
		}
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	w.listed[strings.ToLower(kind.Kind)] = listed
}

// blockedBy lists what a fault holds up now. An event alone does not count against a workload that has since got its pods.
func (w *waiters) blockedBy(fault trace.Outcome, seen events) []finding.Blocked {
	ref, held := fault.Ref, map[object]string{}
	refusal := func(about object) *finding.Event {
		for _, event := range seen[about] {
			if time.Since(event.LastSeen) < stillTrying && blames(event.Message, ref) {
				return &event
			}
		}
		return nil
	}
	for about := range seen {
		kind, _, _ := strings.Cut(about.name, "/")
		if event := refusal(about); event != nil && !w.listed[kind] {
			held[about] = "a recent " + event.Reason + " event names this fault"
		}
	}
	for self, m := range w.makers {
		why := "its controller's requests are rejected"
		switch {
		case blames(m.lastFailure, ref) || refusal(self) != nil:
		case fault.Verdict == finding.Broken && m.has < m.wants && w.seesPods(ref.Call.Admission, m):
			why = "the webhook must approve each new one"
		default:
			continue
		}
		if m.has < m.wants {
			why = fmt.Sprintf("it lacks %s, and %s", text.Count(int(m.wants-m.has), "pod"), why)
		}
		// Of a Deployment's and its ReplicaSets' accounts, any will do that is the same each time.
		held[m.shownAs] = max(held[m.shownAs], why)
	}
	for _, namespace := range w.namespaces {
		if d := newDeletion(namespace); d.DeletionTimestamp != nil && d.blames(ref) {
			held[objectOf("", "namespace", namespace.Name)] = "it stays Terminating"
		}
	}
	var blocked []finding.Blocked
	for about, why := range held {
		blocked = append(blocked, finding.Blocked{Namespace: about.namespace, Object: about.name, Message: why})
	}
	slices.SortFunc(blocked, func(a, b finding.Blocked) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Object, b.Object))
	})
	return blocked
}

// seesPods reports whether the webhook is certainly asked about each new pod of a workload.
func (w *waiters) seesPods(hook *refs.Admission, m maker) bool {
	if hook == nil || hook.Conditional {
		return false
	}
	request := refs.Request{Operation: registrationv1.Create, Resource: state.Pods.GroupVersionResource, Namespaced: true, ObjectLabels: m.podLabels}
	if namespace := w.namespaces[m.shownAs.namespace]; namespace != nil {
		request.NamespaceLabels = labels.Merge(namespace.Labels, nil)
	}
	return (request.NamespaceLabels != nil || hook.Namespaces.Empty()) && hook.MaySee(request) && hook.RulesMatch(request)
}
