package ingress

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/internal/negspec"
	"github.com/kubeplumb/plumb/internal/refs"
)

const classAnnotation = "kubernetes.io/ingress.class"

// details is what the checks read of an Ingress, besides its references.
type details struct {
	class string
	// classIsObject is false for a class given by annotation, which need not name an IngressClass.
	classIsObject bool
	// address is an IP or hostname from the status, or empty.
	address string
	// addresses has all of them, separated by spaces.
	addresses string
	tls       []networkingv1.IngressTLS
	// backendProtocol is the value of an annotation with that name, in upper case. mentionsTLS is set if any may ask for TLS to the backends.
	backendProtocol string
	mentionsTLS     bool
	// annotations holds those that the table of controllers names.
	annotations map[string]string
	// customized is set if any annotation may change what the controller does.
	customized bool
	getsNEGs   bool
	// sharesRules is set if an annotation lets the rules share a host and path with others on purpose.
	sharesRules bool
	// mayRedirect is set if an annotation makes some controller answer without calling the backend.
	mayRedirect bool
	// unhealthyBackends are the load balancer's names for those that fail its health check.
	unhealthyBackends []string
}

// rule is the host and path that lead to a backend.
type rule struct {
	host, path string
	pathType   networkingv1.PathType
	isDefault  bool
	// indirect is set where the Service is named in an annotation, not in the backend's field.
	indirect bool
	// order is the index of the rule's first reference.
	order int
}

func detailsOf(referrer *refs.Referrer) *details { return referrer.Details.(*details) }

func ruleOf(ref *refs.Reference) *rule { return ref.Details.(*rule) }

// GetsNEGs reports whether an Ingress's backends count for a Service that asks for network endpoint groups.
func GetsNEGs(referrer *refs.Referrer) bool { return detailsOf(referrer).getsNEGs }

func decode(ingress *networkingv1.Ingress, referrer *refs.Referrer) {
	annotatedClass := ingress.Annotations[classAnnotation]
	d := &details{
		class:         cmp.Or(ptr.Deref(ingress.Spec.IngressClassName, ""), annotatedClass),
		classIsObject: ingress.Spec.IngressClassName != nil && annotatedClass == "",
		tls:           ingress.Spec.TLS,
		annotations:   knownAnnotations(ingress.Annotations),
		getsNEGs:      negspec.IngressGetsNEGs(ingress),
	}
	referrer.Details = d
	for _, address := range ingress.Status.LoadBalancer.Ingress {
		d.address = cmp.Or(d.address, address.IP, address.Hostname)
		d.addresses = strings.TrimSpace(d.addresses + " " + cmp.Or(address.IP, address.Hostname))
	}
	for key, value := range ingress.Annotations {
		d.customized = d.customized || !isBookkeeping(key)
		if strings.HasSuffix(key, "/backend-protocol") {
			d.backendProtocol = strings.ToUpper(value)
		}
	}
	d.mentionsTLS = refs.MentionsTLS(ingress.Annotations)
	d.noteAnnotations(ingress.Annotations)

	if backend := ingress.Spec.DefaultBackend; backend != nil {
		addBackend(ingress, referrer, "spec.defaultBackend", rule{isDefault: true}, *backend)
	}
	for i, hostRule := range ingress.Spec.Rules {
		for j, path := range ptr.Deref(hostRule.HTTP, networkingv1.HTTPIngressRuleValue{}).Paths {
			field := "spec.rules[" + strconv.Itoa(i) + "].http.paths[" + strconv.Itoa(j) + "].backend"
			match := rule{host: hostRule.Host, path: cmp.Or(path.Path, "/"), pathType: ptr.Deref(path.PathType, "")}
			addBackend(ingress, referrer, field, match, path.Backend)
		}
	}
}

// isBookkeeping reports whether an annotation is known not to change how requests are handled.
func isBookkeeping(key string) bool {
	prefixes := []string{
		classAnnotation, "meta.helm.sh/", "kubectl.kubernetes.io/", "argocd.argoproj.io/", "cert-manager.io/", "kubeplumb.io/",
	}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

func addBackend(ingress *networkingv1.Ingress, referrer *refs.Referrer, field string, match rule, backend networkingv1.IngressBackend) {
	subject := "default backend"
	if !match.isDefault {
		subject = cmp.Or(match.host, "*") + match.path
	}
	targets := indirectBackends(ingress, backend)
	match.indirect, match.order = len(targets) > 0, len(referrer.References)
	if !match.indirect {
		targets = []*refs.Reference{directBackend(ingress.Namespace, backend)}
	}
	written := ptr.Deref(backend.Service, networkingv1.IngressServiceBackend{}).Name
	for _, ref := range targets {
		ref.Field, ref.Subject, ref.Host, ref.Details = field, subject, match.host, &match
		referrer.Add(ref, string(match.pathType), written, ref.Service.Name, ref.Port.String())
	}
}

func directBackend(namespace string, backend networkingv1.IngressBackend) *refs.Reference {
	service := backend.Service
	if service == nil && backend.Resource != nil {
		const format = "The backend is %s %s, which only the Ingress's controller understands."
		return &refs.Reference{Opaque: fmt.Sprintf(format, backend.Resource.Kind, backend.Resource.Name)}
	}
	if service == nil || service.Name == "" {
		return &refs.Reference{Invalid: true, Opaque: "names no backend: v1 takes service.name, and v1beta1 serviceName"}
	}
	ref := &refs.Reference{Service: types.NamespacedName{Namespace: namespace, Name: service.Name}}
	ref.Port = intstr.FromInt32(service.Port.Number)
	if service.Port.Name != "" {
		ref.Port = intstr.FromString(service.Port.Name)
	}
	return ref
}
