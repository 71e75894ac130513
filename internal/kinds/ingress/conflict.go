package ingress

import (
	"cmp"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/kinds/conflict"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// claimKey is the requests that a rule matches. Prefix and ImplementationSpecific both take the path itself, so they count as one.
type claimKey struct {
	host, path string
	exact      bool
	isDefault  bool
}

func (r *rule) claimKey() claimKey {
	return claimKey{r.host, r.path, r.pathType == networkingv1.PathTypeExact, r.isDefault}
}

// referencesByClaim indexes the references of every Ingress.
func referencesByClaim(view *state.View) map[claimKey][]*refs.Reference {
	type key struct{}
	return state.Cached(view, key{}, func() map[claimKey][]*refs.Reference {
		all := view.HeldReferrers(Type, resource.Scope{})
		index := make(map[claimKey][]*refs.Reference, len(all))
		for _, referrer := range all {
			for _, ref := range referrer.References {
				k := ruleOf(ref).claimKey()
				index[k] = append(index[k], ref)
			}
		}
		return index
	})
}

// proxy says which rules with one key end up side by side. Only those can conflict.
type proxy struct {
	// class is the name of the IngressClass, and listeners the value of the annotations that choose ports.
	class, listeners string
	// Exactly one of these is set, or neither for all of the class.
	address  string
	referrer *refs.Referrer
	// unpublished is set for those that have no address yet.
	unpublished bool
}

// proxiesOf returns those under which an Ingress's rules are filed, and those in which it may meet others.
// One class may have a proxy for each namespace or even each Ingress, so different addresses are never a conflict.
func proxiesOf(referrer *refs.Referrer, c identified) (filed, met []proxy) {
	ingress := detailsOf(referrer)
	whole := proxy{class: c.class}
	for _, key := range c.listenerAnnotations {
		whole.listeners += ingress.annotations[key] + "\n"
	}
	own, addressed, unpublished := whole, whole, whole
	own.referrer, addressed.address, unpublished.unpublished = referrer, ingress.address, true
	switch {
	case c.ownLoadBalancer && ingress.address == "":
		return []proxy{own}, []proxy{own}
	case c.ownLoadBalancer:
		return []proxy{addressed}, []proxy{addressed}
	case ingress.address == "":
		return []proxy{whole, unpublished}, []proxy{whole}
	case referrer.FromFile() || c.name != "":
		return []proxy{whole, addressed}, []proxy{addressed, unpublished}
	}
	return []proxy{whole, addressed}, []proxy{addressed}
}

// checkConflict finds another rule that takes a rule's requests.
func checkConflict(p *trace.Pass, ref *refs.Reference) *trace.Finding {
	key := ruleOf(ref).claimKey()
	if len(referencesByClaim(p.State)[key]) < 2 || !competes(ref) {
		return nil
	}
	controller := identify(p)
	if f := controller.stillReading(p); f != nil {
		return f
	}
	claims := claimsByProxy(p, key)
	own, stored := claims.of[ref]
	if !stored {
		return nil
	}
	_, met := proxiesOf(p.Referrer, controller)
	var rivals []conflict.Claim
	for _, in := range met {
		rivals = append(rivals, claims.byProxy[in]...)
	}
	controller.precedence.Sort(rivals)
	c := controller.precedence.Find(own, rivals)
	if c == nil {
		return nil
	}
	// The controller's order is known only among paths of one type.
	c.Lost = c.Lost && ruleOf(c.Other.From.References[c.Other.Order]).pathType == ruleOf(ref).pathType
	f := c.Finding(p, ref.Subject)
	if doubt := whyUnsure(controller, c); doubt != "" {
		return f.WithVerdict(finding.Unverified).WithConsequence("").Append("%s", doubt)
	}
	return f
}

// whyUnsure is empty unless a controller that plumb does not know may keep the two rules apart.
func whyUnsure(controller identified, c *conflict.Conflict) string {
	own, other := detailsOf(c.Own.From), detailsOf(c.Other.From)
	sameProxy := own == other || (own.address != "" && own.address == other.address)
	switch {
	case controller.name != "":
		return ""
	case own.customized || other.customized:
		return "plumb does not know this controller, whose annotations may tell the two apart."
	case !sameProxy:
		return "plumb does not know this controller, which may give each Ingress an address of its own."
	}
	return ""
}

// competes is false for a rule that is meant to share its host and path, or that matches in ways which plumb cannot compare.
func competes(ref *refs.Reference) bool {
	match := ruleOf(ref)
	return !match.isDefault && !match.indirect && !detailsOf(ref.From).sharesRules && ref.From.Unusable == ""
}

// claims are those of the rules with one key.
type claims struct {
	byProxy conflict.Claims[proxy]
	of      map[*refs.Reference]conflict.Claim
}

func claimsByProxy(p *trace.Pass, k claimKey) claims {
	type key struct{ claimKey }
	return state.Cached(p.State, key{k}, func() claims {
		rules := slices.DeleteFunc(slices.Clone(referencesByClaim(p.State)[k]), func(ref *refs.Reference) bool { return !competes(ref) })
		found := claims{conflict.Claims[proxy]{}, make(map[*refs.Reference]conflict.Claim, len(rules))}
		backends, byPrecedence := backendsOf(p, rules), map[conflict.Precedence][]conflict.Claim{}
		for i, ref := range rules {
			controller := identifyOther(p, ref.From)
			claim := conflict.Claim{From: ref.From, Field: ruleField(ref), Order: ruleOf(ref).order}
			claim.Backend = cmp.Or(controller.redirectOf(detailsOf(ref.From)), backends[i])
			found.of[ref] = claim
			byPrecedence[controller.precedence] = append(byPrecedence[controller.precedence], claim)
		}
		for precedence, all := range byPrecedence {
			precedence.Sort(all)
			for _, claim := range all {
				filed, _ := proxiesOf(claim.From, identifyOther(p, claim.From))
				for _, in := range filed {
					found.byProxy.Add(in, claim)
				}
			}
		}
		return found
	})
}

// backendsOf identifies the backend of each reference. It reads a Service only if they spell its ports in several ways.
func backendsOf(p *trace.Pass, rules []*refs.Reference) []string {
	firstPort, varies := map[string]string{}, map[string]bool{}
	for _, ref := range rules {
		name := ref.Service.String()
		firstPort[name] = cmp.Or(firstPort[name], ref.PortName())
		varies[name] = varies[name] || firstPort[name] != ref.PortName()
	}
	backends := make([]string, len(rules))
	for i, ref := range rules {
		backends[i] = cmp.Or(ref.Opaque, ref.Service.String())
		if ref.HasService() && varies[backends[i]] {
			backends[i] += ":" + targetPortOf(p, ref)
		}
	}
	return backends
}

// targetPortOf is empty where the Service is not known, so that all of its ports count as one.
func targetPortOf(p *trace.Pass, ref *refs.Reference) string {
	service, _ := p.State.Service(ref.Service)
	if service == nil {
		return ""
	}
	if port, notFound := p.FindPort(ref, service); notFound == nil {
		return port.TargetPort.String()
	}
	return ref.PortName()
}
