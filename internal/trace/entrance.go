package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// entrance judges how traffic gets to an Ingress. What is in order gives no outcome.
func entrance(in Input, ingress *refs.Referrer) []Outcome {
	var outcomes []Outcome
	if ingress.Entrance.Address == "" {
		w := &walk{Input: in, from: ingress}
		if field, f := w.whyNoAddress(); f != nil {
			f.consequence = "Nothing may be serving this Ingress."
			if f.verdict == finding.Broken {
				f.consequence = "Nothing serves this Ingress."
			}
			outcomes = append(outcomes, w.outcome(field, "", f))
		}
	}
	for i, entry := range ingress.Entrance.TLS {
		w := &walk{Input: in, from: ingress}
		if f := w.secret(entry); f != nil {
			hosts := cmp.Or(text.And(entry.Hosts), "its hosts")
			switch f.verdict {
			case finding.Broken:
				f.consequence = "Clients get a certificate error for " + hosts + "."
			case finding.AtRisk:
				f.consequence = "From then on, clients get a certificate error for " + hosts + "."
			}
			outcome := w.outcome(tlsField(i), text.And(entry.Hosts), f)
			outcome.ID = refs.NewID(outcome.ID, entry.SecretName)
			outcomes = append(outcomes, outcome)
		}
	}
	return outcomes
}

func (w *walk) whyNoAddress() (field string, _ *fault) {
	entrance := w.from.Entrance
	var unread string
	if entrance.ClassIsObject {
		classes, err := w.State.IngressClasses()
		if err != nil {
			unread = w.noteUnread(state.IngressClasses, "", err)
		} else if !slices.ContainsFunc(classes, func(c *state.IngressClass) bool { return c.Name == entrance.Class }) {
			w.State.ReadAgain(state.IngressClasses, types.NamespacedName{})
			return "spec.ingressClassName", w.classNotFound(classes)
		}
	}
	if w.unapplied() {
		return "", nil
	}
	class := "of class " + entrance.Class
	if entrance.Class == "" {
		class = "without a class"
	}
	f := unverified(finding.NoAddress, "No Ingress %s has an address. Either no controller serves them, or it publishes none.", class)
	switch addressed, all := w.State.AddressedIngresses(entrance.Class, w.from.Namespace); {
	case addressed == 0 && !all:
		f = unverified(finding.NoAddress, "No controller has given this Ingress %s an address. Some publish none.", class)
	case addressed > 0:
		w.State.ReadAgain(&refs.Ingresses.Type, types.NamespacedName{Namespace: w.from.Namespace, Name: w.from.Name})
		f = broken(finding.NoAddress, "The controller has given other Ingresses %s an address, but not this one.", class)
	}
	if unread != "" {
		f.also("%s", unread)
	}
	return "status.loadBalancer", f.at("no address").fixBy("See what the controller says of it:", w.onReferrer("describe"))
}

func (w *walk) classNotFound(classes []*state.IngressClass) *fault {
	class := w.from.Entrance.Class
	if w.State.Offline() {
		return unverified(finding.IngressClassNotFound, "IngressClass %s is not in the files. It normally comes with the cluster's controller.", class).at("IngressClass " + class)
	}
	f := broken(finding.IngressClassNotFound, "IngressClass %s does not exist.", class).at("IngressClass " + class)
	if len(classes) == 0 {
		return f.also("The cluster has none.").fixBy("Install an Ingress controller, with an IngressClass of that name.")
	}
	names := make([]string, len(classes))
	for i, other := range classes {
		names[i] = other.Name
	}
	return f.also("The cluster has %s.", text.And(names)).fixBy("Use a class that exists, or install this one's controller:", w.onReferrer("edit"))
}

// controllerTakesTargetPort reports whether the Ingress's controller lets a port name a targetPort.
func (w *walk) controllerTakesTargetPort() (bool, *fault) {
	classes, err := w.State.IngressClasses()
	if err != nil {
		return false, w.unreadable(state.IngressClasses, "", err).
			also("Port %s of Service %s is only a targetPort, which works under ingress-nginx alone.", w.ref.Port.String(), w.ref.Service)
	}
	name := w.from.Entrance.Class
	if w.State.Offline() && strings.Contains(name, "nginx") && !slices.ContainsFunc(classes, func(class *state.IngressClass) bool { return class.Name == name }) {
		return false, unverified(finding.ServicePortNotFound, "Port %s of Service %s is only a targetPort, which works under ingress-nginx alone, and IngressClass %s is not in the files.",
			w.ref.Port.String(), w.ref.Service, name)
	}
	return w.controller(classes) == "k8s.io/ingress-nginx", nil
}

// controller is that of the Ingress's class, or empty.
func (w *walk) controller(classes []*state.IngressClass) string {
	name := w.from.Entrance.Class
	for _, class := range classes {
		if class.Name == name || name == "" && class.Default {
			return class.Controller
		}
	}
	return ""
}

func tlsField(index int) string { return fmt.Sprintf("spec.tls[%d]", index) }
