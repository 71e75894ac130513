package trace

import (
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// findPort is the port hop. A fault in it is believed only after a second read of the Service.
func (p *Pass) findPort(ref *refs.Reference, service *state.Service) (corev1.ServicePort, *Finding) {
	port, f := p.portFinder()(p, ref, service)
	if f.Is(finding.Broken) {
		p.State.ReadAgain(state.Services, ref.Service)
	}
	return port, f
}

// hasPort reports whether a reference's port would be found in another Service.
func (p *Pass) hasPort(ref *refs.Reference, service *state.Service) bool {
	// An ExternalName Service need not list its ports.
	if service.ExternalName != "" && len(service.Ports) == 0 {
		return true
	}
	_, f := p.portFinder()(p, ref, service)
	return f == nil
}

func (p *Pass) portFinder() func(*Pass, *refs.Reference, *state.Service) (corev1.ServicePort, *Finding) {
	if p.Kind.FindPort != nil {
		return p.Kind.FindPort
	}
	return (*Pass).FindPort
}

// FindPort returns the Service's port that has the name or number which the reference gives.
func (p *Pass) FindPort(ref *refs.Reference, service *state.Service) (corev1.ServicePort, *Finding) {
	for _, port := range service.Ports {
		if namesPort(ref.Port, port) && port.Protocol == ref.Protocol() {
			return port, nil
		}
	}
	return corev1.ServicePort{}, p.portNotFound(ref, service)
}

func (p *Pass) portNotFound(ref *refs.Reference, service *state.Service) *Finding {
	want := ref.Port.String()
	f := Broken(finding.ServicePortNotFound, "Service %s has no port %s.", ref.Service, want)
	for _, port := range service.Ports {
		if namesPort(ref.Port, port) {
			f = Broken(f.Reason, "Service %s has port %s only for %s, not %s.", ref.Service, want, port.Protocol, ref.Protocol())
		}
	}
	if ref.Port == intstr.FromInt32(0) {
		f = Broken(f.Reason, "The reference names no port of Service %s.", ref.Service)
	}
	if len(service.Ports) > 0 {
		f = f.Append("It has %s.", text.And(ServicePorts(service)))
	}
	advice := "Use a port that the Service has, or add this one to it"
	if port, found := PortByTarget(ref, service); found {
		f = f.Append("%s is the pods' port, which the Service offers as %d.", want, port.Port)
		advice = fmt.Sprintf("Change the port in the reference to %d", port.Port)
	}
	return f.At("no such port").WithFix(advice, p.EditReferrer())
}

// PortByTarget returns the Service's first port whose targetPort is what the reference gives.
func PortByTarget(ref *refs.Reference, service *state.Service) (corev1.ServicePort, bool) {
	for _, port := range service.Ports {
		if port.Protocol == ref.Protocol() && port.TargetPort.String() == ref.Port.String() {
			return port, true
		}
	}
	return corev1.ServicePort{}, false
}

func namesPort(want intstr.IntOrString, port corev1.ServicePort) bool {
	if want.Type == intstr.String {
		return port.Name == want.StrVal
	}
	return port.Port == want.IntVal
}

// ServicePorts describes each port of a Service, for a message.
func ServicePorts(service *state.Service) []string {
	ports := make([]string, len(service.Ports))
	for i, port := range service.Ports {
		ports[i] = DescribePort(port.Port, port.Name)
		if port.Protocol != corev1.ProtocolTCP {
			ports[i] += " for " + string(port.Protocol)
		}
	}
	return ports
}

// ContainerPorts describes each port that a pod declares, for a message.
func ContainerPorts(pod *state.Pod) []string {
	ports := make([]string, len(pod.Ports))
	for i, port := range pod.Ports {
		ports[i] = DescribePort(port.ContainerPort, port.Name)
	}
	return ports
}

// DescribePort is "443 (https)", or "443" for a port without a name.
func DescribePort(number int32, name string) string {
	if name == "" {
		return strconv.Itoa(int(number))
	}
	return fmt.Sprintf("%d (%s)", number, name)
}
