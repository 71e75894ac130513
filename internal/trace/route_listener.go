package trace

import (
	"fmt"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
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
		hosts, lost := a.ownHosts(gateway, l, hosts)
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

// refusesKind says why a listener takes no route of this kind, if it does not.
func (a *attachment) refusesKind(l *state.Listener) string {
	kind := a.from.Kind
	listed := slices.Contains(l.Kinds, a.self().Kind)
	if len(l.Kinds) > 0 && !listed {
		var kinds []string
		for _, other := range l.Kinds {
			kinds = append(kinds, other.Kind+ifSo(other.Group != kind.Group, "."+other.Group))
		}
		return "takes only " + text.And(kinds)
	}
	// A protocol of a controller's own may carry anything.
	carries := true
	switch l.Protocol {
	case gatewayv1.HTTPProtocolType, gatewayv1.HTTPSProtocolType:
		carries = kind == refs.HTTPRoutes || kind == refs.GRPCRoutes
	case gatewayv1.TLSProtocolType:
		carries = kind == refs.TLSRoutes || kind == refs.TCPRoutes && (l.Terminates || listed)
	case gatewayv1.TCPProtocolType:
		carries = kind == refs.TCPRoutes
	case gatewayv1.UDPProtocolType:
		carries = kind == refs.UDPRoutes
	}
	return ifSo(!carries, "is for "+string(l.Protocol))
}

// covers reports whether every name that host stands for matches pattern. A wildcard here spans any number of labels.
func covers(pattern, host string) bool {
	return pattern == "" || pattern == host || strings.HasPrefix(pattern, "*.") && strings.HasSuffix(host, pattern[1:])
}

// sharedHosts intersects a listener's hostname with a route's.
func sharedHosts(hostname string, wanted []string) (shared []string) {
	if len(wanted) == 0 {
		return []string{hostname}
	}
	for _, host := range wanted {
		switch {
		case covers(hostname, host):
		case covers(host, hostname):
			host = hostname
		default:
			continue
		}
		if !slices.Contains(shared, host) {
			shared = append(shared, host)
		}
	}
	return shared
}

// ownHosts leaves out the hosts that go to a more specific listener on the same port.
// The fault is about such a host where the route does not ask for that listener too.
func (a *attachment) ownHosts(gateway *state.Gateway, l *state.Listener, hosts []string) (own []string, lost *fault) {
	for _, host := range hosts {
		var taker *state.Listener
		for i := range gateway.Listeners {
			other := &gateway.Listeners[i]
			if other.Port == l.Port && other.Hostname != l.Hostname && covers(l.Hostname, other.Hostname) && covers(other.Hostname, host) &&
				(taker == nil || covers(taker.Hostname, other.Hostname)) {
				taker = other
			}
		}
		if taker == nil {
			own = append(own, host)
		} else if !a.asksFor(gateway, taker) {
			lost = unverified("", "%s has the more specific listener %s for %s, which the route is not attached to. A controller that isolates listeners sends it nothing for that host.", gateway.Object, taker.Name, host)
		}
	}
	return own, lost
}

func (a *attachment) asksFor(gateway *state.Gateway, l *state.Listener) bool {
	names := func(p refs.Parent) bool { return p.Object == gateway.Object && p.Selects(l.Name, l.Port) }
	if !names(a.parent) && !slices.ContainsFunc(a.from.Route.Parents, names) || a.refusesKind(l) != "" {
		return false
	}
	allowed, doubt := a.admits(l.Routes, gateway.Namespace, a.from.Namespace)
	return allowed || doubt != nil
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
		add("TLS on "+name, certificates[i])
		add(name, statuses[i])
	}
	return uncertified > 0 && uncertified == len(listeners)
}
