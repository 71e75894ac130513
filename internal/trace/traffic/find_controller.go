package traffic

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// findController looks for the Service that the annotation names, the Gateway's own, one that has the address, and then pods on nodes.
// It returns nil where there is none, as for a cloud load balancer.
func (c *Checker) findController(search trace.ControllerSearch) *controller {
	if search.Named != "" {
		return c.namedController(search)
	}
	if c.State.Offline() {
		return nil
	}
	if search.Gateway.Name != "" {
		if k, found := c.firstWithPort(c.State.ServicesOfGateway(search.Gateway), search); found || c.State.Lacks() {
			return k
		}
	}
	if search.Usual.Name != "" {
		_, err := c.State.Service(search.Usual)
		if service := c.State.ServiceAsItWas(search.Usual); service != nil || errors.Is(err, state.ErrUnread) {
			return c.usualController(service, search)
		}
	}
	addresses := strings.Fields(search.Addresses)
	for _, address := range addresses {
		services, err := c.State.ServicesAt(address, cmp.Or(search.Gateway.Namespace, c.Referrer.Namespace))
		if k, found := c.firstWithPort(services, search); found || errors.Is(err, state.ErrUnread) {
			return k
		}
		if err != nil {
			c.Note("Could not list Services in all namespaces, so plumb did not look for the controllers, or send requests through them.")
			return nil
		}
	}
	var pods []state.Named[*state.Pod]
	for _, address := range addresses {
		for _, pod := range c.State.HostPodsAt(address) {
			if hasHostPort(pod.Object, search) {
				pods = append(pods, pod)
			}
		}
	}
	if len(pods) == 0 {
		return nil
	}
	return c.onNodePorts(pods, search)
}

// usualController returns nil while the Service has yet to be read.
func (c *Checker) usualController(service *state.Service, search trace.ControllerSearch) *controller {
	if service == nil {
		return nil
	}
	k, _ := c.firstWithPort([]state.Named[*state.Service]{{NamespacedName: search.Usual, Object: service}}, search)
	return k
}

func hasHostPort(pod *state.Pod, search trace.ControllerSearch) bool {
	finished := pod.Inactive && pod.StopsBy == nil
	return !finished && slices.ContainsFunc(pod.Ports, func(port corev1.ContainerPort) bool {
		return port.HostPort != 0 && (port.HostPort == search.PlainPort || port.HostPort == search.TLSPort)
	})
}

// namedController follows the annotation. One that leads nowhere says nothing of the controller, so it is only Unverified.
func (c *Checker) namedController(search trace.ControllerSearch) *controller {
	doubt := func(problem string) *controller {
		const format = "The annotation %s: %s %s, so plumb could not check the controller."
		f := trace.Unverified("", format, finding.ControllerServiceAnnotation, text.Clip(search.Named), problem)
		return &controller{name: text.Clip(search.Named), finding: f.WithFix("Set it to NAMESPACE/NAME of the controller's Service")}
	}
	namespace, short, _ := strings.Cut(strings.TrimSpace(search.Named), "/")
	name := types.NamespacedName{Namespace: namespace, Name: short}
	if namespace == "" || short == "" {
		return doubt("is not NAMESPACE/NAME")
	}
	// Whoever may edit a Gateway could otherwise have plumb send requests to any pod, with its user's rights.
	if search.Gateway.Name != "" && namespace != search.Gateway.Namespace {
		return doubt("is outside the Gateway's namespace")
	}
	_, err := c.State.Service(name)
	service := c.State.ServiceAsItWas(name)
	switch {
	case err != nil:
		c.NoteUnread(state.Services, namespace, err)
		return nil
	case service == nil && c.State.Offline():
		return nil
	case service == nil:
		c.State.ReadAgain(state.Services, name)
		missing := trace.Broken("", "Its Service %s, which the annotation %s names, does not exist.", name, finding.ControllerServiceAnnotation)
		missing = missing.WithFix("Install the controller, or correct the annotation")
		return &controller{name: "Service " + name.String(), finding: notReady(missing)}
	}
	named := state.Named[*state.Service]{NamespacedName: name, Object: service}
	plain, secure := c.portsOf(named, search)
	if plain == nil && secure == nil {
		plain, secure = portsByName(service, search)
	}
	if plain == nil && secure == nil {
		return doubt("has no port for this traffic")
	}
	return c.behindService(named, plain, secure)
}

// firstWithPort goes by the port, since several Services can share an address.
func (c *Checker) firstWithPort(services []state.Named[*state.Service], search trace.ControllerSearch) (_ *controller, found bool) {
	for _, service := range services {
		if plain, secure := c.portsOf(service, search); plain != nil || secure != nil {
			return c.behindService(service, plain, secure), true
		}
	}
	return nil, false
}

func (c *Checker) portsOf(service state.Named[*state.Service], search trace.ControllerSearch) (plain, secure *corev1.ServicePort) {
	find := func(number, standard int32) *corev1.ServicePort {
		if number == 0 {
			return nil
		}
		port := portWhere(service.Object, func(port corev1.ServicePort) bool { return port.Port == number })
		if !search.PodPorts {
			return port
		}
		return cmp.Or(c.portLeadingTo(service, number, standard), port)
	}
	return find(search.PlainPort, 80), find(search.TLSPort, 443)
}

// portLeadingTo returns the port whose pods listen on a number.
// Without pods a targetPort's name says nothing, so the standard port stands in.
func (c *Checker) portLeadingTo(service state.Named[*state.Service], number, standard int32) *corev1.ServicePort {
	from, _ := c.State.Slices(service.NamespacedName)
	return portWhere(service.Object, func(port corev1.ServicePort) bool {
		if port.TargetPort.Type == intstr.Int {
			return port.TargetPort.IntVal == number
		}
		endpoints := trace.Resolve(service.Object, port, from)
		if len(endpoints) == 0 {
			return port.Port == standard
		}
		return endpoints[0].Port == number
	})
}

// portsByName is for a Service that is known to be the controller's, and has other numbers than the usual ones.
func portsByName(service *state.Service, search trace.ControllerSearch) (plain, secure *corev1.ServicePort) {
	if search.Gateway.Name != "" {
		return nil, nil
	}
	named := func(names ...string) *corev1.ServicePort {
		return portWhere(service, func(port corev1.ServicePort) bool { return slices.Contains(names, port.Name) })
	}
	return named("http", "web", "http2"), named("https", "websecure")
}

func portWhere(service *state.Service, matches func(corev1.ServicePort) bool) *corev1.ServicePort {
	for i, port := range service.Ports {
		if port.Protocol == corev1.ProtocolTCP && matches(port) {
			return &service.Ports[i]
		}
	}
	return nil
}
