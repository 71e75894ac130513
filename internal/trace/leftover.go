package trace

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// Removal is how a kind removes a reference whose backend was uninstalled.
type Removal struct {
	// Cost says what is lost, in whole sentences.
	Cost string
	// Advice completes the sentence "If it was removed on purpose, …".
	Advice  string
	Command Command
	// Partial is set if the command removes only this reference, and leaves the referrer's others.
	Partial bool
}

// removeLeftover returns the fix that removes a reference. It is nil unless there is evidence that the backend was uninstalled.
func (p *Pass) removeLeftover(ref *refs.Reference) *Fix {
	// During a wait the backend is probably being installed.
	if p.Kind.Removal == nil || p.Waiting {
		return nil
	}
	removal := p.Kind.Removal(ref)
	if removal == nil || !p.uninstalled(ref) {
		return nil
	}
	if !removal.Partial && slices.ContainsFunc(p.Referrer.References, p.mayServe) {
		return nil
	}
	evidence := "Namespace " + ref.Service.Namespace + " has no workload or pod left, so this looks like a leftover"
	if installers := p.Referrer.Installers(); len(installers) > 0 {
		evidence += " of " + text.Clip(text.And(installers))
	}
	from := p.Referrer
	file := from.Kind.Singular() + text.If(from.Namespace != "", "-"+from.Namespace) + "-" + from.Name
	if removal.Partial {
		// Each reference's command saves what the one before it left.
		file += "-with-" + ref.Subject
	}
	return &Fix{
		Advice:   evidence + ". " + removal.Cost + " Install the backend again or, if it was removed on purpose, " + removal.Advice,
		Commands: []Command{removal.Command.AfterSaving(ReferrerObject(from), file+".yaml")},
	}
}

// uninstalled reports whether nothing is left that could be the backend: its namespace is gone, or runs nothing.
// That no workload has a likely name is not evidence, since names change.
func (p *Pass) uninstalled(ref *refs.Reference) bool {
	// The reference may only have the wrong namespace, which a user who may not look elsewhere cannot rule out.
	elsewhere := resource.Scope{Name: ref.Service.Name}
	if !p.Kind.SameNamespace && p.State.Require(state.Services, elsewhere, state.Hint) != nil {
		return false
	}
	return p.State.RunsNothing(ref.Service.Namespace)
}

// mayServe is false only for a reference whose Service is known not to exist.
func (p *Pass) mayServe(ref *refs.Reference) bool {
	if !ref.HasService() {
		return true
	}
	service, err := p.State.Service(ref.Service)
	return service != nil || err != nil
}

// findWorkload looks for the workload of a Service that is gone. The selector went with the Service, so it tries likely names and labels.
func (p *Pass) findWorkload(ref *refs.Reference) string {
	const nameLabel = "app.kubernetes.io/name"
	service, stem := ref.Service.Name, nameStem(ref.Service.Name)
	search := state.WorkloadSearch{Names: []string{service, stem}}
	add := func(value string, keys ...string) {
		for _, key := range keys {
			search.PodLabels = append(search.PodLabels, labels.Set{key: value})
		}
	}
	add(service, "app", nameLabel, "k8s-app", "name")
	add(stem, "app", nameLabel)
	if release := cmp.Or(p.Referrer.Release(), p.Referrer.Labels[refs.InstanceLabel]); release != "" {
		add(release, refs.InstanceLabel, "release")
	}
	if ref.Call != nil {
		// An operator's policy-webhook-service leads to its policy-controller-manager.
		search.NamePrefix = stem + "-"
	}
	return p.State.FindWorkload(ref.Service.Namespace, search)
}

// nameStem removes the words that many Services' names end in: "policy-webhook-service" becomes "policy".
func nameStem(service string) string {
	for _, suffix := range []string{"-service", "-svc", "-webhook", "-admission"} {
		service = strings.TrimSuffix(service, suffix)
	}
	return service
}
