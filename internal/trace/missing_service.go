package trace

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// serviceNotFound is the finding for a Service that does not exist. Its fix points at the Service that was most likely meant.
func (p *Pass) serviceNotFound(ref *refs.Reference) *Finding {
	name := ref.Service
	if f := p.CheckSimulatedServiceLoss(name); f != nil {
		return f
	}
	p.State.ReadAgain(state.Services, name)
	similar, found := p.State.SimilarService(name)
	if f := p.namespaceNotGiven(name, similar); f != nil {
		return f
	}
	f := Broken(finding.ServiceNotFound, "Service %s does not exist.", name)
	switch {
	case !found:
		return p.adviseOnMissingService(ref, f)
	case similar.Namespace == name.Namespace:
		advice := fmt.Sprintf("Create the Service or, if you meant %s, correct the name", similar.Name)
		return f.Append("There is a Service %s.", similar).WithFix(p.origin()+advice, p.useService(ref, similar))
	case p.Kind.SameNamespace:
		f = f.Append("There is a Service %s, but %s reaches only its own namespace.", similar, text.WithArticle(p.Kind.Kind))
		return p.adviseOnMissingService(ref, f)
	}
	advice := "Create the Service or, if you meant that one, set the namespace to " + similar.Namespace
	return f.Append("There is a Service %s.", similar).WithFix(p.origin()+advice, p.useService(ref, similar))
}

// namespaceNotGiven is for files in which the Service, or the referrer, has no namespace. They may still be applied to the same one.
func (p *Pass) namespaceNotGiven(name, similar types.NamespacedName) *Finding {
	if p.State.HasServiceWithoutNamespace(name.Name) {
		const format = "Service %s is in the files without a namespace, so it is missing unless they are applied to %s."
		return Unverified(finding.ServiceNotFound, format, name.Name, name.Namespace).
			WithFix("Say where the files go, with -n " + name.Namespace)
	}
	from := p.Referrer
	guessed := from.FromFile() && from.Source.GuessedNamespace
	if guessed && similar.Name == name.Name && name.Namespace == from.Namespace {
		const format = "Service %s is in namespace %s, so it is missing unless the objects without a namespace are applied there."
		return Unverified(finding.ServiceNotFound, format, name.Name, similar.Namespace).
			WithFix("Say where the files go, with -n " + similar.Namespace)
	}
	return nil
}

// adviseOnMissingService sets the fix where no Service has a similar name.
func (p *Pass) adviseOnMissingService(ref *refs.Reference, f *Finding) *Finding {
	const create = "Create the Service, or name one that exists"
	candidates := p.candidateServices(ref)
	if len(candidates) == 1 {
		advice := fmt.Sprintf("Service %s has that port, and nothing that plumb has read refers to it. ", candidates[0]) +
			"Create the missing Service or, if you meant that one, use it"
		likely := types.NamespacedName{Namespace: ref.Service.Namespace, Name: candidates[0]}
		return f.WithFix(p.origin()+advice, p.useService(ref, likely))
	}
	if p.Referrer.FromFile() {
		return f.WithFix(p.origin()+create, p.EditReferrer())
	}
	if workload := p.findWorkload(ref); workload != "" {
		return f.WithFix(fmt.Sprintf("%sIts backend may be %s, which is still there. %s", p.origin(), workload, create), p.EditReferrer())
	}
	if len(candidates) > 0 {
		unused := fmt.Sprintf("Nothing that plumb has read refers to the Services %s, which have that port. ", text.And(candidates))
		return f.WithFix(p.origin()+unused+create, p.EditReferrer())
	}
	if fix := p.removeLeftover(ref); fix != nil {
		return f.WithFix(fix.Advice, fix.Commands...)
	}
	return f.WithFix(p.origin()+create, p.EditReferrer())
}

// maxCandidates bounds the search for one missing Service. Among more unreferenced Services than this, none stands out.
const maxCandidates = 64

// candidateServices names the Services that could replace a missing one: those in its namespace that have the port,
// and that nothing refers to. If only one of them shares a word with the missing name, it is returned alone.
func (p *Pass) candidateServices(ref *refs.Reference) []string {
	unreferenced := p.State.UnreferencedServices(ref.Service.Namespace, p.Kind.Type)
	if len(unreferenced) > maxCandidates {
		return nil
	}
	var candidates, related []string
	words := strings.Split(nameStem(ref.Service.Name), "-")
	for _, service := range unreferenced {
		if !p.hasPort(ref, service.Object) || service.Name == "kubernetes" {
			continue
		}
		candidates = append(candidates, service.Name)
		if slices.ContainsFunc(strings.Split(service.Name, "-"), func(word string) bool { return slices.Contains(words, word) }) {
			related = append(related, service.Name)
		}
	}
	if len(related) == 1 {
		return related
	}
	return candidates
}

// useService returns the patch that makes a reference name another Service. It fails if the reference has changed meanwhile.
func (p *Pass) useService(ref *refs.Reference, service types.NamespacedName) Command {
	if p.Kind.ServiceField == nil || p.Kind.ServiceField(ref) == "" {
		return p.EditReferrer()
	}
	if found, _ := p.State.Service(service); found == nil || !p.hasPort(ref, found) {
		// A new name alone would not repair the reference.
		return p.EditReferrer()
	}
	pointer := JSONPointer(p.Kind.ServiceField(ref))
	change := PatchOperation{"replace", pointer + "/name", service.Name}
	if service.Namespace != ref.Service.Namespace {
		change = PatchOperation{"add", pointer + "/namespace", service.Namespace}
	}
	return ReferrerObject(p.Referrer).JSONPatch(PatchOperation{"test", pointer + "/name", ref.Service.Name}, change)
}

// origin is a sentence about who installed the referrer, with a space after it. It is empty if that is not known.
func (p *Pass) origin() string {
	installers := p.Referrer.Installers()
	if len(installers) == 0 {
		return ""
	}
	return "The reference came from " + text.Clip(text.And(installers)) + ". "
}
