package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/text"
)

const nameLabel = "app.kubernetes.io/name"

// leftover gives a reference whose Service is gone its fix. Removal is offered only where the workload seems gone too.
func (w *walk) leftover(f *fault) *fault {
	const create = "Create the Service, or name one that exists:"
	if w.unapplied() || w.ref.Call == nil && !w.onlyBackend() {
		return f.fixBy(w.cameFrom()+create, w.onReferrer("edit"))
	}
	remains, known := w.State.Remains(w.ref.Service.Namespace, w.backendMarks(), w.backendNames())
	if remains != "" {
		return f.fixBy(fmt.Sprintf("%sIts backend may be %s, which is still there. %s", w.cameFrom(), remains, create), w.onReferrer("edit"))
	}
	story := w.cameFrom()
	if known {
		story = "No workload of the Service is left either, so this looks like a leftover. "
		if installers := w.from.Installers(); len(installers) > 0 {
			story = "No workload of the Service is left either, so this looks like a leftover of " + text.Clip(text.And(installers)) + ". "
		}
	}
	removal, cost, command := w.removal()
	file := strings.Join(slices.DeleteFunc([]string{w.from.Kind.Singular(), w.from.Namespace, w.from.Name}, func(part string) bool { return part == "" }), "-")
	if !w.onlyBackend() {
		// Each webhook's command saves what the one before it left.
		file += "-with-" + w.ref.Subject
	}
	return f.fixBy(story+cost+" Install the backend again or, if it was removed on purpose, "+removal+":",
		w.savingFirst(file, command))
}

func (w *walk) savingFirst(file, command string) string {
	return w.onReferrer("get") + " -o yaml > " + text.Command(file+".yaml") + " && " + command
}

func (w *walk) cameFrom() string {
	installers := w.from.Installers()
	if len(installers) == 0 {
		return ""
	}
	return "The reference came from " + text.Clip(text.And(installers)) + ". "
}

// removal says how to take the reference out, and what that costs.
func (w *walk) removal() (advice, cost, command string) {
	advice, command = "save the leftover and remove it", w.onReferrer("delete")
	switch call := w.ref.Call; {
	case call == nil:
		cost = "Removing it also gives up its hosts and ports, and any load balancer or DNS record that was made for it."
	case call.Aggregation != nil:
		cost = fmt.Sprintf("Removing it takes %s out of the API for whatever still uses it.", call.Aggregation.GroupVersion)
	case call.Conversion != nil:
		advice = "save the CRD and turn its conversion off"
		cost = fmt.Sprintf("Keep the CRD: every %s would go with it. Without conversion only apiVersion is rewritten, so where the versions' schemas differ, objects read wrongly and a write loses fields.", call.Conversion.Kind)
		command = w.patch("merge", `{"spec":{"conversion":{"strategy":"None","webhook":null}}}`)
	default:
		cost = "Removing a policy webhook ends its enforcement: what it would have denied" + ifSo(call.Admission.Mutating, " or changed") + " then goes through" +
			ifSo(call.Admission.FailsOpen, ", as it does now") + "."
		if !w.onlyBackend() {
			advice = "save the configuration and take this webhook out"
			command = w.patch("strategic", fmt.Sprintf(`{"webhooks":[{"name":%q,"$patch":"delete"}]}`, call.Admission.Name))
		}
	}
	return advice, cost, command
}

func (w *walk) patch(kind, patch string) string {
	return w.onReferrer("patch") + " " + text.Command("--type="+kind, "-p", patch)
}

// onlyBackend reports whether the referrer would have nothing left to do without this Service.
func (w *walk) onlyBackend() bool {
	return !slices.ContainsFunc(w.from.References, func(other *refs.Reference) bool { return other.Service != w.ref.Service })
}

// backendMarks are labels that the Service's pods are likely to have had. Its selector went with it.
func (w *walk) backendMarks() []labels.Set {
	var marks []labels.Set
	mark := func(value string, keys ...string) {
		for _, key := range keys {
			if value != "" {
				marks = append(marks, labels.Set{key: value})
			}
		}
	}
	mark(w.ref.Service.Name, "app", nameLabel, "k8s-app", "name")
	mark(stem(w.ref.Service.Name), "app", nameLabel)
	mark(cmp.Or(w.from.Release(), w.from.Labels[refs.InstanceLabel]), refs.InstanceLabel, "release")
	return marks
}

// backendNames accepts the names that the Service's workload is likely to have.
func (w *walk) backendNames() func(string) bool {
	service, stem := w.ref.Service.Name, stem(w.ref.Service.Name)
	if w.ref.Call == nil {
		return func(name string) bool { return name == service || name == stem }
	}
	prefix := stem + "-"
	return func(name string) bool { return name == stem || strings.HasPrefix(name, prefix) }
}

// stem takes the words that many Services end in off a name: "policy-webhook-service" is "policy".
func stem(service string) string {
	for _, suffix := range []string{"-service", "-svc", "-webhook", "-admission"} {
		service = strings.TrimSuffix(service, suffix)
	}
	return service
}
