package health

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/trace"
)

const (
	serving apiregistrationv1.APIServiceConditionType = "Serving"
	// aggregatorTimeout is how long a new APIService waits for Available, which some clients expect to come first.
	aggregatorTimeout = 2 * time.Second
	maxServingMessage = 2048
)

// servingReconciler maintains the Serving condition of each APIService.
type servingReconciler struct {
	client client.Client
	term   *term
}

func (s *servingReconciler) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	current := s.term.report.Load()
	if current == nil {
		return reconcile.Result{}, nil
	}
	api := &apiregistrationv1.APIService{}
	if err := s.client.Get(ctx, request.NamespacedName, api); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	results := current.results[refs.APIServices]
	at := slices.IndexFunc(results, func(r *result) bool { return !r.pending && r.uid == api.UID })
	if at < 0 {
		return reconcile.Result{}, nil
	}
	age := time.Since(api.CreationTimestamp.Time)
	if len(api.Status.Conditions) == 0 && age.Abs() < aggregatorTimeout {
		return reconcile.Result{RequeueAfter: aggregatorTimeout - age}, nil
	}
	return reconcile.Result{}, writeServing(ctx, s.client, api, servingCondition(results[at]))
}

// aggregatorReasons are the reasons that the API server gives the Available condition for the same faults.
var aggregatorReasons = map[trace.Stop]string{
	trace.ServiceUnread:  "ServiceAccessError",
	trace.ServiceMissing: "ServiceNotFound",
	trace.PortMissing:    "ServicePortError",
	trace.SlicesUnread:   "EndpointsAccessError",
	trace.SlicesMissing:  "EndpointsNotFound",
	trace.NoneReady:      "MissingEndpoints",
}

func servingCondition(r *result) *apiregistrationv1.APIServiceCondition {
	c := &apiregistrationv1.APIServiceCondition{
		Type: serving, Status: apiregistrationv1.ConditionFalse, Reason: aggregatorReasons[r.stop], Message: r.cause(),
	}
	switch {
	case r.local:
		c.Status, c.Reason = apiregistrationv1.ConditionTrue, "Local"
	case r.stop == trace.ServiceUnread || r.stop == trace.SlicesUnread:
		c.Status = apiregistrationv1.ConditionUnknown
	case c.Reason != "":
		// The Service, its port or its endpoints are missing.
	case r.verdict == finding.Broken:
		c.Reason = "FailedDiscoveryCheck"
	case r.verdict == finding.Healthy:
		c.Status, c.Reason, c.Message = apiregistrationv1.ConditionTrue, "Passed", "All checks passed."
	default:
		// It serves, though a replica may be dead or a certificate about to expire.
		c.Status, c.Reason, c.Message = apiregistrationv1.ConditionTrue, "Passed", string(r.verdict)+": "+c.Message
	}
	c.Message = controller.Truncate(c.Message, maxServingMessage)
	return c
}

// writeServing puts the condition last, or removes it if it is nil. The update carries the
// resource version that was read, so it cannot undo a change to Available.
func writeServing(
	ctx context.Context, cluster client.Client, api *apiregistrationv1.APIService, next *apiregistrationv1.APIServiceCondition,
) error {
	var conditions []apiregistrationv1.APIServiceCondition
	since := metav1.Now()
	for _, c := range api.Status.Conditions {
		if c.Type != serving {
			conditions = append(conditions, c)
		} else if next != nil && c.Status == next.Status {
			since = c.LastTransitionTime
		}
	}
	if next != nil {
		next.LastTransitionTime = since
		conditions = append(conditions, *next)
	}
	if equality.Semantic.DeepEqual(conditions, api.Status.Conditions) {
		return nil
	}
	api.Status.Conditions = conditions
	return client.IgnoreNotFound(cluster.Status().Update(ctx, api))
}
