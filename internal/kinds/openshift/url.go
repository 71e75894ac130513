package openshift

import (
	"net/url"
	"strings"

	"github.com/kubeplumb/plumb/internal/trace"
)

// matchURL ranks a Route for a URL: one that is admitted first, then by host, and then by the length of the path.
func matchURL(p *trace.Pass, target *url.URL) []trace.URLMatch {
	r, host := routeOf(p.Referrer), target.Hostname()
	_, domain, _ := strings.Cut(host, ".")
	if r.host != host && r.host != "*."+domain {
		return nil
	}
	match := trace.URLMatch{References: p.Referrer.References, Field: "spec.to", Subject: r.subject(), Entry: "OpenShift's router"}
	switch {
	case target.Scheme == "https" && r.termination == "":
		match.Misses, match.Subject = true, match.Subject+", over HTTP"
	case target.Scheme == "http" && r.termination != "" && !r.takesHTTP:
		match.Misses, match.Subject = true, match.Subject+", over HTTPS"
	case !trace.HasPathPrefix(target.Path, r.path):
		match.Misses = true
	default:
		match.Rank = []int{trace.RankOf(r.admitted()), trace.RankOf(r.host == host), len(r.path)}
	}
	return []trace.URLMatch{match}
}
