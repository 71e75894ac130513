package ingress

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/kinds/conflict"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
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
	// otherSecrets, if set, returns those whose certificate it may serve for a host that has none of its own.
	otherSecrets func(p *trace.Pass, host string) []types.NamespacedName

	// ownLoadBalancer is set if each Ingress, or group of them, gets a load balancer to itself.
	ownLoadBalancer bool
	// precedence says which of two rules with the same host and path wins.
	precedence conflict.Precedence
	// listenerAnnotations choose the ports on which an Ingress is served. Ingresses that differ in them do not conflict.
	listenerAnnotations []string
	// usualListeners are the values of the first of them that stand for ports 80 and 443.
	usualListeners []string
	// sharingAnnotations are prefixes of those that let rules share a host and path on purpose, by a weight, a priority or a header.
	sharingAnnotations []string
	// canaryAnnotation, if "true", makes an Ingress take a share of another's requests. Without that other it gets none.
	canaryAnnotation string

	// patternAnnotations is set if paths are literal, unless one of these makes them regular expressions.
	// With patternsByHost, that holds for every Ingress of the host.
	patternAnnotations []string
	patternsByHost     bool
	// pathsInOrder is set if it tries Exact paths, then Prefix ones by length, and then the others as they are written.
	pathsInOrder bool
	// prefixByLetter is set if the Prefix /cart also matches /carts.
	prefixByLetter bool
	// keepsHosts is set if a request that matches no path of its host never goes on to the rules of a wildcard.
	keepsHosts bool

	// redirectAnnotations hold a URL that every request is redirected to. The backend is then never called.
	redirectAnnotations []string
	// snippetAnnotations hold nginx configuration, which may answer in place of the backend.
	snippetAnnotations []string
	// references are the annotations that name other objects.
	references map[string]annotatedReference
}

// The prefixes of annotations.
const (
	nginxPrefix   = "nginx.ingress.kubernetes.io/"
	traefikPrefix = "traefik.ingress.kubernetes.io/"
	albPrefix     = "alb.ingress.kubernetes.io/"
)

// controllers is all that plumb assumes about particular ingress controllers. CONTRIBUTING.md says how to add one.
var controllers = []controller{{
	name:            "ingress-nginx",
	ids:             []string{"k8s.io/ingress-nginx"},
	classNames:      []string{"*nginx*"},
	takesTargetPort: true,

	precedence:          conflict.Precedence{FirstRule: true, Oldest: true, TieByName: -1},
	otherSecrets:        nginxSecrets,
	canaryAnnotation:    nginxPrefix + "canary",
	patternAnnotations:  []string{nginxPrefix + "use-regex", nginxPrefix + "rewrite-target"},
	patternsByHost:      true,
	keepsHosts:          true,
	redirectAnnotations: []string{nginxPrefix + "temporal-redirect", nginxPrefix + "permanent-redirect"},
	snippetAnnotations:  []string{nginxPrefix + "configuration-snippet", nginxPrefix + "server-snippet"},
	references: map[string]annotatedReference{
		nginxPrefix + "auth-secret":      {check: secretExists, onlyWith: nginxPrefix + "auth-type", consequence: "Every request gets 503."},
		nginxPrefix + "auth-tls-secret":  {check: secretExists, consequence: "Every request to its hosts gets 403."},
		nginxPrefix + "proxy-ssl-secret": {check: secretExists, consequence: "Every request gets 503."},
		nginxPrefix + "auth-url":         {check: authServiceExists, consequence: "Every request gets 500."},
		nginxPrefix + "default-backend":  {check: errorPagesExist, consequence: "When a backend fails, clients do not get that Service's pages."},
	},
}, {
	name:       "Traefik",
	ids:        []string{"traefik.io/ingress-controller"},
	classNames: []string{"*traefik*"},

	listenerAnnotations: []string{traefikPrefix + "router.entrypoints", traefikPrefix + "router.tls"},
	usualListeners:      []string{"web", "websecure", "http", "https"},
	sharingAnnotations:  []string{traefikPrefix + "router.priority", traefikPrefix + "service-weights"},
	patternAnnotations:  []string{traefikPrefix + "router.pathmatcher"},
	otherSecrets:        traefikSecrets,
	prefixByLetter:      true,
	references: map[string]annotatedReference{
		traefikPrefix + "router.middlewares": {check: middlewaresExist, consequence: "Traefik drops the Ingress's rules, and requests get 404."},
		traefikPrefix + "router.tls.options": {check: tlsOptionExists, consequence: "Traefik closes TLS connections to the Ingress's hosts."},
	},
}, {
	name:            "GKE's Ingress controller",
	classNames:      []string{"gce", "gce-internal"},
	ownLoadBalancer: true,
}, {
	name:             "the AWS Load Balancer Controller",
	ids:              []string{"ingress.k8s.aws/alb", "eks.amazonaws.com/alb"}, // The second is EKS Auto Mode.
	classNames:       []string{"alb"},
	backends:         albAction,
	certificatesFrom: "the AWS Load Balancer Controller takes certificates from ACM",

	ownLoadBalancer:     true,
	pathsInOrder:        true,
	listenerAnnotations: []string{albPrefix + "listen-ports"},
	sharingAnnotations:  []string{albPrefix + "conditions.", albPrefix + "group.order"},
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
}, {
	name: "Kong",
	ids:  []string{"ingress-controllers.konghq.com/kong"},
	sharingAnnotations: []string{
		"konghq.com/headers.", "konghq.com/methods", "konghq.com/protocols", "konghq.com/snis", "konghq.com/override",
	},
}, {
	name:               "Skipper",
	classNames:         []string{"skipper"},
	sharingAnnotations: []string{"zalando.org/backend-weights", "zalando.org/skipper-predicate"},
}}

// identified is the controller of an Ingress.
type identified struct {
	controller
	// class is the one that the Ingress names, or else the default one.
	class string
	// guessed is set where no IngressClass says so.
	guessed bool
	// err is set if the IngressClasses could not be read.
	err error
}

// identify finds the controller of the pass's Ingress: by its IngressClass, or else by its annotations or its class name.
func identify(p *trace.Pass) identified { return identifyOther(p, p.Referrer) }

func identifyOther(p *trace.Pass, referrer *refs.Referrer) identified {
	ingress := detailsOf(referrer)
	all, err := allClasses(p)
	if class := classOf(ingress, all); class != nil {
		return identified{controller: find(func(c controller) bool { return c.hasID(class.controller) }), class: class.name}
	}
	guess := find(func(c controller) bool { return ingress.annotations[c.secretsAnnotation] != "" })
	if guess.name == "" {
		guess = find(func(c controller) bool { return c.hasClassName(ingress.class) })
	}
	return identified{controller: guess, class: ingress.class, guessed: true, err: err}
}

// stillReading returns a finding until the IngressClasses are in.
func (c identified) stillReading(p *trace.Pass) *trace.Finding {
	if errors.Is(c.err, state.ErrUnread) {
		return p.Unreadable(classes.Type, "", c.err)
	}
	return nil
}

// redirectOf returns the URL that an annotation redirects all of an Ingress's requests to, or the empty string.
func (c controller) redirectOf(ingress *details) (to string) {
	for _, key := range c.redirectAnnotations {
		to = cmp.Or(to, ingress.annotations[key])
	}
	return to
}

func (c controller) isCanary(ingress *details) bool {
	canary, _ := strconv.ParseBool(ingress.annotations[c.canaryAnnotation])
	return canary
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

// annotationKeys are those whose values the table needs.
var annotationKeys = func() (keys []string) {
	for _, c := range controllers {
		keys = slices.Concat(keys, c.listenerAnnotations, c.patternAnnotations, c.redirectAnnotations, slices.Sorted(maps.Keys(c.references)))
		keys = append(keys, c.secretsAnnotation, c.canaryAnnotation)
		for _, reference := range c.references {
			keys = append(keys, reference.onlyWith)
		}
	}
	return slices.DeleteFunc(keys, func(key string) bool { return key == "" })
}()

// knownAnnotations returns the annotations that the table names. The others would only cost memory.
func knownAnnotations(all map[string]string) (known map[string]string) {
	for _, key := range annotationKeys {
		if value := all[key]; value != "" {
			if known == nil {
				known = map[string]string{}
			}
			known[key] = value
		}
	}
	return known
}

// noteAnnotations sets what the annotations would mean to any controller, since decoding cannot tell which one it is.
func (d *details) noteAnnotations(all map[string]string) {
	if !d.customized {
		return
	}
	for _, c := range controllers {
		d.sharesRules = d.sharesRules || c.isCanary(d)
		for key := range all {
			shares := slices.ContainsFunc(c.sharingAnnotations, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
			d.sharesRules = d.sharesRules || shares
		}
		answers := slices.ContainsFunc(c.snippetAnnotations, func(key string) bool { return snippetAnswers(all[key]) })
		d.mayRedirect = d.mayRedirect || answers || c.redirectOf(d) != ""
	}
	d.unhealthyBackends = unhealthyGKEBackends(all[gkeBackendsAnnotation])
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
