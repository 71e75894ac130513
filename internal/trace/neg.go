package trace

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/negspec"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// negWalk judges what objects show of a Service's network endpoint groups.
type negWalk struct {
	*walk
	name  types.NamespacedName
	ports []negspec.Port
	// mayHave are further ports that a controller with other settings could have given NEGs. It is nil if any could.
	mayHave sets.Set[int32]
	// endpoints are those of the ports that are not terminating.
	endpoints []Replica
}

// negs gives an outcome for each fault, or else one that is Healthy.
func negs(in Input, referrer *refs.Referrer) (outcomes []Outcome) {
	w := &negWalk{walk: &walk{Input: in, from: referrer}, name: types.NamespacedName{Namespace: referrer.Namespace, Name: referrer.Name}}
	add := func(field, subject string, f *fault) {
		if f != nil {
			outcomes = append(outcomes, w.outcome(field, subject, f))
		}
	}
	request, stop := w.request()
	add(refs.NEGField, "NEGs", request)
	if !stop && referrer.Source == nil {
		unread := w.findNEGEndpoints()
		add(refs.NEGStatusField, "NEG status", w.status())
		add("spec.selector", "NEG readiness gate", cmp.Or(unread, w.heldPods()))
	}
	switch {
	case len(outcomes) > 0:
		return outcomes
	case len(w.ports) == 0 && w.mayHave != nil && len(w.mayHave) == 0:
		return []Outcome{w.outcome(refs.NEGField, "NEGs", &fault{verdict: finding.Idle, message: "It asks for NEGs for its Ingresses, and none names it."})}
	}
	return []Outcome{w.outcome(refs.NEGField, "NEGs", nil)}
}

func (w *negWalk) edit() string { return w.onReferrer("edit") }

// request finds the ports, and says whether a fault leaves nothing more to judge.
func (w *negWalk) request() (_ *fault, stop bool) {
	invalid := func(reason finding.Reason, cause string) *fault {
		f := broken(reason, "On Service %s, %s.", w.name, cause).at("annotation").fixBy("Correct the annotation:", w.edit())
		f.consequence = "The NEGs that it asks for are not made."
		return f
	}
	asked := w.from.NEGs
	if asked.Malformed != nil {
		return invalid(finding.NEGAnnotationInvalid, asked.Malformed.Error()), true
	}
	// The referrer came from this Service, so it is there.
	w.service, _ = w.State.Service(w.name)
	counted := w.ingressPorts()
	selection, err := asked.Request.Select(w.service.Ports, counted)
	if err != nil {
		return invalid(finding.ServicePortNotFound, err.Error()), true
	}
	// The Ingress has a result of its own for that, and the controller keeps what it has.
	if w.ports = selection.Ports; selection.UnknownBackend != "" || selection.StrayKey != "" {
		w.mayHave = nil
	}
	switch f := invalid(finding.NEGAnnotationInvalid, selection.StrayKey); {
	case selection.StrayKey == "":
		return nil, false
	case len(w.ports) == 0:
		return f, true
	default:
		f.consequence = "That key has no effect."
		return f.as(finding.AtRisk), false
	}
}

func (w *negWalk) ingressPorts() (counted []intstr.IntOrString) {
	if w.mayHave = sets.New[int32](); !w.from.NEGs.Request.Ingress {
		return nil
	}
	backends, err := w.State.IngressBackends(w.name)
	if err != nil {
		w.noteUnread(&refs.Ingresses.Type, w.name.Namespace, err)
	}
	// Where an Ingress is from a file, the status has had no chance to follow it.
	sure := err == nil && !w.State.HasRelease()
	for _, backend := range backends {
		if port, found := negspec.FindPort(w.service.Ports, backend.Port); found {
			w.mayHave.Insert(port.Port)
		}
		if backend.From.Entrance.GetsNEGs && sure {
			counted = append(counted, backend.Port)
		}
	}
	if !sure {
		w.mayHave = nil
	}
	return counted
}

func (w *negWalk) findNEGEndpoints() *fault {
	from, err := w.State.Slices(w.name)
	if err != nil {
		return w.unreadable(state.EndpointSlices, w.name.Namespace, err)
	}
	for _, port := range w.ports {
		w.endpoints = append(w.endpoints, slices.DeleteFunc(Resolve(w.service, port.ServicePort, from), func(r Replica) bool { return r.Terminating })...)
	}
	return nil
}

func (w *negWalk) status() *fault {
	var f *fault
	if stated := w.from.NEGs.Status; stated == "" && len(w.ports) > 0 {
		f = broken(finding.NEGStatusMissing, "Service %s asks for NEGs, and has no annotation %s to say that they exist.", w.name, negspec.StatusAnnotation)
		f.consequence = "No load balancer can find its pods."
	} else if gaps := w.statusGaps(stated); len(gaps) > 0 {
		f = broken(finding.NEGStatusStale, "The NEG status of Service %s is stale: %s.", w.name, strings.Join(gaps, "; ")).as(finding.Degraded)
		f.consequence = "Whatever reads the status misses pods, or uses NEGs that are no longer kept."
	} else {
		return nil
	}
	w.State.ReadAgain(state.Services, w.name)
	return f.at("status").fixBy("Check that a NEG controller runs. The Service's events say what holds it up:", w.onReferrer("describe"))
}

func (w *negWalk) statusGaps(stated string) (gaps []string) {
	if stated == "" {
		return nil
	}
	status, err := negspec.ParseStatus(stated)
	if err != nil {
		return []string{err.Error()}
	}
	extra := maps.Clone(status.Groups)
	delete(extra, negspec.VMsPort)
	for _, port := range w.ports {
		if name := status.Groups[port.Port]; name == "" {
			gaps = append(gaps, fmt.Sprintf("it lacks port %d", port.Port))
		} else if port.CustomName != "" && name != port.CustomName {
			gaps = append(gaps, fmt.Sprintf("it has %s for port %d, not %s", text.Clip(name), port.Port, port.CustomName))
		}
		delete(extra, port.Port)
	}
	for _, port := range slices.Sorted(maps.Keys(extra)) {
		if w.mayHave != nil && !w.mayHave.Has(port) {
			gaps = append(gaps, fmt.Sprintf("it has port %d, which is not asked for", port))
		}
	}
	if len(w.ports) == 0 {
		return gaps
	}
	// Few users may list nodes, and the ports say most of it, so the zones are a bonus.
	zones := w.State.NEGZones(nodesOf(w.endpoints))
	if missing := sets.List(zones.Delete(status.Zones...)); len(missing) > 0 {
		gaps = append(gaps, "it lacks zone "+text.And(missing))
	}
	return gaps
}

func nodesOf(replicas []Replica) []string {
	nodes := make([]string, len(replicas))
	for i, replica := range replicas {
		nodes[i] = replica.Node
	}
	return nodes
}

func (w *negWalk) heldPods() *fault {
	held, serving := map[string]string{}, false
	for _, replica := range w.endpoints {
		if serving = serving || replica.Serving; replica.Serving || replica.Pod == "" {
			continue
		}
		pod, err := w.State.Pod(types.NamespacedName{Namespace: w.name.Namespace, Name: replica.Pod})
		if err != nil && !errors.Is(err, state.ErrUnread) {
			w.noteUnread(state.Pods, w.name.Namespace, err)
		}
		if pod != nil && pod.HeldBy(negspec.Gate) {
			held[pod.Name] = pod.Trouble
		}
	}
	if len(held) == 0 {
		return nil
	}
	names := slices.Sorted(maps.Keys(held))
	f := broken(finding.PodsNotReady, "Service %s has %s whose containers are ready: %s. Pod %s is %s.", w.name, text.Count(len(names), "held pod"), text.And(names), names[0], held[names[0]])
	f.replicas, f.consequence = names, "The Service has no ready pod."
	if serving {
		f.verdict, f.consequence = finding.AtRisk, "A rollout waits until the gate opens."
	}
	return f.at("readiness gate").fixBy("Check that a NEG controller runs, and that the load balancer's health check reaches the pod:",
		text.Kubectl(w.name.Namespace, "describe", "pod/"+names[0]))
}
