package refs

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/kubeplumb/plumb/internal/resource"
)

// APIServices are aggregated APIs.
var APIServices = &Kind{
	Type: resource.Type{
		GroupVersionResource: apiregistrationv1.SchemeGroupVersion.WithResource("apiservices"),
		Kind:                 "APIService",
		New:                  func() resource.Object { return &apiregistrationv1.APIService{} },
	},
	describe: func(o resource.Object, r *Referrer) { describeAPIService(o.(*apiregistrationv1.APIService), r) },
}

// discoveryTimeout is how long the aggregator waits for a backend's discovery.
const discoveryTimeout = 5 * time.Second

// Aggregation is the part of a call that is particular to an APIService.
type Aggregation struct {
	schema.GroupVersion
	// Available is the API server's condition, or nil before it has written one.
	Available *apiregistrationv1.APIServiceCondition
}

func describeAPIService(api *apiregistrationv1.APIService, referrer *Referrer) {
	ref := &Reference{Field: "spec.service"}
	referrer.add(ref)
	service := api.Spec.Service
	if service == nil {
		return
	}
	aggregation := &Aggregation{GroupVersion: schema.GroupVersion{Group: api.Spec.Group, Version: api.Spec.Version}}
	for _, condition := range api.Status.Conditions {
		if condition.Type == apiregistrationv1.Available {
			aggregation.Available = &condition
		}
	}
	ref.Call = newCall(api.Spec.CABundle, discoveryTimeout)
	ref.Call.SkipVerify = api.Spec.InsecureSkipTLSVerify
	ref.Call.Aggregation = aggregation
	path := resource.Prefix(aggregation.GroupVersion)
	ref.callService(service.Namespace, service.Name, service.Port, &path)
}

// Unavailable reports whether the API server's condition is anything but True, and its message if so.
func (a *Aggregation) Unavailable() (message string, unavailable bool) {
	switch {
	case a.Available == nil:
		return "", true
	case a.Available.Status == apiregistrationv1.ConditionTrue:
		return "", false
	}
	return a.Available.Message, true
}
