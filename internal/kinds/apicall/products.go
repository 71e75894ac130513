package apicall

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"slices"
	"strings"
	"time"

	"github.com/kubeplumb/plumb/internal/refs"
)

// product is what plumb knows of one piece of software that serves webhooks, from its source and with its default settings.
type product struct {
	name string

	// webhookNames are parts of the names of its webhooks that act on a dry run, and onDryRun says what they do.
	webhookNames []string
	onDryRun     string

	// isIssuer recognises its CA. It renews that CA's certificates late, and has failed to once they have only overdueAt left.
	isIssuer  func(pkix.Name) bool
	overdueAt time.Duration
}

var products = []product{
	{
		name:         "Kyverno",
		webhookNames: []string{"validate.kyverno.svc", "mutate.kyverno.svc"},
		onDryRun:     "stores Events",
		// It renews 15 days before the end, and looks every 12 hours.
		isIssuer:  func(issuer pkix.Name) bool { return issuer.CommonName == "*.kyverno.svc" },
		overdueAt: 14 * 24 * time.Hour,
	},
	{name: "Connaisseur", webhookNames: []string{"connaisseur-svc."}, onDryRun: "sends alerts"},
	{name: "k8s-image-swapper", webhookNames: []string{"k8s-image-swapper.github.io"}, onDryRun: "creates a registry repository"},
	{
		name: "Elastic Cloud on Kubernetes",
		// It renews a day before the end.
		isIssuer:  func(issuer pkix.Name) bool { return issuer.CommonName == "elastic-webhook-ca" },
		overdueAt: 20 * time.Hour,
	},
	{
		name: "Operator Lifecycle Manager",
		// It renews a day before the end.
		isIssuer:  isOLMIssuer,
		overdueAt: 20 * time.Hour,
	},
	{
		name: "Knative's webhook library",
		// Its certificates last a week. It renews them at the first resync of their last day, which may come 10 hours into it.
		isIssuer:  func(issuer pkix.Name) bool { return slices.Contains(issuer.Organization, "knative.dev") },
		overdueAt: 12 * time.Hour,
	},
}

// isOLMIssuer also accepts the CAs of older releases, which have no common name.
func isOLMIssuer(issuer pkix.Name) bool {
	if issuer.CommonName == "" {
		return slices.Equal(issuer.Organization, []string{"Red Hat, Inc."})
	}
	return strings.HasPrefix(issuer.CommonName, "olm-selfsigned-")
}

// renewalOverdue is false for a certificate whose owner is known to renew it later than now.
func renewalOverdue(certificate *x509.Certificate, now time.Time) bool {
	for _, p := range products {
		if p.isIssuer != nil && p.isIssuer(certificate.Issuer) {
			return certificate.NotAfter.Sub(now) <= p.overdueAt
		}
	}
	return true
}

// productLimit keeps reviews from a webhook that is known to act on them, whatever its sideEffects field says.
func productLimit(webhookName string) refs.ProbeLimit {
	for _, p := range products {
		if slices.ContainsFunc(p.webhookNames, func(part string) bool { return strings.Contains(webhookName, part) }) {
			return refs.ProbeLimit{Restriction: refs.ConnectOnly, Cause: p.name + " " + p.onDryRun + " even for a dry run"}
		}
	}
	return refs.ProbeLimit{}
}
