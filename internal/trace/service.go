package trace

import (
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// replicas follows the hops that objects alone decide, and returns the replicas that get traffic.
func (w *walk) replicas() ([]Replica, *fault) {
	if f := w.record(finding.HopService, w.findService()); f != nil {
		return nil, f
	}
	port, f := w.findPort()
	if w.recordPort(port, f) != nil {
		w.stop = PortMissing
		return nil, f
	}
	w.port = port
	replicas, f := w.findEndpoints(port)
	return replicas, w.record(finding.HopEndpoints, f)
}

func (w *walk) findService() *fault {
	name := w.ref.Service
	service, err := w.State.Service(name)
	switch {
	case err != nil:
		w.stop = ServiceUnread
		return w.unreadable(state.Services, name.Namespace, err)
	case service == nil:
		w.stop = ServiceMissing
		if f := w.serviceRemoved(); f != nil {
			return f
		}
		w.State.ReadAgain(state.Services, name)
		return w.serviceNotFound()
	}
	w.service = service
	if service.ExternalName != "" {
		w.stop = ServiceExternal
		return w.externalName()
	}
	return nil
}

func (w *walk) serviceNotFound() *fault {
	name := w.ref.Service
	f := broken(finding.ServiceNotFound, "Service %s does not exist.", name)
	near, found := w.State.ServiceNear(name)
	if w.State.UnplacedService(name.Name) {
		return unverified(finding.ServiceNotFound, "Service %s is in the files without a namespace, so it is missing unless they are applied to %s.", name.Name, name.Namespace).
			fixBy("Say where the files go, with -n " + name.Namespace + ".")
	}
	switch {
	case found && near.Name == name.Name && name.Namespace == w.from.Namespace && w.unapplied() && w.from.Source.Unplaced:
		return unverified(finding.ServiceNotFound, "Service %s is in namespace %s, so it is missing unless the objects without a namespace are applied there.", name.Name, near.Namespace).
			fixBy("Say where the files go, with -n " + near.Namespace + ".")
	case found && near.Namespace == name.Namespace:
		return f.also("There is a Service %s.", near).fixBy(w.cameFrom()+fmt.Sprintf("Create the Service or, if you meant %s, correct the name:", near.Name), w.onReferrer("edit"))
	case found && w.from.Entrance == nil:
		return f.also("There is a Service %s.", near).fixBy(w.cameFrom()+fmt.Sprintf("Create the Service or, if you meant that one, set the namespace to %s:", near.Namespace), w.onReferrer("edit"))
	case found:
		f.also("There is a Service %s, but an Ingress reaches only its own namespace.", near)
	}
	return w.leftover(f)
}

func (w *walk) findPort() (corev1.ServicePort, *fault) {
	want := w.ref.Port
	var byTarget, otherProtocol *corev1.ServicePort
	for i, port := range w.service.Ports {
		switch named, usable := namesPort(want, port), port.Protocol == w.ref.Protocol(); {
		case named && usable:
			return port, nil
		case named:
			otherProtocol = &w.service.Ports[i]
		case usable && byTarget == nil && port.TargetPort.String() == want.String():
			byTarget = &w.service.Ports[i]
		}
	}
	if byTarget != nil && w.from.Entrance != nil {
		if takes, f := w.controllerTakesTargetPort(); takes || f != nil {
			return *byTarget, f
		}
	}

	w.State.ReadAgain(state.Services, w.ref.Service)
	f := broken(finding.ServicePortNotFound, "Service %s has no port %s.", w.ref.Service, want.String())
	if otherProtocol != nil {
		f = broken(finding.ServicePortNotFound, "Service %s has port %s only for %s, not %s.", w.ref.Service, want.String(), otherProtocol.Protocol, w.ref.Protocol())
	}
	if want == intstr.FromInt32(0) {
		f = broken(finding.ServicePortNotFound, "The reference names no port of Service %s.", w.ref.Service)
	}
	advice := "Use a port that the Service has, or add this one to it:"
	if len(w.service.Ports) > 0 {
		f.also("It has %s.", text.And(servicePorts(w.service)))
	}
	if byTarget != nil {
		f.also("%s is the pods' port, which the Service offers as %d.", want.String(), byTarget.Port)
		advice = fmt.Sprintf("Change the port in the reference to %d:", byTarget.Port)
	}
	return corev1.ServicePort{}, f.at("no such port").fixBy(advice, w.onReferrer("edit"))
}

func namesPort(want intstr.IntOrString, port corev1.ServicePort) bool {
	return want.Type == intstr.String && port.Name == want.StrVal || want.Type == intstr.Int && port.Port == want.IntVal
}

func servicePorts(service *state.Service) []string {
	ports := make([]string, len(service.Ports))
	for i, port := range service.Ports {
		ports[i] = describePort(port.Port, port.Name)
		if port.Protocol != corev1.ProtocolTCP {
			ports[i] += " for " + string(port.Protocol)
		}
	}
	return ports
}

func containerPorts(pod *state.Pod) []string {
	ports := make([]string, len(pod.Ports))
	for i, port := range pod.Ports {
		ports[i] = describePort(port.ContainerPort, port.Name)
	}
	return ports
}

func describePort(number int32, name string) string {
	if name == "" {
		return strconv.Itoa(int(number))
	}
	return fmt.Sprintf("%d (%s)", number, name)
}
