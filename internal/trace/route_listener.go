package trace

import (
	"fmt"
	"slices"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// listener is one that takes a route's traffic, and the hosts for which it does. The empty host is any.
type listener struct {
	*state.Listener
	hosts []string
}

// listeners narrows a parent's listeners by section, kind, namespace and hostname. Beside some, the fault is a doubt about others.
func (a *attachment) listeners(gateway *state.Gateway) ([]listener, *fault) {
	var serving, doubted []listener
	var refusals, otherHosts []string
	var doubt, displaced *fault
	attached := false
	for i := range gateway.Listeners {
		l := &gateway.Listeners[i]
		if !a.parent.Selects(l.Name, l.Port) {
			continue
		}
		if why := a.refusesKind(l); why != "" {
			refusals = append(refusals, "listener "+l.Name+" "+why)
			continue
		}
		allowed, unknown := a.admits(l.Routes, gateway.Namespace, a.from.Namespace)
		if !allowed && unknown == nil {
			refusals = append(refusals, "listener "+l.Name+" allows routes from "+admitted(l.Routes, gateway.Namespace))
			continue
		}
		hosts := sharedHosts(l.Hostname, a.from.Route.Hostnames)
		if len(hosts) == 0 {
			otherHosts = append(otherHosts, l.Hostname)
			continue
		}
		attached = true
		hosts, lost := a.ownHosts(l, hosts)
		switch displaced = worse(displaced, lost); {
		case len(hosts) == 0:
		case allowed:
			serving = append(serving, listener{l, hosts})
		default:
			doubt, doubted = unknown, append(doubted, listener{l, hosts})
		}
	}
	switch {
	case len(serving) == 0 && len(doubted) == 1 && a.accepted():
		// The controller has attached the route, and only this listener can have taken it.
		return doubted, displaced
	case attached:
		return serving, worse(doubt, displaced)
	case len(otherHosts)+len(refusals) > 0:
		return nil, a.turnedAway(gateway, otherHosts, refusals)
	}
	var have []string
	for _, l := range gateway.Listeners {
		have = append(have, describePort(l.Port, l.Name))
	}
	return nil, a.noSuchSection("listener", have)
}

func (a *attachment) noSuchSection(noun string, have []string) *fault {
	wanted := noun + ifSo(a.parent.Section != "", " named "+a.parent.Section) + ifSo(a.parent.Port != 0, fmt.Sprintf(" with the port number %d", a.parent.Port))
	f := broken(finding.NoMatchingParent, "%s has no %s.", a.parent.Object, wanted)
	if len(have) > 0 {
		f.also("It has %s.", text.And(have))
	}
	return f.at("no such "+noun).fixBy("Correct the sectionName or port in the parentRef:", a.onReferrer("edit"))
}

func (a *attachment) turnedAway(gateway *state.Gateway, otherHosts, refusals []string) *fault {
	if len(otherHosts) == 0 {
		return broken(finding.NotAllowedByListeners, "%s does not allow %ss from namespace %s: %s.", gateway.Object, a.from.Kind.Kind, a.from.Namespace, text.And(refusals)).
			at("not allowed").fixBy("Name another listener, or allow the route in the listener's allowedRoutes:", onGateway("edit", gateway.Object))
	}
	slices.Sort(otherHosts)
	f := broken(finding.NoMatchingListenerHostname, "%s takes such routes for %s, not %s.", a.parent, text.And(slices.Compact(otherHosts)), text.Or(a.from.Route.Hostnames))
	return f.at("no listener for the host").fixBy("Correct the route's hostnames, or add a listener for them:", a.onReferrer("edit"))
}

// serve adds the faults of the listeners that take the route, beside that of their parent as a whole.
// It reports whether every one of them lacks a usable certificate.
func (a *attachment) serve(gateway *state.Gateway, listeners []listener, whole *fault) bool {
	isBroken := func(f *fault) bool { return f != nil && f.verdict == finding.Broken }
	certificates, statuses := make([]*fault, len(listeners)), make([]*fault, len(listeners))
	uncertified, failing := 0, 0
	for i, l := range listeners {
		if certificates[i] = a.certificate(gateway, l); isBroken(certificates[i]) {
			uncertified++
		} else if status := a.listenerStatus(gateway, l); status != nil && (whole == nil || whole.reason == finding.NoAddress || worse(whole, status) != whole) {
			statuses[i] = status
		}
		if isBroken(certificates[i]) || isBroken(statuses[i]) {
			failing++
		}
	}
	for i, l := range listeners {
		name := "listener " + l.Name + " of " + gateway.String()
		add := func(subject string, f *fault) {
			if isBroken(f) && failing < len(listeners) {
				f = f.as(finding.Degraded)
			}
			a.add(a.field, subject, f)
		}
		add(certificateSubject+name, certificates[i])
		add(name, statuses[i])
		add("routes on "+name, contested(gateway, l.Listener))
	}
	return uncertified > 0 && uncertified == len(listeners)
}
