package ingress

import (
	"cmp"
	"crypto/x509"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// hostsOf returns those of an Ingress's rules and TLS entries.
func hostsOf(referrer *refs.Referrer) (hosts []string) {
	for _, ref := range referrer.References {
		hosts = append(hosts, ruleOf(ref).host)
	}
	for _, entry := range detailsOf(referrer).tls {
		hosts = append(hosts, entry.Hosts...)
	}
	return hosts
}

// listsHost reports whether a TLS entry's hosts have a host, or the wildcard for it.
func listsHost(hosts []string, host string) bool {
	return slices.Contains(hosts, host) || slices.Contains(hosts, wildcardFor(host))
}

func wildcardFor(host string) string {
	_, parent, _ := strings.Cut(host, ".")
	return "*." + parent
}

// checkHostsCovered returns a result if an Ingress has certificates, and none is for one of its rules' hosts.
// That is Unverified: the host may be meant for plain HTTP, and the controller may have a certificate that no object shows.
func checkHostsCovered(p *trace.Pass) []trace.Result {
	ingress := detailsOf(p.Referrer)
	if len(ingress.tls) == 0 {
		return nil
	}
	var uncovered []string
	for _, ref := range p.Referrer.References {
		host := ruleOf(ref).host
		if host != "" && !slices.Contains(uncovered, host) && !mayCover(p, host) && len(secretsListing(p, host)) == 0 {
			uncovered = append(uncovered, host)
		}
	}
	if len(uncovered) == 0 {
		return nil
	}
	controller := identify(p)
	uncovered = slices.DeleteFunc(uncovered, func(host string) bool {
		_, covered := otherCertificate(p, controller, host)
		return covered
	})
	if len(uncovered) == 0 || controller.certificatesFrom != "" {
		return nil
	}
	const format = "No TLS entry or certificate is for %s. Over HTTPS, clients get the controller's default certificate, if it has one."
	f := trace.Unverified(finding.CertificateNameMismatch, format, text.Or(uncovered)).At("no certificate").
		WithFix("Add "+text.And(uncovered)+" to an entry of spec.tls, and to its certificate", p.EditReferrer())
	return []trace.Result{{Field: "spec.tls", Subject: text.And(uncovered), Host: uncovered[0], Finding: f, Details: tlsDetails{uncovered}}}
}

// mayCover is false only if each of the Ingress's own TLS entries is known to be for other hosts.
func mayCover(p *trace.Pass, host string) bool {
	entries := detailsOf(p.Referrer).tls
	for _, entry := range entries {
		if listsHost(entry.Hosts, host) {
			return true
		}
	}
	for _, entry := range entries {
		// Controllers also go by the names in the certificate.
		leaf := certificateIn(p, types.NamespacedName{Namespace: p.Referrer.Namespace, Name: entry.SecretName})
		if leaf == nil && len(entry.Hosts) == 0 {
			return true
		}
		if leaf != nil && len(trace.UncoveredHosts(leaf, []string{host})) == 0 {
			return true
		}
	}
	return false
}

// certificateIn returns the certificate that a Secret has, or would have, or nil if that is not known.
func certificateIn(p *trace.Pass, name types.NamespacedName) *x509.Certificate {
	if name.Name == "" {
		return nil
	}
	if planned := p.CertificateFor(name); planned != nil {
		return &x509.Certificate{DNSNames: planned.DNSNames}
	}
	if secret, _ := p.State.Secret(name); secret != nil {
		return secret.Leaf
	}
	return nil
}

// classHost is a host, or a wildcard, under the class that an Ingress names.
type classHost struct{ class, host string }

// maxSecretsPerHost bounds the reads for a wildcard of which every namespace has a copy.
const maxSecretsPerHost = 4

// secretsListing returns some Secrets of the TLS entries that list a host or its wildcard, among the Ingresses of the pass's class.
func secretsListing(p *trace.Pass, host string) []types.NamespacedName {
	_ = p.State.RequireHosts(Type, host, wildcardFor(host))
	type key struct{}
	index := state.Cached(p.State, key{}, func() map[classHost][]types.NamespacedName {
		index := map[classHost][]types.NamespacedName{}
		for _, referrer := range p.State.HeldReferrers(Type, resource.Scope{}) {
			for _, entry := range detailsOf(referrer).tls {
				for _, listed := range entry.Hosts {
					k := classHost{detailsOf(referrer).class, listed}
					index[k] = withSecret(index[k], types.NamespacedName{Namespace: referrer.Namespace, Name: entry.SecretName})
				}
			}
		}
		return index
	})
	class := detailsOf(p.Referrer).class
	return slices.Concat(index[classHost{class, host}], index[classHost{class, wildcardFor(host)}])
}

// withSecret keeps the first few by name, so that the choice is the same in every run.
func withSecret(names []types.NamespacedName, name types.NamespacedName) []types.NamespacedName {
	at, found := slices.BinarySearchFunc(names, name, func(a, b types.NamespacedName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	if !found {
		names = slices.Insert(names, at, name)
	}
	return names[:min(len(names), maxSecretsPerHost)]
}
