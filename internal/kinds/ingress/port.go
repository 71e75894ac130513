package ingress

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// findPort also accepts a Service's targetPort, under the controllers that do.
func findPort(p *trace.Pass, ref *refs.Reference, service *state.Service) (corev1.ServicePort, *trace.Finding) {
	port, notFound := p.FindPort(ref, service)
	if notFound == nil {
		return port, nil
	}
	byTarget, found := trace.PortByTarget(ref, service)
	if !found {
		return port, notFound
	}
	const format = "Port %s of Service %s is only a targetPort, which works under %s alone"
	controller := identify(p)
	switch {
	case controller.err != nil:
		return byTarget, p.Unreadable(classes.Type, "", controller.err).Append(format+".", ref.PortName(), ref.Service, takingTargetPorts())
	case !controller.takesTargetPort:
		return port, notFound
	case controller.guessed:
		missing := text.If(p.State.Offline(), "is not in the files") + text.If(!p.State.Offline(), "does not exist")
		return byTarget, trace.Unverified(finding.ServicePortNotFound, format+", and IngressClass %s %s.",
			ref.PortName(), ref.Service, takingTargetPorts(), detailsOf(p.Referrer).class, missing)
	}
	return byTarget, nil
}

func takingTargetPorts() string {
	var names []string
	for _, c := range controllers {
		if c.takesTargetPort {
			names = append(names, c.name)
		}
	}
	return text.And(names)
}
