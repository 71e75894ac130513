package trace

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
)

// Which listener, and which route, gets the traffic that several could.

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

// neighbours yields the other listeners on a listener's port, with their owners. Those of other ListenerSets are not known.
func (a *attachment) neighbours(l *state.Listener) iter.Seq2[*state.Gateway, *state.Listener] {
	return func(yield func(*state.Gateway, *state.Listener) bool) {
		for _, owner := range a.chain {
			for i := range owner.Listeners {
				if other := &owner.Listeners[i]; other != l && other.Port == l.Port && !yield(owner, other) {
					return
				}
			}
		}
	}
}

// conflict is what a controller must say of a listener whose traffic cannot be told from a neighbour's.
func (a *attachment) conflict(gateway *state.Gateway, l *state.Listener) *fault {
	overTCP := []gatewayv1.ProtocolType{gatewayv1.HTTPProtocolType, gatewayv1.HTTPSProtocolType, gatewayv1.TLSProtocolType}
	swallows := func(raw, other *state.Listener) bool {
		return raw.Protocol == gatewayv1.TCPProtocolType && slices.Contains(overTCP, other.Protocol)
	}
	for owner, other := range a.neighbours(l) {
		if l.Protocol == other.Protocol && l.Hostname == other.Hostname || swallows(l, other) || swallows(other, l) {
			return listenerDown(gateway, l, fmt.Sprintf("conflicts on port %d with the %s listener %s of %s", l.Port, other.Protocol, other.Name, owner.Object)).
				fixBy("Give it a port, or a hostname, of its own:", onGateway("edit", gateway.Object))
		}
	}
	return nil
}

// contested is a doubt about a listener that can use only one route. The others are accepted all the same.
func contested(gateway *state.Gateway, l *state.Listener) *fault {
	if l.Attached < 2 || l.Protocol != gatewayv1.TCPProtocolType && l.Protocol != gatewayv1.UDPProtocolType {
		return nil
	}
	return unverified("", "Listener %s of %s has %d routes, and only the oldest gets its traffic.", l.Name, gateway.Object, l.Attached)
}

// ownHosts leaves out the hosts that go to a more specific listener on the same port.
// The fault is about such a host where the route does not ask for that listener too.
func (a *attachment) ownHosts(l *state.Listener, hosts []string) (own []string, lost *fault) {
	for _, host := range hosts {
		var gateway *state.Gateway
		var taker *state.Listener
		for owner, other := range a.neighbours(l) {
			if other.Hostname != l.Hostname && covers(l.Hostname, other.Hostname) && covers(other.Hostname, host) &&
				(taker == nil || covers(taker.Hostname, other.Hostname)) {
				gateway, taker = owner, other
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
