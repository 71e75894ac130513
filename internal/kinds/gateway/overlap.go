package gateway

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/internal/trace"
)

// This file decides which listener, and which route, gets the traffic that several could.

// covers reports whether every name that host stands for matches pattern. A wildcard here spans any number of labels.
func covers(pattern, host string) bool {
	if strings.HasPrefix(pattern, "*.") {
		return strings.HasSuffix(host, pattern[1:])
	}
	return pattern == "" || pattern == host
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

// onSamePort yields the other listeners on a listener's port, with their owners. Those of other ListenerSets are not known.
func (a attachment) onSamePort(l *listener) iter.Seq2[*gateway, *listener] {
	return func(yield func(*gateway, *listener) bool) {
		for _, owner := range a.owners {
			for i := range owner.listeners {
				other := &owner.listeners[i]
				if other != l && other.port == l.port && !yield(owner, other) {
					return
				}
			}
		}
	}
}

// checkListenerConflict finds what a controller would say of a listener whose traffic cannot be told from another's.
func (a attachment) checkListenerConflict(owner *gateway, l *listener) *trace.Finding {
	overTCP := []gatewayv1.ProtocolType{gatewayv1.HTTPProtocolType, gatewayv1.HTTPSProtocolType, gatewayv1.TLSProtocolType}
	takesAllOf := func(raw, other *listener) bool {
		return raw.protocol == gatewayv1.TCPProtocolType && slices.Contains(overTCP, other.protocol)
	}
	for otherOwner, other := range a.onSamePort(l) {
		duplicate := l.protocol == other.protocol && l.hostname == other.hostname
		if duplicate || takesAllOf(l, other) || takesAllOf(other, l) {
			why := fmt.Sprintf("conflicts on port %d with the %s listener %s of %s", l.port, other.protocol, other.name, otherOwner.Object)
			return listenerDown(owner, l, why).WithFix("Give it a port, or a hostname, of its own", kubectlObject(owner.Object).Edit())
		}
	}
	return nil
}

// checkSoleRoute is for a TCP or UDP listener, which can use only one route and accepts the others all the same.
func checkSoleRoute(owner *gateway, l *listener) *trace.Finding {
	takesOneRoute := l.protocol == gatewayv1.TCPProtocolType || l.protocol == gatewayv1.UDPProtocolType
	if !takesOneRoute || l.attachedRoutes < 2 {
		return nil
	}
	const format = "Listener %s of %s has %d routes, and only the oldest gets its traffic."
	return trace.Unverified("", format, l.name, owner.Object, l.attachedRoutes)
}

// ownHosts leaves out the hosts that go to a more specific listener on the same port.
// The finding is about such a host where the route does not ask for that listener too.
func (a attachment) ownHosts(l *listener, hosts []string) (own []string, lost *trace.Finding) {
	for _, host := range hosts {
		owner, specific := a.moreSpecific(l, host)
		if specific == nil {
			own = append(own, host)
		} else if !a.asksFor(owner, specific) {
			const format = "%s has the more specific listener %s for %s, which the route is not attached to. " +
				"A controller that isolates listeners sends it nothing for that host."
			lost = trace.Unverified("", format, owner.Object, specific.name, host)
		}
	}
	return own, lost
}

// moreSpecific returns the listener on the same port that matches a host best, or nil if that is the given one.
func (a attachment) moreSpecific(l *listener, host string) (owner *gateway, best *listener) {
	for otherOwner, other := range a.onSamePort(l) {
		narrower := other.hostname != l.hostname && covers(l.hostname, other.hostname)
		if !narrower || !covers(other.hostname, host) {
			continue
		}
		if best == nil || covers(best.hostname, other.hostname) {
			owner, best = otherOwner, other
		}
	}
	return owner, best
}

func (a attachment) asksFor(owner *gateway, l *listener) bool {
	names := func(p parent) bool { return p.Object == owner.Object && p.selects(l.name, l.port) }
	if !names(a.parent) && !slices.ContainsFunc(a.route.parents, names) {
		return false
	}
	refusal, _ := a.whyRefused(owner, l)
	return refusal == ""
}
