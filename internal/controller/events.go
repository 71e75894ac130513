package controller

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

const (
	maxWaitingEvents = 1000
	eventTries       = 10
	maxEventMessage  = 1024
)

// Events writes one Event for each transition. client-go's recorders would
// merge or drop those of an object with many webhooks, and give up when a dead webhook rejects one.
type Events struct {
	client client.Client
	queue  workqueue.TypedRateLimitingInterface[*corev1.Event]
}

// NewEvents returns a recorder that writes while the manager leads.
func NewEvents(mgr manager.Manager) (*Events, error) {
	e := &Events{client: mgr.GetClient()}
	// The queue has a goroutine, which must end with the term even if the lease is never won.
	e.queue = workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[*corev1.Event](time.Second, time.Minute))
	return e, mgr.Add(e)
}

// NeedLeaderElection is false because only reconcilers, which have the lease, record anything.
func (*Events) NeedLeaderElection() bool { return false }

// Record never blocks. In a flood it drops events; the log has every transition.
func (e *Events) Record(about corev1.ObjectReference, eventType, reason, message string) {
	if e.queue.Len() >= maxWaitingEvents {
		return
	}
	now := metav1.Now()
	e.queue.Add(&corev1.Event{
		// The name is chosen here, so that a retry after a lost reply makes no second event.
		ObjectMeta:     metav1.ObjectMeta{Namespace: cmp.Or(about.Namespace, metav1.NamespaceDefault), Name: fmt.Sprintf("plumb-%s", uuid.NewUUID())},
		InvolvedObject: about, Type: eventType, Reason: reason, Message: Shorten(message, maxEventMessage),
		Source: corev1.EventSource{Component: Name}, ReportingController: Name,
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	})
}

// Start writes events until the context ends.
func (e *Events) Start(ctx context.Context) error {
	context.AfterFunc(ctx, e.queue.ShutDown)
	for {
		event, done := e.queue.Get()
		if done || ctx.Err() != nil {
			return nil
		}
		err := client.IgnoreAlreadyExists(e.client.Create(ctx, event.DeepCopy()))
		namespaceGone := apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
		switch {
		case err == nil || namespaceGone || ctx.Err() != nil:
			e.queue.Forget(event)
		case e.queue.NumRequeues(event) < eventTries:
			e.queue.AddRateLimited(event)
		default:
			log.FromContext(ctx).Error(err, "Could not write an event", "reason", event.Reason, "name", event.InvolvedObject.Name)
			e.queue.Forget(event)
		}
		e.queue.Done(event)
	}
}
