package trace

import (
	"crypto/x509"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// unapplied reports whether the referrer is from a file, so that what normally arrives at run time is not missing yet.
func (w *walk) unapplied() bool { return w.from.Source != nil }

// bundleToCome reports whether a file's caBundle is one that something will fill in or overwrite.
func (w *walk) bundleToCome() bool {
	call := w.ref.Call
	return w.unapplied() && (w.from.Injector != "" || call.Placeholder || !call.HasBundle)
}

// predictedTLS stands in for the handshake, with the certificates that the files would put in the pods.
func (w *walk) predictedTLS(replicas []Replica) *fault {
	if w.ref.Call.SkipVerify {
		return nil
	}
	source, f := w.injectionSource()
	if f != nil {
		return f
	}
	namespace := w.ref.Service.Namespace
	var mounted []string
	if pod, _ := w.State.Pod(types.NamespacedName{Namespace: namespace, Name: replicas[0].Pod}); pod != nil {
		mounted = pod.Secrets
	}
	// Of several mounted certificates, any one may be the one that is served.
	var faults []*fault
	unknown := false
	for _, name := range mounted {
		f, known := w.mountedCertificate(types.NamespacedName{Namespace: namespace, Name: name})
		if known && (f == nil || f.verdict != finding.Broken) {
			return worse(f, w.awaitedBundle())
		}
		if unknown = unknown || !known; known {
			faults = append(faults, f)
		}
	}
	if source != nil && !source.IsCA && (len(mounted) == 0 || slices.Contains(mounted, source.SecretName)) {
		return worse(w.certificateNames(source, probe.ServerName(w.ref)), w.awaitedBundle())
	}
	if len(faults) > 0 && !unknown {
		return faults[0]
	}
	return w.awaitedBundle()
}

func (w *walk) awaitedBundle() *fault {
	switch {
	case !w.bundleToCome():
		return nil
	case w.from.Injector != "":
		return unverified(finding.CABundleMissing, "The caBundle is injected at run time, by the annotation %s.", w.from.Injector)
	}
	return unverified(finding.CABundleMissing, "The files hold no caBundle, so a Job or the backend itself must fill it in.")
}

// injectionSource follows cert-manager's annotations, and returns the Certificate if the files have it.
func (w *walk) injectionSource() (*state.Certificate, *fault) {
	annotation, value, _ := strings.Cut(w.from.Injector, "=")
	namespace, name, _ := strings.Cut(value, "/")
	switch annotation {
	case "cert-manager.io/inject-ca-from":
		certificates := w.State.Certificates(namespace)
		if at := slices.IndexFunc(certificates, func(c *state.Certificate) bool { return c.Name == name }); at >= 0 {
			return certificates[at], nil
		}
		// A release that has none may well rely on another's, and a cluster may have this one.
		if w.State.HasCertificates() && w.State.Offline() {
			return nil, broken(finding.CABundleMissing, "The caBundle is to be injected from Certificate %s, which is not among the files' Certificates.", value).
				at("Certificate " + value).fixBy("Make the annotation " + annotation + " name the Certificate as NAMESPACE/NAME.")
		}
	case "cert-manager.io/inject-ca-from-secret":
		if secret, _ := w.State.Secret(types.NamespacedName{Namespace: namespace, Name: name}); secret != nil && !secret.Injectable {
			return nil, broken(finding.CABundleMissing, "The caBundle is to be injected from Secret %s, which does not allow that.", value).
				at("Secret " + value).fixBy(`Annotate the Secret with cert-manager.io/allow-direct-injection: "true".`)
		}
	}
	return nil, nil
}

// mountedCertificate judges what a pod would find in a Secret, and reports whether that is a serving certificate that plumb knows.
func (w *walk) mountedCertificate(name types.NamespacedName) (_ *fault, known bool) {
	if certificate := w.certificateFor(name); certificate != nil {
		return w.certificateNames(certificate, probe.ServerName(w.ref)), !certificate.IsCA
	}
	secret, _ := w.State.Secret(name)
	// A Secret in the cluster may be renewed with the release, and only a probe shows what is served.
	if secret == nil || secret.Chain == nil {
		return nil, false
	}
	var f *fault
	if w.bundleToCome() || secret.WrongKey {
		f = judgeSecret(secret, name, []string{probe.ServerName(w.ref)}, w.Now)
	} else if f = w.verify(secret.Chain); f != nil {
		f.message = "Secret " + name.String() + ": " + f.message
	}
	if f != nil {
		f.message = capitalized(f.message)
		f.at("Secret " + name.String()).fixBy("Put a current certificate for " + probe.ServerName(w.ref) + " in the Secret, signed by a CA in the caBundle.")
	}
	return f, true
}

func (w *walk) certificateFor(secret types.NamespacedName) *state.Certificate {
	for _, certificate := range w.State.Certificates(secret.Namespace) {
		if certificate.SecretName == secret.Name {
			return certificate
		}
	}
	return nil
}

func (w *walk) certificateNames(certificate *state.Certificate, hosts ...string) *fault {
	issued := &x509.Certificate{DNSNames: certificate.DNSNames}
	uncovered := uncoveredHosts(issued, hosts)
	if len(uncovered) == 0 {
		return nil
	}
	return nameMismatch(issued, "Certificate "+certificate.Name, text.Or(uncovered)).
		at("Certificate " + certificate.Name).fixBy("Add " + text.And(uncovered) + " to the Certificate's dnsNames.")
}

// awaitedSecret is for a file's TLS Secret that is not there, or is only a shell for an issuer to fill.
func (w *walk) awaitedSecret(name types.NamespacedName, hosts []string) *fault {
	if certificate := w.certificateFor(name); certificate != nil {
		return w.certificateNames(certificate, hosts...)
	}
	return unverified(finding.SecretNotFound, "The files hold no certificate in Secret %s. It normally arrives at run time.", name).at("Secret " + name.String())
}
