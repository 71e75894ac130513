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
	// A route may have rules that answer by themselves.
	if w.unapplied() || w.from.Route != nil || w.ref.Call == nil && !w.othersGone() {
		return f.fixBy(w.cameFrom()+create, w.onReferrer("edit"))
	}
	remains, known := w.remains(w.ref)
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
	if w.ref.Call != nil && !w.onlyBackend() {
		// Each webhook's command saves what the one before it left.
		file += "-with-" + w.ref.Subject
	}
	return f.fixBy(story+cost+" Install the backend again or, if it was removed on purpose, "+removal+":",
		w.savingFirst(file, command))
}

func (w *walk) savingFirst(file, command string) string {
	// A second run must not write over the copy with nothing.
	saved := text.Command(file + ".yaml")
	return "test ! -s " + saved + " && " + w.onReferrer("get") + " -o yaml > " + saved + " && " + command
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

// othersGone reports whether nothing is left behind any of the referrer's other backends either.
func (w *walk) othersGone() bool {
	return !slices.ContainsFunc(w.from.References, func(other *refs.Reference) bool {
		if other.Service == w.ref.Service {
			return false
		}
		if !other.HasService() {
			return true
		}
		if service, err := w.State.Service(other.Service); service != nil || err != nil {
			return true
		}
		remains, _ := w.remains(other)
		return remains != ""
	})
}

// remains goes by the names and labels that a Service's workload is likely to have, since the selector went with the Service.
func (w *walk) remains(ref *refs.Reference) (found string, known bool) {
	var marks []labels.Set
	mark := func(value string, keys ...string) {
		for _, key := range keys {
			if value != "" {
				marks = append(marks, labels.Set{key: value})
			}
		}
	}
	service, stem := ref.Service.Name, stem(ref.Service.Name)
	mark(service, "app", nameLabel, "k8s-app", "name")
	mark(stem, "app", nameLabel)
	mark(cmp.Or(w.from.Release(), w.from.Labels[refs.InstanceLabel]), refs.InstanceLabel, "release")
	// An operator's policy-webhook-service leads to its policy-controller-manager.
	return w.State.Remains(ref.Service.Namespace, marks, []string{service, stem}, ifSo(ref.Call != nil, stem+"-"))
}

// stem takes the words that many Services end in off a name: "policy-webhook-service" is "policy".
func stem(service string) string {
	for _, suffix := range []string{"-service", "-svc", "-webhook", "-admission"} {
		service = strings.TrimSuffix(service, suffix)
	}
	return service
}
