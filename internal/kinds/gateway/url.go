package gateway

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/trace"
)

// matchURL ranks an HTTPRoute's rules for a GET of a URL: by listener, then by hostname, then by match.
func matchURL(p *trace.Pass, target *url.URL) (matches []trace.URLMatch) {
	route := routeOf(p.Referrer)
	hostname, found := bestHostname(route.hostnames, target.Hostname())
	if !found {
		return nil
	}
	for _, to := range slices.Concat(route.parents, unnamedParents(p.Referrer)) {
		if !to.isGateway() {
			continue
		}
		way, takesHost := attach(p, to).wayIn(target)
		if !takesHost {
			continue
		}
		way.rank = append(way.rank, hostRank(hostname)...)
		for _, m := range route.matchRules(target, way) {
			m.Entry, m.AnyHost, m.Concerns = way.entry, hostname == "" && way.hostname == "", concerns(to, m.Field)
			matches = append(matches, m)
		}
	}
	return matches
}

// bestHostname returns the most specific of a route's hostnames that covers a host.
func bestHostname(hostnames []string, host string) (best string, found bool) {
	for _, name := range orOneEmpty(hostnames) {
		if covers(name, host) && (!found || covers(best, name)) {
			best, found = name, true
		}
	}
	return best, found
}

func hostRank(hostname string) []int {
	return []int{trace.RankOf(hostname != "" && !strings.HasPrefix(hostname, "*")), len(hostname)}
}

// wayIn is how the request for a URL gets to a route.
type wayIn struct {
	entry string
	// hostname is the listener's.
	hostname string
	// rank is nil if the route has the host only under the other scheme.
	rank        []int
	otherScheme bool
}

// wayIn picks the listener for a URL. A route that no listener takes still matches, below all others, since that is the fault to show.
func (a attachment) wayIn(target *url.URL) (way wayIn, takesHost bool) {
	a, _ = a.withOwners()
	way = wayIn{entry: a.parent.Object.String(), rank: make([]int, 4)}
	if len(a.owners) == 0 {
		return way, true
	}
	way.entry = a.owners[len(a.owners)-1].String()
	listeners, f := a.matchListeners(a.owners[0])
	if len(listeners) == 0 {
		return way, f != nil && len(a.route.hostnames) > 0
	}
	// A Service or a load balancer may map ports, so another port only ranks lower.
	protocol, port := gatewayv1.HTTPProtocolType, cmp.Or(target.Port(), "80")
	if target.Scheme == "https" {
		protocol, port = gatewayv1.HTTPSProtocolType, cmp.Or(target.Port(), "443")
	}
	rejected := slices.ContainsFunc(a.statuses(), func(s parentStatus) bool { return s.conditions.current(accepted).isFalse() })
	way.rank, way.otherScheme = nil, true
	for _, l := range listeners {
		if !covers(l.hostname, target.Hostname()) {
			continue
		}
		takesHost = true
		rank := append([]int{trace.RankOf(!rejected), trace.RankOf(strconv.Itoa(int(l.port)) == port)}, hostRank(l.hostname)...)
		if l.protocol != protocol {
			// A load balancer in front may end TLS, and pass the request to a plain listener. The reverse does not happen.
			rank[1] = -1
		}
		usable := l.protocol == protocol || protocol == gatewayv1.HTTPSProtocolType
		if usable && slices.Compare(rank, way.rank) > 0 {
			way.hostname, way.rank, way.otherScheme = l.hostname, rank, false
		}
	}
	return way, takesHost
}

// matchRules returns the route's best rule for a URL or, if none matches, each rule as a miss.
func (r *route) matchRules(target *url.URL, way wayIn) (misses []trace.URLMatch) {
	var best trace.URLMatch
	for _, rule := range r.rules {
		misses = append(misses, trace.URLMatch{Field: rule.field(), Subject: rule.subject + onlyHTTPS(way), Misses: true})
		for _, m := range rule.matches {
			rank := slices.Concat(way.rank, m.rank())
			if !way.otherScheme && m.takes(target) && slices.Compare(rank, best.Rank) > 0 {
				best = trace.URLMatch{References: rule.references, Field: rule.field(), Subject: rule.subject, Rank: rank}
				if rule.redirects {
					best.Subject += ", a redirect"
				}
			}
		}
	}
	if best.Rank == nil {
		return misses
	}
	return []trace.URLMatch{best}
}

func onlyHTTPS(way wayIn) string {
	if way.otherScheme {
		return ", over HTTPS"
	}
	return ""
}

// takes reports whether a GET of a URL, with no header of its own, matches.
func (m match) takes(target *url.URL) bool {
	if m.hasHeaders || cmp.Or(string(m.method), http.MethodGet) != http.MethodGet {
		return false
	}
	query := target.Query()
	for _, param := range m.query {
		isPattern := ptr.Deref(param.Type, "") == gatewayv1.QueryParamMatchRegularExpression
		if !query.Has(string(param.Name)) || !equalsOrMatches(query.Get(string(param.Name)), param.Value, isPattern) {
			return false
		}
	}
	if m.pathType == gatewayv1.PathMatchPathPrefix {
		return trace.HasPathPrefix(target.Path, m.path)
	}
	return equalsOrMatches(target.Path, m.path, m.pathType == gatewayv1.PathMatchRegularExpression)
}

func equalsOrMatches(actual, wanted string, isPattern bool) bool {
	if !isPattern {
		return actual == wanted
	}
	matches, _ := regexp.MatchString("^(?:"+wanted+")$", actual)
	return matches
}

// rank follows the API's order. That leaves regular expressions to the controller, so they count by length, as prefixes do.
func (m match) rank() []int {
	return []int{trace.RankOf(m.pathType == gatewayv1.PathMatchExact), len(m.path), trace.RankOf(m.method != ""), len(m.query)}
}

// concerns keeps the results about one parent and one rule.
func concerns(to parent, ruleField string) func(trace.Outcome) bool {
	return func(o trace.Outcome) bool {
		if about, aboutParent := o.Details.(parentDetails); aboutParent {
			return about.parent == to.Object
		}
		return o.Field == ruleField && o.Verdict != finding.Healthy
	}
}
