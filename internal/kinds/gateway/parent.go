package gateway

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

const (
	parentsField = "spec.parentRefs"
	statusField  = "status.parents"
)

// attachment is a route under one of its parents.
type attachment struct {
	*trace.Pass
	route  *route
	parent parent
	// owners have the listeners: the parent, and after a ListenerSet its Gateway if that is known.
	// It is empty until [attachment.withOwners] has found them.
	owners []*gateway
}

func attach(p *trace.Pass, to parent) attachment {
	return attachment{Pass: p, route: routeOf(p.Referrer), parent: to}
}

// parentFinding is a finding about a parent, or about one part of it.
type parentFinding struct {
	*trace.Finding
	subject string
	// aboutCertificate is set for a finding about a listener's certificates.
	aboutCertificate bool
}

// parentDetails is the Details of an outcome about a parent.
type parentDetails struct {
	parent           refs.Object
	aboutCertificate bool
}

// checkParents returns a result for each fault on the way into the route.
func checkParents(p *trace.Pass, backends []trace.Result) (results []trace.Result) {
	r, unnamed := routeOf(p.Referrer), unnamedParents(p.Referrer)
	if len(r.parents)+len(unnamed) == 0 {
		return []trace.Result{{Field: parentsField, Finding: noParent(p)}}
	}
	for i, to := range r.parents {
		results = append(results, attach(p, to).check(indexed(parentsField, i), backends)...)
	}
	for _, to := range unnamed {
		results = append(results, attach(p, to).check(parentsField, backends)...)
	}
	return results
}

func noParent(p *trace.Pass) *trace.Finding {
	f := trace.Unverified(finding.NoStatus, "The route names no parent, so nothing serves it unless another route delegates to it.")
	if routeOf(p.Referrer).defaultGateways {
		f = trace.Unverified(finding.NoStatus, "The route asks for the default Gateways, and none is known to have taken it.")
	}
	return f.At("no parent").WithFix("Name a Gateway in spec.parentRefs", p.EditReferrer())
}

// check looks at the parent's objects first, and then at what the controller wrote in the route's status.
func (a attachment) check(field string, backends []trace.Result) (results []trace.Result) {
	blocked := false
	for _, f := range a.checkObjects() {
		if f.Finding != nil {
			results = append(results, a.result(field, f))
			blocked = blocked || (f.Is(finding.Broken) && f.Reason != finding.NoAddress)
		}
	}
	// After a fault that the objects show, the status has nothing to add: it repeats that, or lags.
	if blocked || a.Referrer.FromFile() {
		return results
	}
	if f := a.checkRouteStatus(backends); f != nil {
		results = append(results, a.result(statusField, a.aboutParent(f)))
	}
	return results
}

func (a attachment) checkObjects() []parentFinding {
	switch {
	case a.parent.isGateway():
		return a.checkGateway().findings
	case a.parent.Kind == refs.ServiceKind:
		return []parentFinding{a.aboutParent(a.checkMeshService())}
	}
	f := trace.Unverified("", "The parent is %s %s, which only its controller understands.", a.parent.Kind.String(), a.parent.NamespacedName)
	return []parentFinding{a.aboutParent(f)}
}

func (a attachment) aboutParent(f *trace.Finding) parentFinding {
	return parentFinding{Finding: f, subject: a.parent.String()}
}

func (a attachment) result(field string, f parentFinding) trace.Result {
	if f.Consequence == "" && f.Is(finding.Broken) {
		f.Finding = f.WithConsequence("The route gets no traffic through " + a.parent.Object.String() + ".")
	}
	return trace.Result{
		Field: field, Subject: f.subject, Key: a.parent.String(), Finding: f.Finding,
		Details: parentDetails{a.parent.Object, f.aboutCertificate},
	}
}

func (a attachment) notFound(reason finding.Reason, object refs.Object) *trace.Finding {
	if a.State.Offline() {
		return trace.Unverified("", "%s is not in the files.", object)
	}
	return trace.Broken(reason, "%s does not exist.", object).At(object.String()).
		WithFix("Create it, or correct the name or namespace in the parentRef", a.EditReferrer())
}

// checkMeshService is for a mesh route, which steers the traffic that is sent to a Service.
func (a attachment) checkMeshService() *trace.Finding {
	name := a.parent.NamespacedName
	service, err := a.State.Service(name)
	if err != nil {
		return a.Unreadable(state.Services, name.Namespace, err)
	}
	if service == nil {
		a.State.ReadAgain(state.Services, name)
		return a.notFound(finding.ServiceNotFound, a.parent.Object)
	}
	if noClusterIP := service.Headless || service.ExternalName != ""; noClusterIP && !a.accepted() {
		return trace.Unverified("", "%s has no cluster IP, and a mesh need not steer the traffic to such a Service.", a.parent.Object)
	}
	anyPort := a.parent.section == "" && a.parent.port == 0
	if anyPort || slices.ContainsFunc(service.Ports, func(p corev1.ServicePort) bool { return a.parent.selects(p.Name, p.Port) }) {
		return nil
	}
	a.State.ReadAgain(state.Services, name)
	return a.noSuchSection("port", trace.ServicePorts(service))
}

func (a attachment) noSuchSection(noun string, existing []string) *trace.Finding {
	wanted := noun + text.If(a.parent.section != "", " named "+a.parent.section) +
		text.If(a.parent.port != 0, fmt.Sprintf(" with the port number %d", a.parent.port))
	f := trace.Broken(finding.NoMatchingParent, "%s has no %s.", a.parent.Object, wanted)
	if len(existing) > 0 {
		f = f.Append("It has %s.", text.And(existing))
	}
	return f.At("no such "+noun).WithFix("Correct the sectionName or port in the parentRef", a.EditReferrer())
}
