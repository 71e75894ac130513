package gateway

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/trace"
)

// gatewayCheck is what the objects show of a parent that is a Gateway or a ListenerSet.
type gatewayCheck struct {
	// findings may include entries without a Finding.
	findings []parentFinding
	// owners is as in [attachment], and listeners are those that take the route's traffic.
	owners    []*gateway
	listeners []servingListener
}

// checkGateway finds the parent, then the listeners that take the route, and then checks the status and certificates of both.
func (a attachment) checkGateway() gatewayCheck {
	a, ownersFinding := a.withOwners()
	if len(a.owners) == 0 {
		return gatewayCheck{findings: []parentFinding{a.aboutParent(ownersFinding)}}
	}
	parent := a.owners[0]
	findings := []parentFinding{{Finding: ownersFinding, subject: parent.parent.String() + " of " + a.parent.String()}}

	listeners, listenersFinding := a.matchListeners(parent)
	if listenersFinding.Is(finding.Broken) {
		a.readAgain(parent.Object)
		return gatewayCheck{findings: append(findings, a.aboutParent(listenersFinding))}
	}

	var status *trace.Finding
	for _, owner := range slices.Backward(a.owners) {
		status = trace.Worse(status, a.checkGatewayStatus(owner))
		if owner.Kind == gatewayKind {
			findings = append(findings, parentFinding{Finding: checkClientCertificate(owner), subject: "client certificate of " + owner.String()})
		}
	}
	ofListeners, noCertificate := a.checkListeners(parent, listeners, status)
	findings = append(findings, ofListeners...)
	if status != nil && status.Reason == finding.NoStatus && len(a.statuses()) == 0 {
		// That no controller has written anything is said once, of the route.
		status = nil
	}
	// A Gateway without a usable certificate says that it is not programmed, which is only the symptom.
	if !noCertificate {
		findings = append(findings, a.aboutParent(trace.Worse(status, listenersFinding)))
	}
	return gatewayCheck{findings, a.owners, listeners}
}

// withOwners returns the attachment with its owners. If there are none, the finding says why.
// If there are some, it is about the Gateway of a ListenerSet, whose own listeners can be checked without it.
func (a attachment) withOwners() (attachment, *trace.Finding) {
	parent, f := a.getGateway(a.parent.Object)
	if f != nil {
		return a, f
	}
	if parent.Kind == gatewayKind {
		a.owners = []*gateway{parent}
		return a, nil
	}
	if parent.parent.Kind != gatewayKind {
		return a, trace.Unverified("", "The parent of %s is %s, which only its controller understands.", parent.Object, parent.parent)
	}
	owner, f := a.gatewayOfSet(parent)
	if f.Is(finding.Broken) {
		return a, f
	}
	a.owners = []*gateway{parent}
	if owner != nil {
		a.owners = append(a.owners, owner)
	}
	return a, f
}

// gatewayOfSet returns a ListenerSet's Gateway, and checks that it allows the set.
func (a attachment) gatewayOfSet(set *gateway) (*gateway, *trace.Finding) {
	owner, f := a.getGateway(set.parent)
	if f.Is(finding.Broken) {
		return nil, f.WithFix("Create it, or correct the ListenerSet's parentRef", kubectlObject(set.Object).Edit())
	}
	if f != nil {
		return nil, f
	}
	allowed, unknown := owner.allowedSets.allows(a.Pass, owner.Namespace, set.Namespace)
	if allowed || unknown != nil {
		return owner, unknown
	}
	a.readAgain(owner.Object)
	const format = "%s is not attached to %s, which allows ListenerSets from %s."
	return nil, trace.Broken(finding.NotAllowedByListeners, format, set.Object, owner.Object, owner.allowedSets.describe(owner.Namespace)).
		At(owner.String()).WithFix("Allow it in the Gateway's spec.allowedListeners", kubectlObject(owner.Object).Edit())
}

func (a attachment) getGateway(name refs.Object) (*gateway, *trace.Finding) {
	stored := storedAs(name)
	found, err := stored.Get(a.State, name.NamespacedName)
	if err != nil {
		return nil, a.Unreadable(stored.Type, name.Namespace, err)
	}
	if found != nil {
		return found, nil
	}
	a.readAgain(name)
	f := a.notFound(finding.NoMatchingParent, name)
	// A parentRef that lacks its namespace most likely meant the only one of that name.
	if namespaces := stored.NamespacesWith(a.State, name.Name); len(namespaces) == 1 {
		meant := types.NamespacedName{Namespace: namespaces[0], Name: name.Name}
		f = f.Append("There is a %s.", refs.Object{Kind: name.Kind, NamespacedName: meant})
	}
	return nil, f
}

func (a attachment) readAgain(object refs.Object) {
	a.State.ReadAgain(storedAs(object).Type, object.NamespacedName)
}

// checkListeners checks the listeners that take the route. A status that says no more than their Gateway's is left out.
// noCertificate is set if none of them has a usable certificate.
func (a attachment) checkListeners(
	owner *gateway, listeners []servingListener, gatewayStatus *trace.Finding,
) (findings []parentFinding, noCertificate bool) {
	withoutCertificate, failing := 0, 0
	for _, l := range listeners {
		certificate := a.checkCertificates(owner, l)
		var status *trace.Finding
		if certificate.Is(finding.Broken) {
			withoutCertificate++
		} else if own := a.checkListenerStatus(owner, l.listener); addsTo(own, gatewayStatus) {
			status = own
		}
		if certificate.Is(finding.Broken) || status.Is(finding.Broken) {
			failing++
		}
		name := "listener " + l.name + " of " + owner.String()
		findings = append(findings,
			parentFinding{Finding: certificate, subject: "TLS on " + name, aboutCertificate: true},
			parentFinding{Finding: status, subject: name},
			parentFinding{Finding: checkSoleRoute(owner, l.listener), subject: "routes on " + name})
	}
	if failing < len(listeners) {
		for i, f := range findings {
			if f.Is(finding.Broken) {
				findings[i].Finding = f.WithVerdict(finding.Degraded)
			}
		}
	}
	return findings, withoutCertificate > 0 && withoutCertificate == len(listeners)
}

// addsTo reports whether a listener's status says more than its Gateway's.
func addsTo(listener, gateway *trace.Finding) bool {
	if gateway == nil || gateway.Reason == finding.NoAddress {
		return true
	}
	return trace.Worse(gateway, listener) != gateway
}
