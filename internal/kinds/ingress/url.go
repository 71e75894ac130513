package ingress

import (
	"net/url"
	"regexp"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// How well a rule's host matches, and the ranks below that of any path.
const (
	noRule = iota
	anyHost
	wildcardHost
	exactHost

	defaultBackendRank = -1
	missRank           = -2
)

// matchURL ranks an Ingress's rules for a URL: by host, then by the length of the path, and then Exact before the rest.
func matchURL(p *trace.Pass, target *url.URL) (matches []trace.URLMatch) {
	ingress, bestHost := detailsOf(p.Referrer), noRule
	for _, ref := range p.Referrer.References {
		bestHost = max(bestHost, hostRank(ruleOf(ref), target.Hostname()))
	}
	for _, ref := range p.Referrer.References {
		match, host := ruleOf(ref), hostRank(ruleOf(ref), target.Hostname())
		if host == noRule && !match.isDefault {
			continue
		}
		if last := len(matches) - 1; last >= 0 && matches[last].References[0].Field == ref.Field {
			// An action forwards to several Services.
			matches[last].References = append(matches[last].References, ref)
			continue
		}
		controller := identify(p)
		m := trace.URLMatch{
			References: []*refs.Reference{ref}, Field: ruleField(ref), Subject: ref.Subject,
			Entry: entryOf(ingress, controller), AnyHost: host == anyHost, Concerns: concerns(target),
		}
		switch {
		case match.isDefault:
			m.Rank, m.AnyHost = []int{bestHost, defaultBackendRank}, bestHost <= anyHost
		case takesPath(p, controller, match, target.Path):
			m.Rank = []int{host, len(match.path), trace.RankOf(match.pathType == networkingv1.PathTypeExact)}
			if controller.pathsInOrder {
				m.Rank = append([]int{host}, match.orderRank()...)
			}
		case controller.keepsHosts:
			m.Misses, m.Rank = true, []int{host, missRank}
		default:
			m.Misses = true
		}
		matches = append(matches, m)
	}
	return matches
}

// entryOf is "class nginx at 192.0.2.1".
func entryOf(ingress *details, controller identified) string {
	class := "no class"
	if controller.class != "" {
		class = "class " + controller.class
	}
	return class + text.If(ingress.address != "", " at "+ingress.address)
}

// hostRank takes a wildcard for exactly one label.
func hostRank(match *rule, host string) int {
	_, parent, _ := strings.Cut(host, ".")
	switch {
	case match.isDefault:
	case match.host == host:
		return exactHost
	case match.host == "*."+parent:
		return wildcardHost
	case match.host == "":
		return anyHost
	}
	return noRule
}

func takesPath(p *trace.Pass, controller identified, match *rule, path string) bool {
	specific := match.isSpecific()
	switch {
	case (specific || controller.patternsByHost) && usesPatterns(p, controller, p.Referrer, match.host):
		return matchesPattern("(?i)^(?:"+match.path+")", path)
	case match.pathType == networkingv1.PathTypeExact:
		return path == match.path
	case !specific && !controller.prefixByLetter:
		return trace.HasPathPrefix(path, match.path)
	case specific && len(controller.patternAnnotations) == 0 && strings.Contains(match.path, "*"):
		// Load balancers take a wildcard, and some proxies a regular expression.
		wildcard := strings.ReplaceAll(regexp.QuoteMeta(match.path), `\*`, ".*")
		return matchesPattern("^"+wildcard+"$", path) || (strings.Contains(match.path, ".*") && matchesPattern("^(?:"+match.path+")$", path))
	}
	return strings.HasPrefix(path, match.path)
}

func matchesPattern(pattern, path string) bool {
	matches, _ := regexp.MatchString(pattern, path)
	return matches
}

// concerns leaves out the results about certificates that the request would not meet.
func concerns(target *url.URL) func(trace.Outcome) bool {
	return func(o trace.Outcome) bool {
		about, aboutTLS := o.Details.(tlsDetails)
		if !aboutTLS {
			return true
		}
		return target.Scheme == "https" && (len(about.hosts) == 0 || listsHost(about.hosts, target.Hostname()))
	}
}
