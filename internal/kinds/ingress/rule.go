package ingress

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/kinds/conflict"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// ruleField is the field of the path that has a reference.
func ruleField(ref *refs.Reference) string { return strings.TrimSuffix(ref.Field, ".backend") }

// checkRule returns what keeps a rule's requests from its backend, or nil.
func checkRule(p *trace.Pass, ref *refs.Reference) *trace.Finding {
	if ruleOf(ref).isDefault {
		return nil
	}
	complete, reading := conflict.ReadOthers(p, ruleOf(ref).host)
	if reading != nil {
		return reading
	}
	lost := trace.Worse(checkOrder(p, ref), checkConflict(p, ref))
	neverServed := trace.Worse(checkPattern(p, ref, complete), checkCanary(p, ref, complete))
	return trace.Worse(lost, neverServed)
}

// checkPattern finds a path such as /* under a controller that takes it letter by letter.
// Complete is set if plumb has read every Ingress.
func checkPattern(p *trace.Pass, ref *refs.Reference, complete bool) *trace.Finding {
	match := ruleOf(ref)
	// Traefik 2 takes a pattern between braces.
	if !strings.Contains(match.path, "*") || strings.Contains(match.path, "{") {
		return nil
	}
	controller := identify(p)
	if f := controller.stillReading(p); f != nil {
		return f
	}
	if len(controller.patternAnnotations) == 0 || usesPatterns(p, controller, p.Referrer, match.host) {
		return nil
	}
	const format = "%s takes the path %s letter by letter, so it matches only a URL that has an asterisk in it."
	f := trace.Broken(finding.RouteRejected, format, controller.name, match.path).At("path "+match.path).
		WithFix("Use a plain path of type Prefix, or ask for patterns with the annotation "+controller.patternAnnotations[0], p.EditReferrer())
	if controller.guessed {
		return f.WithVerdict(finding.Unverified).Append("No IngressClass confirms that this is the controller.")
	}
	if controller.patternsByHost && !complete {
		return f.WithVerdict(finding.Unverified).Append("Another Ingress may turn patterns on for the host.")
	}
	return f
}

// usesPatterns reports whether annotations make the controller take the paths of a host as regular expressions.
func usesPatterns(p *trace.Pass, controller identified, referrer *refs.Referrer, host string) bool {
	asks := func(r *refs.Referrer) bool {
		return slices.ContainsFunc(controller.patternAnnotations, func(key string) bool {
			return !slices.Contains([]string{"", "false", "Path", "PathPrefix"}, detailsOf(r).annotations[key])
		})
	}
	if !controller.patternsByHost {
		return asks(referrer)
	}
	type key struct{ controller string }
	return state.Cached(p.State, key{controller.name}, func() sets.Set[string] {
		hosts := sets.New[string]()
		for _, other := range slices.DeleteFunc(p.State.HeldReferrers(Type, resource.Scope{}), func(r *refs.Referrer) bool { return !asks(r) }) {
			for _, ref := range other.References {
				hosts.Insert(ruleOf(ref).host)
			}
		}
		return hosts
	}).Has(host)
}

// checkCanary finds a canary's rule that has no main rule to take a share from.
func checkCanary(p *trace.Pass, ref *refs.Reference, complete bool) *trace.Finding {
	ingress := detailsOf(p.Referrer)
	if !complete || !ingress.sharesRules {
		return nil
	}
	controller := identify(p)
	if controller.guessed || !controller.isCanary(ingress) {
		return nil
	}
	hasMain := func(k claimKey) bool {
		type key struct{ claimKey }
		return state.Cached(p.State, key{k}, func() bool {
			return slices.ContainsFunc(referencesByClaim(p.State)[k], func(other *refs.Reference) bool {
				return !controller.isCanary(detailsOf(other.From))
			})
		})
	}
	match := ruleOf(ref)
	// An Ingress's default backend stands at / of its hosts, and is filed under the empty one.
	_ = p.State.RequireHosts(Type, "")
	if hasMain(match.claimKey()) || (match.path == "/" && hasMain(claimKey{isDefault: true})) {
		return nil
	}
	const format = "No other Ingress has a rule for %s with the same path type, and %s drops a canary that has no main rule."
	return trace.Broken(finding.RouteRejected, format, ref.Subject, controller.name).At("canary").
		WithFix("Give the canary the host, path and path type of its main Ingress", p.EditReferrer())
}
