package trace

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// attachment is a route on its way to one parent. What is in order gives no outcome.
type attachment struct {
	*walk
	parent refs.Parent
	field  string
	// chain is a parent with listeners, and after a ListenerSet its Gateway if that is known.
	chain []*state.Gateway
	// backends are the faults of the route's backends, which its status may only repeat.
	backends []*fault
	outcomes []Outcome
}

func parents(in Input, referrer *refs.Referrer, backends []*fault) (outcomes []Outcome) {
	judge := func(field string, parent refs.Parent) {
		a := &attachment{walk: &walk{Input: in, from: referrer}, parent: parent, field: field, backends: backends}
		a.judge()
		outcomes = append(outcomes, a.outcomes...)
	}
	for i, parent := range referrer.Route.Parents {
		judge(fmt.Sprintf("spec.parentRefs[%d]", i), parent)
	}
	w := &walk{Input: in, from: referrer}
	unnamed := w.unnamedParents()
	for _, parent := range unnamed {
		judge("spec.parentRefs", parent)
	}
	if len(referrer.Route.Parents)+len(unnamed) > 0 {
		return outcomes
	}
	f := unverified(finding.NoStatus, "The route names no parent, so nothing serves it unless another route delegates to it.")
	if referrer.Route.DefaultGateways {
		f = unverified(finding.NoStatus, "The route asks for the default Gateways, and none is known to have taken it.")
	}
	return []Outcome{w.outcome("spec.parentRefs", "", f.at("no parent").fixBy("Name a Gateway in spec.parentRefs:", w.onReferrer("edit")))}
}

// add gives a fault its outcome. Two outcomes of a route differ in field or subject.
func (a *attachment) add(field, subject string, f *fault) {
	if f == nil {
		return
	}
	if f.consequence == "" && f.verdict == finding.Broken {
		f.consequence = "The route gets no traffic through " + a.parent.Object.String() + "."
	}
	outcome := a.outcome(field, subject, f)
	outcome.ID = refs.NewID(outcome.ID, a.parent.String())
	outcome.parent = new(a.parent.Object)
	a.outcomes = append(a.outcomes, outcome)
}

func (a *attachment) judge() {
	var f *fault
	switch {
	case a.parent.IsGateway():
		f = a.underGateway()
	case a.parent.Kind == refs.ServiceKind:
		f = a.underService()
	default:
		f = unverified("", "The parent is %s %s, which only its controller understands.", a.parent.Kind.String(), a.parent.NamespacedName)
	}
	a.add(a.field, a.parent.String(), f)
	// After a fault that the objects show, the status has nothing to add: it repeats that, or lags.
	blocked := slices.ContainsFunc(a.outcomes, func(o Outcome) bool { return o.Verdict == finding.Broken && o.Reason != finding.NoAddress })
	if !a.unapplied() && !blocked {
		a.add(routeStatusField, a.parent.String(), a.routeStatus())
	}
}

func (a *attachment) absent(reason finding.Reason, object refs.Object) *fault {
	if a.State.Offline() {
		return unverified("", "%s is not in the files.", object)
	}
	return broken(reason, "%s does not exist.", object).at(object.String()).fixBy("Create it, or correct the name or namespace in the parentRef:", a.onReferrer("edit"))
}

// underService is for a mesh route, which steers the traffic to a Service.
func (a *attachment) underService() *fault {
	name := a.parent.NamespacedName
	service, err := a.State.Service(name)
	var f *fault
	switch {
	case err != nil:
		return a.unreadable(state.Services, name.Namespace, err)
	case service == nil:
		f = a.absent(finding.ServiceNotFound, a.parent.Object)
	case (service.Headless || service.ExternalName != "") && !a.accepted():
		return unverified("", "%s has no cluster IP, and a mesh need not steer the traffic to such a Service.", a.parent.Object)
	case a.parent.Section == "" && a.parent.Port == 0, slices.ContainsFunc(service.Ports, func(p corev1.ServicePort) bool { return a.parent.Selects(p.Name, p.Port) }):
		return nil
	default:
		f = a.noSuchSection("port", servicePorts(service))
	}
	a.State.ReadAgain(state.Services, name)
	return f
}

// underGateway returns the fault of the parent as a whole, and adds those of single listeners.
func (a *attachment) underGateway() *fault {
	var f *fault
	if a.chain, f = a.gateways(); f != nil {
		return f
	}
	parent := a.chain[0]
	listeners, f := a.listeners(parent)
	if f != nil && f.verdict == finding.Broken {
		a.readAgain(parent.Object)
		return f
	}
	var whole *fault
	for _, gateway := range slices.Backward(a.chain) {
		whole = worse(whole, a.gatewayStatus(gateway))
		if gateway.Kind == refs.GatewayKind {
			a.add(a.field, "client certificate of "+gateway.String(), a.clientCertificate(gateway))
		}
	}
	if a.serve(parent, listeners, whole) {
		// A Gateway whose certificates are all unusable says that it is not programmed, which is only the symptom.
		return nil
	}
	if whole != nil && whole.reason == finding.NoStatus && len(a.reports()) == 0 {
		// That no controller has written anything is said once, of the route.
		whole = nil
	}
	return worse(whole, f)
}

// gateways returns the parent, and after a ListenerSet its Gateway.
func (a *attachment) gateways() ([]*state.Gateway, *fault) {
	parent, f := a.gateway(a.parent.Object)
	if f != nil || parent.Kind == refs.GatewayKind {
		return []*state.Gateway{parent}, f
	}
	if parent.Parent.Kind != refs.GatewayKind {
		return nil, unverified("", "The parent of %s is %s, which only its controller understands.", parent.Object, parent.Parent)
	}
	gateway, f := a.gateway(parent.Parent)
	if f == nil {
		var allowed bool
		if allowed, f = a.admits(gateway.Sets, gateway.Namespace, parent.Namespace); allowed {
			return []*state.Gateway{parent, gateway}, nil
		}
	}
	if f == nil {
		a.readAgain(gateway.Object)
		f = broken(finding.NotAllowedByListeners, "%s is not attached to %s, which allows ListenerSets from %s.", parent.Object, gateway.Object, admitted(gateway.Sets, gateway.Namespace)).
			at(gateway.Object.String()).fixBy("Allow it in the Gateway's spec.allowedListeners:", onGateway("edit", gateway.Object))
	}
	if f.verdict == finding.Broken {
		if f.reason == finding.NoMatchingParent {
			f.fixBy("Create it, or correct the ListenerSet's parentRef:", onGateway("edit", parent.Object))
		}
		return nil, f
	}
	// The set's own listeners can be judged without its Gateway.
	a.add(a.field, parent.Parent.String()+" of "+a.parent.String(), f)
	if gateway == nil {
		return []*state.Gateway{parent}, nil
	}
	return []*state.Gateway{parent, gateway}, nil
}

func (a *attachment) gateway(name refs.Object) (*state.Gateway, *fault) {
	gateway, err := a.State.Gateway(name)
	switch {
	case err != nil:
		return nil, a.unreadable(state.GatewayType(name), name.Namespace, err)
	case gateway == nil:
		a.readAgain(name)
		f := a.absent(finding.NoMatchingParent, name)
		if near, found := a.State.GatewayNear(name); found {
			f.also("There is a %s.", near)
		}
		return nil, f
	}
	return gateway, nil
}

func (a *attachment) readAgain(gateway refs.Object) {
	a.State.ReadAgain(state.GatewayType(gateway), gateway.NamespacedName)
}

// onGateway spells the kind in full, since other projects have a Gateway too.
func onGateway(verb string, gateway refs.Object) string {
	return text.Kubectl(gateway.Namespace, verb, state.GatewayType(gateway).Plural()+"/"+gateway.Name)
}
