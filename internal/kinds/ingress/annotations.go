package ingress

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/kinds/traefik"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// annotatedReference is an annotation that names another object.
type annotatedReference struct {
	check func(p *trace.Pass, value string) *trace.Finding
	// onlyWith is another annotation, without which the controller does not read this one.
	onlyWith string
	// consequence is that of a missing object.
	consequence string
}

func annotationField(key string) string { return "metadata.annotations[" + key + "]" }

// checkAnnotations returns a result for each annotation that names an object which is missing.
func checkAnnotations(p *trace.Pass) (faults []trace.Result) {
	annotations := detailsOf(p.Referrer).annotations
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		owner := find(func(c controller) bool { return c.references[key].check != nil })
		reference := owner.references[key]
		if owner.name == "" || (reference.onlyWith != "" && annotations[reference.onlyWith] == "") {
			continue
		}
		actual := identify(p)
		if actual.name != "" && actual.name != owner.name {
			continue
		}
		f := cmp.Or(actual.stillReading(p), reference.check(p, annotations[key]))
		if f == nil {
			continue
		}
		if f.AtLeast(finding.AtRisk) {
			f = f.WithConsequence(reference.consequence)
		}
		if f.AtLeast(finding.AtRisk) && actual.name == "" {
			f = f.WithVerdict(finding.Unverified).WithConsequence("").Append("That matters if the controller is %s.", owner.name)
		}
		faults = append(faults, trace.Result{Field: annotationField(key), Key: key, Finding: f})
	}
	return faults
}

// secretExists takes NAME or NAMESPACE/NAME.
func secretExists(p *trace.Pass, value string) *trace.Finding {
	name := types.NamespacedName{Namespace: p.Referrer.Namespace, Name: value}
	if namespace, inIt, qualified := strings.Cut(value, "/"); qualified {
		name = types.NamespacedName{Namespace: cmp.Or(namespace, name.Namespace), Name: inIt}
	}
	if name.Name == "" {
		return nil
	}
	secret, err := p.State.Secret(name)
	switch {
	case err != nil:
		return p.Unreadable(state.Secrets, name.Namespace, err)
	case secret != nil:
		return nil
	case p.Referrer.FromFile():
		return trace.Unverified(finding.SecretNotFound, "Secret %s is not in the files. It may arrive at run time.", name).
			At("Secret " + name.String())
	}
	return trace.Broken(finding.SecretNotFound, "Secret %s does not exist.", name).At("Secret "+name.String()).
		WithFix("Create the Secret, or correct its name in the annotation", p.EditReferrer())
}

// errorPagesExist is only AtRisk, since the controller falls back on its own pages.
func errorPagesExist(p *trace.Pass, value string) *trace.Finding {
	f := serviceExists(p, types.NamespacedName{Namespace: p.Referrer.Namespace, Name: value})
	if f.Is(finding.Broken) {
		return f.WithVerdict(finding.AtRisk)
	}
	return f
}

// authServiceExists follows a URL only if its host is plainly a Service's name in this cluster.
func authServiceExists(p *trace.Pass, value string) *trace.Finding {
	parsed, err := url.Parse(value)
	if err != nil {
		return nil
	}
	labels := strings.Split(strings.TrimSuffix(parsed.Hostname(), ".cluster.local"), ".")
	if len(labels) != 3 || labels[2] != "svc" || strings.Contains(parsed.Host, "$") {
		return nil
	}
	return serviceExists(p, types.NamespacedName{Namespace: labels[1], Name: labels[0]})
}

func serviceExists(p *trace.Pass, name types.NamespacedName) *trace.Finding {
	service, err := p.State.Service(name)
	switch {
	case err != nil:
		return p.Unreadable(state.Services, name.Namespace, err)
	case service != nil:
		return nil
	case p.State.Offline():
		return trace.Unverified(finding.ServiceNotFound, "Service %s is not in the files.", name).At("Service " + name.String())
	}
	p.State.ReadAgain(state.Services, name)
	return trace.Broken(finding.ServiceNotFound, "Service %s does not exist.", name).At("Service "+name.String()).
		WithFix("Create the Service, or correct its name in the annotation", p.EditReferrer())
}

func middlewaresExist(p *trace.Pass, value string) (worst *trace.Finding) {
	for name := range strings.SplitSeq(value, ",") {
		if name = strings.TrimSpace(name); name != "" {
			worst = trace.Worse(worst, traefik.Middlewares.CheckAnnotated(p, name))
		}
	}
	return worst
}

func tlsOptionExists(p *trace.Pass, value string) *trace.Finding {
	if id, _, _ := strings.Cut(value, "@"); id == "default" {
		return nil
	}
	return traefik.TLSOptions.CheckAnnotated(p, strings.TrimSpace(value))
}

// redirected is the result for a backend that the controller never calls, because an annotation redirects every request.
// It reports false for any other backend.
func redirected(p *trace.Pass, ref *refs.Reference) (trace.Result, bool) {
	ingress := detailsOf(p.Referrer)
	// The catch-all server ignores redirects.
	if !ingress.mayRedirect || ruleOf(ref).isDefault {
		return trace.Result{}, false
	}
	to := identify(p).redirectOf(ingress)
	if to == "" {
		return trace.Result{}, false
	}
	unused := *ref
	unused.Unused = "an annotation redirects its requests to " + to
	result := p.Unused(&unused)
	result.Ref = ref
	return result, true
}

// mayBePlaceholder softens a missing backend where plumb cannot rule out that the controller answers by itself.
func mayBePlaceholder(p *trace.Pass, result trace.Result) *trace.Finding {
	f := result.Finding
	if !detailsOf(p.Referrer).mayRedirect || !f.Is(finding.Broken) || result.Backend == nil || result.Backend.Finding != f {
		return f
	}
	if c := identify(p); c.name != "" && len(c.redirectAnnotations) == 0 {
		return f
	}
	return trace.Unverified(f.Reason, "%s It may be only a placeholder, since an annotation seems to answer in its place.", f.Message).
		At(f.Location)
}

var (
	innermostBlock   = regexp.MustCompile(`\{[^{}]*\}`)
	returnOrRedirect = regexp.MustCompile(`(?m)(?:^|;)\s*(?:return\s|rewrite\s[^;]*\s(?:permanent|redirect)\s*;)`)
)

// snippetAnswers reports whether an nginx snippet has a return or a redirect that no condition guards.
func snippetAnswers(snippet string) bool {
	const maxDepth = 8
	for range maxDepth {
		snippet = innermostBlock.ReplaceAllString(snippet, ";")
	}
	return returnOrRedirect.MatchString(snippet)
}
