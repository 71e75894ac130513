package apicall

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// cert-manager's annotations that name the source of a caBundle.
const (
	injectFromCertificate = "cert-manager.io/inject-ca-from"
	injectFromSecret      = "cert-manager.io/inject-ca-from-secret"
)

// injectedFrom returns the object that the referrer names in an annotation, if that is its injector's.
func (c call) injectedFrom(annotation string) (source types.NamespacedName, annotated bool) {
	value, annotated := strings.CutPrefix(c.Referrer.Injector, annotation+"=")
	source.Namespace, source.Name, _ = strings.Cut(value, "/")
	return source, annotated
}

// bundleToCome reports whether a file's caBundle is one that something will fill in or overwrite.
func (c call) bundleToCome() bool {
	if !c.Referrer.FromFile() {
		return false
	}
	return c.Referrer.Injector != "" || c.ref.Call.Placeholder || !c.ref.Call.HasBundle
}

// predictTLS stands in for the handshake, with the certificates that the files would put in the pods.
func (c call) predictTLS() *trace.Finding {
	if c.ref.Call.SkipVerify {
		return nil
	}
	source, f := c.injectionSource()
	if f != nil {
		return f
	}
	namespace := c.ref.Service.Namespace
	var mounted []string
	if pod, _ := c.State.Pod(types.NamespacedName{Namespace: namespace, Name: c.backend.Replicas[0].Pod}); pod != nil {
		mounted = pod.Secrets
	}
	// Of several mounted certificates, any one may be the one that is served.
	var broken []*trace.Finding
	for _, name := range mounted {
		f, known := c.checkMounted(types.NamespacedName{Namespace: namespace, Name: name})
		if !known {
			continue
		}
		if !f.Is(finding.Broken) {
			return trace.Worse(f, c.bundleNotInFiles())
		}
		broken = append(broken, f)
	}
	if source != nil && !source.IsCA && (len(mounted) == 0 || slices.Contains(mounted, source.SecretName)) {
		return trace.Worse(trace.CheckDNSNames(source, probe.ServerName(c.ref)), c.bundleNotInFiles())
	}
	if len(broken) > 0 && len(broken) == len(mounted) {
		return broken[0]
	}
	return c.bundleNotInFiles()
}

func (c call) bundleNotInFiles() *trace.Finding {
	switch {
	case !c.bundleToCome():
		return nil
	case c.Referrer.Injector != "":
		return trace.Unverified(finding.CABundleMissing, "The caBundle is injected at run time, by the annotation %s.", c.Referrer.Injector)
	}
	return trace.Unverified(finding.CABundleMissing, "The files hold no caBundle, so a Job or the backend itself must fill it in.")
}

// injectionSource follows cert-manager's annotations, and returns the Certificate if the files have it.
func (c call) injectionSource() (*state.Certificate, *trace.Finding) {
	_, written, _ := strings.Cut(c.Referrer.Injector, "=")
	if name, annotated := c.injectedFrom(injectFromCertificate); annotated {
		certificates := c.State.Certificates(name.Namespace)
		if at := slices.IndexFunc(certificates, func(c *state.Certificate) bool { return c.Name == name.Name }); at >= 0 {
			return certificates[at], nil
		}
		// A release that has none may well rely on another's, and a cluster may have this one.
		if c.State.HasCertificates() && c.State.Offline() {
			const format = "The caBundle is to be injected from Certificate %s, which is not among the files' Certificates."
			return nil, trace.Broken(finding.CABundleMissing, format, written).At("Certificate " + written).
				WithFix("Make the annotation " + injectFromCertificate + " name the Certificate as NAMESPACE/NAME")
		}
	}
	if name, annotated := c.injectedFrom(injectFromSecret); annotated {
		if secret, _ := c.State.Secret(name); secret != nil && !secret.Injectable {
			const format = "The caBundle is to be injected from Secret %s, which does not allow that."
			return nil, trace.Broken(finding.CABundleMissing, format, written).At("Secret " + written).
				WithFix(`Annotate the Secret with cert-manager.io/allow-direct-injection: "true"`)
		}
	}
	return nil, nil
}

// checkMounted checks what a pod would find in a Secret, and reports whether that is a serving certificate that plumb knows.
func (c call) checkMounted(name types.NamespacedName) (_ *trace.Finding, known bool) {
	host := probe.ServerName(c.ref)
	if certificate := c.CertificateFor(name); certificate != nil {
		return trace.CheckDNSNames(certificate, host), !certificate.IsCA
	}
	secret, _ := c.State.Secret(name)
	// A Secret in the cluster may be renewed with the release, and only a probe shows what is served.
	if secret == nil || secret.Chain == nil {
		return nil, false
	}
	var f *trace.Finding
	if c.bundleToCome() || secret.WrongKey {
		f = trace.CheckSecret(secret, name, []string{host}, c.Now)
	} else if chain := c.verifyChain(secret.Chain); chain != nil {
		f = chain.WithMessage("Secret " + name.String() + ": " + chain.Message)
	}
	if f == nil {
		return nil, true
	}
	return f.WithMessage(text.Capitalize(f.Message)).At("Secret " + name.String()).
		WithFix("Put a current certificate for " + host + " in the Secret, signed by a CA in the caBundle"), true
}

// persists reports whether a live fault is one that files do not show, and give no ground to think fixed.
func persists(live, withFiles trace.Outcome) bool {
	// A file without a caBundle leaves the cluster's alone.
	keepsBundle := withFiles.Reason == finding.CABundleMissing && withFiles.Verdict == finding.Unverified
	ofBundle := []finding.Reason{finding.CABundleExpired, finding.CABundleInvalid, finding.CertificateExpiring}
	if keepsBundle && slices.Contains(ofBundle, live.Reason) {
		return true
	}
	// An APIService's Available condition says how its backend answers.
	if live.Ref == nil || withFiles.Ref == nil || live.Ref.Call == nil || live.Ref.Call.Aggregation == nil {
		return false
	}
	sameBackend := live.Ref.Service == withFiles.Ref.Service && live.Ref.Port == withFiles.Ref.Port
	stage := live.Reason.Stage()
	return sameBackend && (stage == finding.StageConnection || stage == finding.StageAnswer)
}
