package controller

import (
	"cmp"
	"context"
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
	maxQueuedEvents = 1000
	maxEventRetries = 10
	maxEventMessage = 1024
)

// Events is an event recorder that writes one Event for each call. client-go's recorders merge or drop
// the events of an object with many webhooks, and give up when a broken webhook rejects one.
type Events struct {
	client client.Client
	queue  workqueue.TypedRateLimitingInterface[*corev1.Event]
}

// NewEvents returns a recorder that lasts as long as the manager.
func NewEvents(mgr manager.Manager) (*Events, error) {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[*corev1.Event](time.Second, time.Minute)
	e := &Events{client: mgr.GetClient(), queue: workqueue.NewTypedRateLimitingQueue(backoff)}
	return e, mgr.Add(e)
}

// NeedLeaderElection is false so that the queue is shut down even if the lease is never acquired.
// Only reconcilers record events, and they do hold the lease.
func (*Events) NeedLeaderElection() bool { return false }

// Record queues an event and never blocks. It drops the event if the queue is full; the log still has every transition.
func (e *Events) Record(about corev1.ObjectReference, eventType, reason, message string) {
	e.RecordOnce(string(uuid.NewUUID()), about, eventType, reason, message)
}

// RecordOnce creates at most one event for an id, even across leaders. The id must be valid in an object's name.
func (e *Events) RecordOnce(id string, about corev1.ObjectReference, eventType, reason, message string) {
	if e.queue.Len() >= maxQueuedEvents {
		return
	}
	now := metav1.Now()
	e.queue.Add(&corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: cmp.Or(about.Namespace, metav1.NamespaceDefault), Name: "plumb-" + id},
		InvolvedObject: about, Type: eventType, Reason: reason, Message: Truncate(message, maxEventMessage),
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
		case e.queue.NumRequeues(event) < maxEventRetries:
			e.queue.AddRateLimited(event)
		default:
			log.FromContext(ctx).Error(err, "Could not write an event", "reason", event.Reason, "name", event.InvolvedObject.Name)
			e.queue.Forget(event)
		}
		e.queue.Done(event)
	}
}
