package ingress

import (
	"path"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/trace"
)

// controller is what one ingress controller does differently from the Ingress API's own description.
// The zero value stands for a controller that plumb does not know.
type controller struct {
	// name is what its users call it.
	name string
	// ids are prefixes of the spec.controller of its IngressClasses.
	ids []string
	// classNames are patterns for the class names that it usually has. They count only where there is no IngressClass.
	classNames []string

	// takesTargetPort is set if a backend may give the Service's targetPort in place of its port.
	takesTargetPort bool
	// backends, if set, returns the backends for which a field is only a placeholder, or nil.
	backends func(*networkingv1.Ingress, networkingv1.IngressBackend) []*refs.Reference

	// certificatesFrom completes "That need not matter: ", for a controller that does not read the Ingress's own TLS Secrets.
	certificatesFrom string
	// secretsNamespace is where such a controller does read Secrets, if anywhere.
	secretsNamespace string
	// secretsAnnotation names another namespace to look for TLS Secrets in. Using it takes an object of the kind secretsDelegation.
	secretsAnnotation, secretsDelegation string
}

// controllers is all that plumb assumes about particular ingress controllers. CONTRIBUTING.md says how to add one.
var controllers = []controller{{
	name:            "ingress-nginx",
	ids:             []string{"k8s.io/ingress-nginx"},
	classNames:      []string{"*nginx*"},
	takesTargetPort: true,
}, {
	name:             "the AWS Load Balancer Controller",
	ids:              []string{"ingress.k8s.aws/alb"},
	classNames:       []string{"alb"},
	backends:         albAction,
	certificatesFrom: "the AWS Load Balancer Controller takes certificates from ACM",
}, {
	name:             "Istio",
	ids:              []string{"istio.io/ingress-controller"},
	classNames:       []string{"istio"},
	certificatesFrom: "Istio looks for the Secret in its gateway's namespace",
	secretsNamespace: "istio-system",
}, {
	name:              "Contour",
	ids:               []string{"projectcontour.io/"},
	secretsAnnotation: "projectcontour.io/tls-cert-namespace",
	secretsDelegation: "TLSCertificateDelegation",
}}

// identified is the controller of an Ingress.
type identified struct {
	controller
	// guessed is set where no IngressClass says so.
	guessed bool
	// err is set if the IngressClasses could not be read.
	err error
}

// identify finds the controller of the pass's Ingress: by its IngressClass, or else by its annotations or its class name.
func identify(p *trace.Pass) identified {
	ingress := detailsOf(p.Referrer)
	all, err := allClasses(p)
	if class := classOf(ingress, all); class != nil {
		return identified{controller: find(func(c controller) bool { return c.hasID(class.controller) })}
	}
	guess := find(func(c controller) bool { return ingress.annotations[c.secretsAnnotation] != "" })
	if guess.name == "" {
		guess = find(func(c controller) bool { return c.hasClassName(ingress.class) })
	}
	return identified{controller: guess, guessed: true, err: err}
}

func find(matches func(controller) bool) controller {
	if at := slices.IndexFunc(controllers, matches); at >= 0 {
		return controllers[at]
	}
	return controller{}
}

func (c controller) hasID(id string) bool {
	return slices.ContainsFunc(c.ids, func(prefix string) bool { return strings.HasPrefix(id, prefix) })
}

func (c controller) hasClassName(class string) bool {
	return slices.ContainsFunc(c.classNames, func(pattern string) bool {
		matches, _ := path.Match(pattern, class)
		return matches
	})
}

// knownAnnotations returns the annotations that the table names. The others would only cost memory.
func knownAnnotations(all map[string]string) (known map[string]string) {
	for _, c := range controllers {
		if value := all[c.secretsAnnotation]; value != "" {
			if known == nil {
				known = map[string]string{}
			}
			known[c.secretsAnnotation] = value
		}
	}
	return known
}

// indirectBackends returns the backends that some controller would use in place of the written one, or nil.
func indirectBackends(ingress *networkingv1.Ingress, backend networkingv1.IngressBackend) []*refs.Reference {
	for i := range controllers {
		if follow := controllers[i].backends; follow != nil {
			if targets := follow(ingress, backend); targets != nil {
				return targets
			}
		}
	}
	return nil
}
