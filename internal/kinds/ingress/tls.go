package ingress

import (
	"cmp"
	"slices"
	"strconv"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// tlsDetails is the Details of an outcome about the certificate of some hosts.
type tlsDetails struct{ hosts []string }

func tlsField(index int) string { return "spec.tls[" + strconv.Itoa(index) + "]" }

// checkTLS returns a result for each TLS entry whose Secret has a fault.
func checkTLS(p *trace.Pass) (faults []trace.Result) {
	for i, entry := range detailsOf(p.Referrer).tls {
		f := checkSecret(p, entry)
		if f == nil {
			continue
		}
		f = f.ForClientsOf(cmp.Or(text.And(entry.Hosts), "its hosts"))
		faults = append(faults, trace.Result{
			Field: tlsField(i), Subject: text.And(entry.Hosts), Key: entry.SecretName, Finding: f, Details: tlsDetails{entry.Hosts},
			Host: cmp.Or(entry.Hosts...),
		})
	}
	return faults
}

// checkSecret asks which controller serves the Ingress only after it has found a fault, which saves most checks a read.
func checkSecret(p *trace.Pass, entry networkingv1.IngressTLS) *trace.Finding {
	if entry.SecretName == "" {
		return nil
	}
	name := types.NamespacedName{Namespace: p.Referrer.Namespace, Name: entry.SecretName}
	f := p.CheckTLSSecret(name, entry.Hosts)
	if f == nil || f.Is(finding.Unverified) {
		return f
	}
	controller := identify(p)
	elsewhere := detailsOf(p.Referrer).annotations[controller.secretsAnnotation]
	if f.Reason == finding.SecretNotFound && elsewhere != "" {
		name.Namespace = elsewhere
		const format = "Secret %s is in order, but plumb does not read the %s that %s needs to use it."
		unverified := trace.Unverified("", format, name, controller.secretsDelegation, controller.name).At("Secret " + name.String())
		return cmp.Or(p.CheckTLSSecret(name, entry.Hosts), unverified)
	}
	if controller.certificatesFrom != "" && name.Namespace != controller.secretsNamespace {
		const format = "%s That need not matter: %s, which plumb does not check."
		return trace.Unverified(f.Reason, format, f.Message, controller.certificatesFrom).At(f.Location)
	}
	if f.Reason == finding.SecretNotFound {
		return unlessCoveredOtherwise(p, controller, entry.Hosts, f)
	}
	return f
}

// unlessCoveredOtherwise softens a missing Secret if the controller has another certificate for each of its hosts.
func unlessCoveredOtherwise(p *trace.Pass, controller identified, hosts []string, f *trace.Finding) *trace.Finding {
	var other types.NamespacedName
	for _, host := range hosts {
		var found bool
		other, found = otherCertificate(p, controller, host)
		if !found {
			return f
		}
	}
	if len(hosts) == 0 {
		return f
	}
	const format = "%s That need not matter: %s falls back on Secret %s, which is valid for the host."
	return trace.Unverified(f.Reason, format, f.Message, controller.name, other).At(f.Location)
}

// unlessSecured takes back a doubt about a missing certificate, if the controller was seen to serve a good one for each host.
func unlessSecured(fault trace.Result, secured []string) trace.Result {
	about, aboutTLS := fault.Details.(tlsDetails)
	missing := fault.Finding.Reason == finding.SecretNotFound || fault.Finding.Is(finding.Unverified)
	unseen := func(host string) bool { return !slices.Contains(secured, host) }
	if !aboutTLS || !missing || len(about.hosts) == 0 || slices.ContainsFunc(about.hosts, unseen) {
		return fault
	}
	if fault.Finding.Reason == finding.SecretNotFound {
		fault.Finding = trace.Healthy("The Secret is missing, but the controller serves another certificate for %s.", text.And(about.hosts))
	} else {
		fault.Finding = trace.Healthy("The controller serves a current certificate for %s.", text.And(about.hosts))
	}
	fault.Evidence = finding.Probe
	return fault
}
