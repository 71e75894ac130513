package openshift

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// findPort follows the router, which looks only at endpoints. A name is that of a Service's port, but a number is the pods' port.
// Without a port, the router uses every TCP port.
func findPort(p *trace.Pass, ref *refs.Reference, service *state.Service) (corev1.ServicePort, *trace.Finding) {
	tcp := slices.DeleteFunc(slices.Clone(service.Ports), func(port corev1.ServicePort) bool { return port.Protocol != corev1.ProtocolTCP })
	switch {
	case len(tcp) == 0:
		return corev1.ServicePort{}, trace.Broken(finding.ServicePortNotFound, "Service %s has no TCP port.", ref.Service).
			At("no such port").WithFix("Give the Service a TCP port", trace.ServiceObject(ref.Service).Edit())
	case ref.AllPorts:
		return tcp[0], nil
	case ref.Port.Type == intstr.String:
		return p.FindPort(ref, service)
	}
	endpointSlices, err := p.State.Slices(ref.Service)
	if err != nil {
		return corev1.ServicePort{}, p.Unreadable(state.EndpointSlices, ref.Service.Namespace, err)
	}
	if port, found := leadingTo(ref.Port.IntVal, service, tcp, endpointSlices); found {
		return port, nil
	}
	p.State.ReadAgain(state.EndpointSlices, ref.Service)
	return corev1.ServicePort{}, noSuchTargetPort(p, ref, tcp)
}

// leadingTo returns the port whose endpoints have a number. Failing that, it returns one without endpoints that may come to have it.
func leadingTo(number int32, service *state.Service, ports []corev1.ServicePort, from []*state.Slice) (corev1.ServicePort, bool) {
	var possible []corev1.ServicePort
	for _, port := range ports {
		endpoints := trace.Resolve(service, port, from)
		if slices.ContainsFunc(endpoints, func(r trace.Replica) bool { return r.Port == number }) {
			return port, true
		}
		undecided := port.TargetPort.Type == intstr.String || len(service.Selector) == 0
		if len(endpoints) == 0 && (undecided || port.TargetPort.IntVal == number) {
			possible = append(possible, port)
		}
	}
	if len(possible) == 0 {
		return corev1.ServicePort{}, false
	}
	return possible[0], true
}

func noSuchTargetPort(p *trace.Pass, ref *refs.Reference, ports []corev1.ServicePort) *trace.Finding {
	var described []string
	advice := "Set spec.port.targetPort to the name of one of the Service's ports, or to the number that the pods listen on"
	for _, port := range ports {
		described = append(described, trace.DescribePort(port.Port, port.Name)+" → "+port.TargetPort.String())
		if port.Port == ref.Port.IntVal {
			advice = fmt.Sprintf("%d is the Service's own port, and a Route takes the pods'. ", port.Port) + advice
		}
	}
	const format = "No port of Service %s leads to the pods' port %s. It has %s."
	return trace.Broken(finding.ServicePortNotFound, format, ref.Service, ref.Port.String(), text.And(described)).
		At("no such port").WithFix(advice, p.EditReferrer())
}
