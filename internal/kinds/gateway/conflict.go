package gateway

import (
	"cmp"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/kinds/conflict"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// claimKey is a set of requests to one Gateway or ListenerSet. The host is as a route writes it:
// a route with a more specific one is meant to win, and is no conflict.
type claimKey struct {
	kind          *resource.Type
	parent        refs.Object
	host, matchID string
}

// hostsOf has the empty host for a route that names none.
func hostsOf(referrer *refs.Referrer) []string { return orOneEmpty(routeOf(referrer).hostnames) }

// eachClaim calls visit for each parent, host and match of a rule.
func (r *rule) eachClaim(visit func(claimKey, match)) {
	route := routeOf(r.referrer)
	for i, to := range route.parents {
		repeated := slices.ContainsFunc(route.parents[:i], func(earlier parent) bool { return earlier.Object == to.Object })
		if !to.isGateway() || repeated {
			continue
		}
		for _, host := range hostsOf(r.referrer) {
			for _, m := range r.matches {
				visit(claimKey{r.referrer.Kind, to.Object, host, m.id}, m)
			}
		}
	}
}

func (r *rule) claim() conflict.Claim {
	var backends []string
	for _, ref := range r.references {
		if b := backendOf(ref); b.role == serves && b.weight > 0 && !r.redirects {
			backends = append(backends, b.String()+":"+ref.PortName())
		}
	}
	slices.Sort(backends)
	if r.redirects {
		backends = []string{"a redirect"}
	}
	return conflict.Claim{From: r.referrer, Field: r.field(), Order: r.index, Backend: strings.Join(backends, ","), Redirects: r.redirects}
}

// rulesByClaim indexes the rules of every route of the pass's kind.
func rulesByClaim(p *trace.Pass) map[claimKey][]*rule {
	type key struct{ kind *resource.Type }
	return state.Cached(p.State, key{p.Kind.Type}, func() map[claimKey][]*rule {
		index := map[claimKey][]*rule{}
		for _, referrer := range p.State.HeldReferrers(p.Kind.Type, resource.Scope{}) {
			for _, r := range routeOf(referrer).rules {
				r.eachClaim(func(k claimKey, _ match) { index[k] = append(index[k], r) })
			}
		}
		return index
	})
}

// checkConflict finds another rule that takes a rule's requests. It is Broken only if the rule is left with none.
func checkConflict(p *trace.Pass, r *rule) *trace.Finding {
	var worst, toRedirect *trace.Finding
	keepsSome := false
	r.eachClaim(func(key claimKey, m match) {
		if len(rulesByClaim(p)[key]) < 2 {
			keepsSome = true
			return
		}
		precedence := routeOf(p.Referrer).writerFor(key.parent).precedence()
		for _, name := range listenersFor(p, key, false) {
			c := precedence.Find(r.claim(), claimsByListener(p, key, precedence)[name])
			if c == nil {
				keepsSome = true
				continue
			}
			f := c.Finding(p, cmp.Or(key.host, "*")+m.path)
			if c.Other.Redirects {
				toRedirect = milderOrFirst(toRedirect, f)
			} else {
				worst = milderOrFirst(worst, f)
			}
		}
	})
	if !keepsSome {
		return milderOrFirst(worst, toRedirect)
	}
	// A route that is on both listeners is meant to lose the plain one to a redirect to HTTPS.
	if worst.Is(finding.Broken) {
		return worst.WithVerdict(finding.Degraded)
	}
	return worst
}

// milderOrFirst prefers a conflict that the rule may win, since the rule then may get some requests.
func milderOrFirst(a, b *trace.Finding) *trace.Finding {
	if a.Is(finding.Broken) && b.Is(finding.Degraded) {
		return b
	}
	return cmp.Or(a, b)
}

// claimsByListener sorts out which of the rules with one key meet on the same listener.
func claimsByListener(p *trace.Pass, k claimKey, precedence conflict.Precedence) conflict.Claims[string] {
	type key struct {
		claimKey
		conflict.Precedence
	}
	return state.Cached(p.State, key{k, precedence}, func() conflict.Claims[string] {
		var all []conflict.Claim
		for _, r := range rulesByClaim(p)[k] {
			if r.referrer.Unusable == "" {
				all = append(all, r.claim())
			}
		}
		precedence.Sort(all)
		claims := conflict.Claims[string]{}
		for _, claim := range all {
			other := &trace.Pass{Input: p.Input, Kind: p.Kind, Referrer: claim.From}
			for _, name := range listenersFor(other, k, !claim.From.FromFile()) {
				claims.Add(name, claim)
			}
		}
		return claims
	})
}

// listenersFor names the listeners through which a route gets a key's host.
// For a Gateway that is not known, the section that the route asks for stands in.
func listenersFor(p *trace.Pass, key claimKey, onlyAccepted bool) (names []string) {
	for _, to := range routeOf(p.Referrer).parents {
		if to.Object != key.parent || (onlyAccepted && !attach(p, to).accepted()) {
			continue
		}
		a, f := attach(p, to).withOwners()
		if len(a.owners) == 0 {
			if !f.StopsRequests() {
				names = append(names, to.String())
			}
			continue
		}
		listeners, _ := a.matchListeners(a.owners[0])
		for _, l := range listeners {
			if key.host == "" || len(sharedHosts(key.host, l.hosts)) > 0 {
				names = append(names, l.name)
			}
		}
	}
	return names
}

// canConflict reports whether a route's rules match by host. A TCP or UDP listener has [checkSoleRoute] instead.
func (r *route) canConflict() bool {
	byHost := r.protocol == gatewayv1.HTTPProtocolType || r.protocol == gatewayv1.TLSProtocolType
	return byHost && slices.ContainsFunc(r.parents, parent.isGateway)
}
