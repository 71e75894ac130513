package ingress

import (
	"encoding/json"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/internal/refs"
)

// albAction follows an AWS load balancer action, whose name stands where a Service's would.
func albAction(ingress *networkingv1.Ingress, backend networkingv1.IngressBackend) []*refs.Reference {
	if backend.Service == nil || backend.Service.Port.Name != "use-annotation" {
		return nil
	}
	key := "alb.ingress.kubernetes.io/actions." + backend.Service.Name
	opaque := func(why string) *refs.Reference {
		return &refs.Reference{Opaque: "The backend is the load balancer action in the annotation " + key + ", " + why + "."}
	}
	var action struct {
		ForwardConfig struct {
			TargetGroups []struct {
				ServiceName string
				ServicePort intstr.IntOrString
				Weight      *int
			}
		}
	}
	if err := json.Unmarshal([]byte(ingress.Annotations[key]), &action); err != nil {
		return []*refs.Reference{opaque("which is missing or is not an action in JSON")}
	}
	var forwards []*refs.Reference
	for _, group := range action.ForwardConfig.TargetGroups {
		if group.ServiceName == "" {
			forwards = append(forwards, opaque("which forwards to a target group outside the cluster"))
			continue
		}
		ref := &refs.Reference{
			Service: types.NamespacedName{Namespace: ingress.Namespace, Name: group.ServiceName},
			Port:    intstr.Parse(group.ServicePort.String()),
		}
		if ptr.Deref(group.Weight, 1) == 0 {
			ref.Unused = "its weight is 0"
		}
		forwards = append(forwards, ref)
	}
	if len(forwards) == 0 {
		return []*refs.Reference{opaque("which names no Service")}
	}
	return forwards
}
