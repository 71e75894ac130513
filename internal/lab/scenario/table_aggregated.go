package scenario

import (
	"crypto/tls"
	"net/http"
	"strings"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

var aggregated = []row{{
	name: "api-skip-verify", kinds: apiService, about: "insecureSkipTLSVerify is set, and the certificate is expired, self-made and for localhost.",
	setup: all(skipVerify, func(a *lab.App) { last(a).SetCertificate(lab.NewCA("self-made").Issue(lab.For("localhost"), lapsed)) }),
	truth: works, want: proven,
}, {
	name: "api-skip-verify-http", kinds: apiService, about: "insecureSkipTLSVerify is set, and the server speaks no TLS at all.",
	setup: all(skipVerify, plaintext),
	truth: fails(noTLS), want: broken(finding.NotTLS),
}, {
	name: "api-client-cert-only", kinds: apiService, about: "The handshake lets in only the API server's client certificate.",
	setup: demandsClientCertificate,
	truth: works, want: proven,
}, {
	name: "api-no-anonymous", kinds: apiService, about: "The server answers 403 to all but the aggregator, as real ones do.",
	setup: intercept(func(r *http.Request) bool { return !fromAggregator(r) }, status(http.StatusForbidden)),
	truth: works, want: proven,
}, {
	name: "api-sees-anonymous", kinds: apiService, about: "The server takes users for system:anonymous, and the Available condition does not show it yet.",
	setup: intercept(func(r *http.Request) bool {
		return fromAggregator(r) && r.Header.Get("X-Remote-User") != "system:kube-aggregator"
	},
		http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `forbidden: User "system:anonymous" cannot get path`, http.StatusForbidden)
		})),
	truth: fails(`system:anonymous`), want: broken(finding.DiscoveryFailed).naming("403", "requestheader"),
}, {
	name: "api-forbids-all", kinds: apiService, about: "The server answers 403 to the aggregator too.",
	setup: answering(status(http.StatusForbidden)),
	truth: fails(`bad status.*403`), want: broken(finding.DiscoveryFailed).naming("403", "requestheader"),
}, {
	name: "api-forbids-aggregator", kinds: apiService, about: "The server answers through pods/proxy, and 403 to the aggregator.",
	setup: intercept(fromAggregator, status(http.StatusForbidden)),
	truth: fails(`bad status.*403`), want: broken(finding.DiscoveryFailed),
}, {
	name: "api-cannot-authorize", kinds: apiService, about: "The server may not create SubjectAccessReviews, so it answers 500 to all but system:masters.",
	setup: intercept(func(r *http.Request) bool {
		return !fromAggregator(r)
	},
		http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "subjectaccessreviews.authorization.k8s.io is forbidden", http.StatusInternalServerError)
		})),
	// All that the lab sends through the aggregator comes from a member.
	truth: works, want: broken(finding.DiscoveryFailed).naming("system:auth-delegator"),
}, {
	name: "api-self-made", kinds: apiService, about: "There is no caBundle, and the certificate is self-made and for localhost.",
	setup: func(a *lab.App) {
		a.Ref.CABundle = nil
		last(a).SetCertificate(lab.NewCA("self-made").Issue(lab.For("localhost")))
	},
	truth: fails(wrongName), want: broken(finding.CABundleMissing).naming("localhost", "insecureSkipTLSVerify"),
}, {
	name: "api-behind-proxy", kinds: apiService, about: "The replica answers both probes, and the aggregator's own connections end in EOF, as through an HTTP proxy.",
	setup: func(a *lab.App) {
		last(a).TLS.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			if hello.ServerName != "" && !strings.HasPrefix(hello.Conn.RemoteAddr().String(), lab.NodeIP+":") {
				return nil, hello.Conn.Close()
			}
			return nil, nil
		}
	},
	truth: fails(`EOF`), want: broken(finding.UnreachableFromAPIServer, finding.DiscoveryFailed).naming("proxy"),
}, {
	name: "api-other-version", kinds: apiService, about: "The server does not serve the registered version.",
	setup: answering(http.NotFoundHandler()),
	truth: fails(`bad status.*404`), want: broken(finding.DiscoveryFailed).naming("404"),
}, {
	name: "api-one-failing", kinds: apiService, about: "One of three replicas answers 500, and the others keep the APIService Available.",
	setup: all(replicas(3), answering(status(http.StatusInternalServerError))),
	truth: failsSometimes(`an error on the server`), want: degraded(finding.DiscoveryFailed).naming("{app}-2"),
}, {
	name: "api-hangs", kinds: apiService, about: "The server never answers.",
	setup: hangs,
	truth: fails(timedOut), want: broken(finding.DiscoveryFailed, finding.ResponseTimeout),
}, {
	name: "api-redirects", kinds: apiService, about: "The server redirects to a login page.",
	setup: redirectsToLogin,
	truth: fails(`bad status.*302|redirect`), want: broken(finding.DiscoveryFailed),
}, {
	name: "api-not-discovery", kinds: apiService, about: "The server answers 200 with text, which is enough for Available.",
	setup: answering(status(http.StatusOK)),
	truth: fails(`undecodable discovery`), want: broken(finding.DiscoveryFailed),
}, {
	name: "api-stale", kinds: apiService, about: "The version's own discovery answers, but aggregated discovery fails, so clients do not find the group.",
	since: 27,
	setup: intercept(at("/apis"), status(http.StatusServiceUnavailable)),
	truth: fails(`stale discovery`), want: broken(finding.DiscoveryFailed),
}}

func skipVerify(a *lab.App) { a.APIService.Spec.InsecureSkipTLSVerify, a.Ref.CABundle = true, nil }

func fromAggregator(r *http.Request) bool { return r.Header.Get("X-Remote-User") != "" }
