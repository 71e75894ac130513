package neg

import (
	"context"
	"fmt"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/text"
)

// The reasons of events on a Service. The first two are ingress-gce's.
const (
	reasonProcessFailed = "ProcessServiceFailed"
	reasonSyncFailed    = "SyncNetworkEndpointGroupFailed"
	reasonSkipped       = "EndpointsSkipped"
	reasonUnwanted      = "NetworkEndpointGroupUnwanted"
	reasonNotDeleted    = "NetworkEndpointGroupNotDeleted"
	reasonSvcNEGTaken   = "ServiceNetworkEndpointGroupTaken"
)

// The reasons of the events for changes to a NEG, which are ingress-gce's.
const (
	reasonCreate = "Create"
	reasonDelete = "Delete"
	reasonAttach = "Attach"
	reasonDetach = "Detach"
)

// events records Kubernetes events, and logs the warnings among them.
type events struct {
	record.EventRecorder
	// changes has a queue of its own, so that a burst of them cannot crowd out a warning.
	changes record.EventRecorder
	log     logr.Logger
}

func newEvents(ctx context.Context, kube kubernetes.Interface) *events {
	return &events{newRecorder(ctx, kube), newRecorder(ctx, kube), logr.FromContextOrDiscard(ctx)}
}

func newRecorder(ctx context.Context, kube kubernetes.Interface) record.EventRecorder {
	// Without the reason in the key, a noisy warning would use up the Service's event rate limit for all others.
	broadcaster := record.NewBroadcaster(record.WithContext(ctx), record.WithCorrelatorOptions(record.CorrelatorOptions{
		SpamKeyFunc: func(e *corev1.Event) string {
			return fmt.Sprint(e.InvolvedObject.UID, e.InvolvedObject.Namespace, "/", e.InvolvedObject.Name, "/", e.Reason)
		},
	}))
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: kube.CoreV1().Events("")})
	return broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "plumb-neg-controller"})
}

func (e *events) warn(service *corev1.Service, reason, message string) {
	message = text.Printable(message)
	e.log.Info("Warning", "service", resource.NameOf(service).String(), "reason", reason, "message", message)
	e.Event(service, corev1.EventTypeWarning, reason, message)
}

func (r *run) warn(name types.NamespacedName, reason, format string, args ...any) {
	r.events.warn(r.eventSubject(name), reason, fmt.Sprintf(format, args...))
}

// eventSubject returns a Service, which may no longer exist.
func (r *run) eventSubject(name types.NamespacedName) *corev1.Service {
	service := r.objects.service(name)
	if service == nil {
		service = &corev1.Service{}
		service.Namespace, service.Name = name.Namespace, name.Name
	}
	return service
}
