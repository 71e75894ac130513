package trace

import (
	"cmp"
	"strings"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// ownCertificates are the controllers that, by their docs, do not read a TLS Secret from the Ingress's namespace.
// The class is the one that each also takes by annotation, and home the namespace where it does read them.
var ownCertificates = []struct{ controller, class, home, source string }{
	{"ingress.k8s.aws/alb", "alb", "", "the AWS Load Balancer Controller takes certificates from ACM"},
	{"istio.io/ingress-controller", "istio", "istio-system", "Istio looks for the Secret in its gateway's namespace"},
}

// secret judges one of an Ingress's TLS entries.
func (w *walk) secret(entry networkingv1.IngressTLS) *fault {
	if entry.SecretName == "" {
		return nil
	}
	entrance, name := w.from.Entrance, types.NamespacedName{Namespace: w.from.Namespace, Name: entry.SecretName}
	f := w.tlsSecret(name, entry.Hosts)
	if f == nil || f.verdict == finding.Unverified {
		return f
	}
	classes, _ := w.State.IngressClasses()
	controller := w.controller(classes)
	if f.reason == finding.SecretNotFound && entrance.SecretsIn != "" && (controller == "" || strings.HasPrefix(controller, "projectcontour.io/")) {
		name.Namespace, w.looksWide = entrance.SecretsIn, true
		return cmp.Or(w.tlsSecret(name, entry.Hosts),
			unverified("", "Secret %s is in order, but plumb does not read the TLSCertificateDelegation that Contour needs to use it.", name).at("Secret "+name.String()))
	}
	for _, own := range ownCertificates {
		if (controller == own.controller || !entrance.ClassIsObject && entrance.Class == own.class) && name.Namespace != own.home {
			return unverified(f.reason, "%s That need not matter: %s, which plumb does not check.", f.message, own.source).at(f.hop)
		}
	}
	return f
}

// tlsSecret judges the Secret of an Ingress or a listener.
func (w *walk) tlsSecret(name types.NamespacedName, hosts []string) *fault {
	secret, err := w.State.Secret(name)
	if err != nil {
		return w.unreadable(state.Secrets, name.Namespace, err)
	}
	if w.unapplied() && (secret == nil || secret.Empty || w.certificateFor(name) != nil) {
		return w.awaitedSecret(name, hosts)
	}
	f := judgeSecret(secret, name, hosts, w.Now)
	if f == nil {
		return nil
	}
	f.hop, f.message = "Secret "+name.String(), capitalized(f.message)
	if secret == nil {
		return f.fixBy("Create the Secret, or correct its name. If an issuer should make it, the events say why it has not:", text.Kubectl(name.Namespace, "get", "events"))
	}
	return f.fixBy("Put a current certificate for " + cmp.Or(text.And(hosts), "the hosts that it serves") + ", and its key, in the Secret.")
}

func judgeSecret(secret *state.Secret, name types.NamespacedName, hosts []string, now time.Time) *fault {
	what := "the certificate in Secret " + name.String()
	switch {
	case secret == nil:
		return broken(finding.SecretNotFound, "Secret %s does not exist.", name)
	case secret.Leaf == nil:
		return broken(finding.CertificateInvalid, "Secret %s has no tls.crt that parses.", name)
	case secret.WrongKey:
		return broken(finding.CertificateInvalid, "%s does not belong to its tls.key.", what)
	}
	f := validity(secret.Leaf, what, now)
	if uncovered := uncoveredHosts(secret.Leaf, hosts); len(uncovered) > 0 {
		return worse(f, nameMismatch(secret.Leaf, what, text.Or(uncovered)))
	}
	return f
}
