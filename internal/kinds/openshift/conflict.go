package openshift

import (
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/kinds/conflict"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// hostAlreadyClaimed is the reason with which a router rejects a Route whose host another has.
const hostAlreadyClaimed = "HostAlreadyClaimed"

// A router admits the oldest Route.
var precedence = conflict.Precedence{Oldest: true}

// merge notes that the routers have judged a Route's host and path already.
func merge(live, fromFile *refs.Referrer) {
	old, planned := routeOf(live), routeOf(fromFile)
	planned.judged = planned.host == old.host && planned.path == old.path
}

// checkConflict predicts, for a Route from a file, what a router would say of its host. For any other, the status says it.
func checkConflict(p *trace.Pass) []trace.Result {
	r := routeOf(p.Referrer)
	if !p.Referrer.FromFile() || r.host == "" || r.judged {
		return nil
	}
	_, f := conflict.ReadOthers(p, r.host)
	if f == nil {
		f = claimsOf(p.State).check(p)
	}
	if f == nil {
		return nil
	}
	return []trace.Result{{Field: "spec.host", Subject: r.subject(), Finding: f}}
}

// claims has each Route's claim on its host and path, and its namespace's claim on the host.
type claims struct{ paths, hosts conflict.Claims[string] }

// pathClaim differs for every Route, since a router rejects the second one even if both have the same backend.
func pathClaim(referrer *refs.Referrer) conflict.Claim {
	return conflict.Claim{From: referrer, Backend: referrer.Key().String()}
}

func hostClaim(referrer *refs.Referrer) conflict.Claim {
	return conflict.Claim{From: referrer, Backend: referrer.Namespace}
}

func claimsOf(view *state.View) claims {
	type key struct{}
	return state.Cached(view, key{}, func() claims {
		var all []conflict.Claim
		for _, referrer := range view.HeldReferrers(Type, resource.Scope{}) {
			if referrer.FromFile() || routeOf(referrer).admitted() {
				all = append(all, pathClaim(referrer))
			}
		}
		precedence.Sort(all)
		found := claims{conflict.Claims[string]{}, conflict.Claims[string]{}}
		for _, claim := range all {
			found.paths.Add(routeOf(claim.From).subject(), claim)
			found.hosts.Add(routeOf(claim.From).host, hostClaim(claim.From))
		}
		return found
	})
}

func (cs claims) check(p *trace.Pass) *trace.Finding {
	r := routeOf(p.Referrer)
	if c := precedence.Find(pathClaim(p.Referrer), cs.paths[r.subject()]); c != nil {
		return c.Finding(p, r.subject())
	}
	if c := precedence.Find(hostClaim(p.Referrer), cs.hosts[r.host]); c != nil {
		const format = "Route %s also has the host %s. By default, a router gives a host to the namespace of its oldest Route alone."
		return trace.Unverified(finding.RouteConflict, format, c.Other.From.Key(), r.host).
			At("conflict with Route " + c.Other.From.Key().String())
	}
	return nil
}
