package refs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/internal/negspec"
	"github.com/kubeplumb/plumb/internal/resource"
)

// Ingresses route outside traffic to Services.
var Ingresses = &Kind{
	Type: resource.Type{
		GroupVersionResource: networkingv1.SchemeGroupVersion.WithResource("ingresses"),
		Kind:                 "Ingress",
		Namespaced:           true,
		ShortNames:           []string{"ing"},
		New:                  func() resource.Object { return &networkingv1.Ingress{} },
	},
	describe: func(o resource.Object, r *Referrer) { describeIngress(o.(*networkingv1.Ingress), r) },
}

// DefaultBackend is the Subject of an Ingress's default backend.
const DefaultBackend = "default backend"

// NoBackend is the Opaque of a backend that names nothing, which only a file can have.
const NoBackend = "The backend names neither a Service nor a resource."

// Entrance is how traffic gets to an Ingress.
type Entrance struct {
	Class string
	// ClassIsObject is false for a class given by annotation, which need not name an IngressClass.
	ClassIsObject bool
	// Address is an IP or hostname from the status, or empty.
	Address string
	TLS     []networkingv1.IngressTLS
	// SecretsIn is the namespace in which Contour is told to look for the TLS Secrets, or empty.
	SecretsIn string
	// GetsNEGs is set where the backends count for a Service's network endpoint groups.
	GetsNEGs bool
}

func describeIngress(ingress *networkingv1.Ingress, referrer *Referrer) {
	annotated := ingress.Annotations["kubernetes.io/ingress.class"]
	referrer.Entrance = &Entrance{
		Class:         cmp.Or(ptr.Deref(ingress.Spec.IngressClassName, ""), annotated),
		ClassIsObject: ingress.Spec.IngressClassName != nil && annotated == "",
		TLS:           ingress.Spec.TLS,
		SecretsIn:     ingress.Annotations["projectcontour.io/tls-cert-namespace"],
		GetsNEGs:      negspec.Counts(ingress),
	}
	for _, address := range ingress.Status.LoadBalancer.Ingress {
		referrer.Entrance.Address = cmp.Or(referrer.Entrance.Address, address.IP, address.Hostname)
	}

	add := func(field, subject string, pathType *networkingv1.PathType, backend networkingv1.IngressBackend) {
		// For an ALB action, the name is the action's.
		match := NewID(string(ptr.Deref(pathType, "")), ptr.Deref(backend.Service, networkingv1.IngressServiceBackend{}).Name)
		for _, ref := range ingressBackend(ingress, backend) {
			ref.Field, ref.Subject, ref.match = field, subject, match
			referrer.add(ref)
		}
	}
	if backend := ingress.Spec.DefaultBackend; backend != nil {
		add("spec.defaultBackend", DefaultBackend, nil, *backend)
	}
	for i, rule := range ingress.Spec.Rules {
		if rule.HTTP == nil {
			continue
		}
		for j, path := range rule.HTTP.Paths {
			field := "spec.rules[" + strconv.Itoa(i) + "].http.paths[" + strconv.Itoa(j) + "].backend"
			add(field, cmp.Or(rule.Host, "*")+cmp.Or(path.Path, "/"), path.PathType, path.Backend)
		}
	}
}

func ingressBackend(ingress *networkingv1.Ingress, backend networkingv1.IngressBackend) []*Reference {
	service := backend.Service
	switch {
	case service == nil && backend.Resource == nil:
		return []*Reference{{Opaque: NoBackend}}
	case service == nil:
		named := backend.Resource
		return []*Reference{{Opaque: fmt.Sprintf("The backend is %s %s, which only the Ingress's controller understands.", named.Kind, named.Name)}}
	case service.Port.Name == "use-annotation":
		return albAction(ingress, service.Name)
	}
	ref := &Reference{Service: types.NamespacedName{Namespace: ingress.Namespace, Name: service.Name}, Port: intstr.FromInt32(service.Port.Number)}
	if service.Port.Name != "" {
		ref.Port = intstr.FromString(service.Port.Name)
	}
	return []*Reference{ref}
}

// albAction follows an AWS load balancer action, whose name stands where a Service's would.
func albAction(ingress *networkingv1.Ingress, name string) []*Reference {
	key := "alb.ingress.kubernetes.io/actions." + name
	opaque := func(why string) *Reference {
		return &Reference{Opaque: "The backend is the load balancer action in the annotation " + key + ", " + why + "."}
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
		return []*Reference{opaque("which is missing or is not an action in JSON")}
	}
	var forwards []*Reference
	for _, group := range action.ForwardConfig.TargetGroups {
		if group.ServiceName == "" {
			forwards = append(forwards, opaque("which forwards to a target group outside the cluster"))
			continue
		}
		ref := &Reference{
			Service: types.NamespacedName{Namespace: ingress.Namespace, Name: group.ServiceName},
			Port:    intstr.Parse(group.ServicePort.String()),
		}
		if ptr.Deref(group.Weight, 1) == 0 {
			ref.Unused = "its weight is 0"
		}
		forwards = append(forwards, ref)
	}
	if len(forwards) == 0 {
		return []*Reference{opaque("which names no Service")}
	}
	return forwards
}
