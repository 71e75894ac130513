package neg

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/text"
)

// The reasons of the gate's condition are ingress-gce's.
const (
	gateReady    = "LoadBalancerNegReady"
	gateUnused   = "LoadBalancerNegWithoutHealthCheck"
	gateTimedOut = "LoadBalancerNegTimeout"
	gateHeld     = "LoadBalancerNegNotReady"
)

// gateGrace is how long a pod waits for a Service, an Ingress or an attach that may be on its way.
const gateGrace = 10 * time.Second

// ruling is a gate's condition. The zero value leaves it as it is.
type ruling struct{ reason, message string }

func rule(reason, format string, args ...any) ruling {
	return ruling{reason, text.Printable(fmt.Sprintf(format, args...))}
}

// standing is where a pod is with the Services that select it.
type standing struct {
	// negs are all those of the Services, in every zone: the first pod in a new zone
	// must wait for its NEG to join the backend service that has the others.
	negs   []plan.Ref
	seated []plan.Seat
	// obstacle says why the pod is not, or not yet, in one of them.
	obstacle string
	// unknown is set when the pod may have further NEGs.
	unknown bool
}

func (r *run) standing(pod *corev1.Pod) (s standing) {
	for _, service := range r.objects.synced(pod.Namespace) {
		name, judged := nameOf(service), r.judged.of(nameOf(service))
		if !selects(service, pod) && (judged == nil || judged.plan.Seats[pod.Name] == nil) {
			continue
		}
		if judged == nil || judged.from != service {
			s.unknown = true
			continue
		}
		wanted := judged.plan
		synced := wanted.Synced()
		s.negs = append(s.negs, synced...)
		// The greatest is as good as any, and does not depend on the order of the Services.
		blocked := func(format string, args ...any) { s.obstacle = max(s.obstacle, fmt.Sprintf(format, args...)) }
		switch {
		case wanted.Unjudged || wanted.Problem != nil && len(wanted.Groups) == 0:
			s.unknown = true
			blocked("Service %s cannot be processed: %s.", name.Name, wanted.Problem)
		case wanted.Skipped[pod.Name] != "":
			blocked("The pod cannot be put in a NEG: %s.", wanted.Skipped[pod.Name])
		case len(synced) > 0 && wanted.Seats[pod.Name] == nil:
			blocked("Waiting for the pod to become an endpoint of Service %s.", name.Name)
		}
		for _, seat := range wanted.Seats[pod.Name] {
			// The slice may still speak of an earlier pod of this name.
			if !slices.Contains(pod.Status.PodIPs, corev1.PodIP{IP: seat.Endpoint.IP}) {
				blocked("Waiting for the pod to become an endpoint of Service %s.", name.Name)
			} else if attached, err := r.fleet.seated(name, seat); attached {
				s.seated = append(s.seated, seat)
			} else if err != nil {
				blocked("The pod cannot be attached to NEG %s: %s", seat.Ref, err)
			} else {
				blocked("Waiting for the pod to be attached to NEG %s.", seat.Ref)
			}
		}
	}
	slices.SortFunc(s.negs, compareRefs)
	slices.SortFunc(s.seated, func(a, b plan.Seat) int { return compareRefs(a.Ref, b.Ref) })
	return s
}

func (r *run) judgePod(w *waiter) ruling {
	s := r.standing(w.pod)
	if s.unknown && s.obstacle == "" && len(s.seated) == 0 {
		return ruling{}
	}
	if basis := fmt.Sprint(s.negs, s.seated); basis != w.basis {
		w.basis, w.basisAt = basis, time.Now()
	}
	byHealth, checked, pending := r.byHealth(w, s.seated)
	switch patient := time.Since(w.since) < gateGrace; {
	case checked:
		return byHealth
	case s.obstacle != "" && (s.unknown || patient || len(w.pod.Status.PodIPs) == 0):
		return rule(gateHeld, "%s", s.obstacle)
	case s.unknown || pending:
		return ruling{}
	case len(s.negs) == 0 && patient:
		return rule(gateHeld, "No Service with a NEG selects the pod yet.")
	case len(s.negs) == 0:
		return rule(gateReady, "No Service with a NEG selects the pod.")
	}

	users := r.gate.users(w)
	switch {
	case users == nil:
		return ruling{}
	case users.err != nil:
		return rule(gateHeld, "No load balancer reports on the pod, and a complete list of backend services is needed to tell whether one will: %s", users.err)
	}
	used := slices.IndexFunc(s.negs, func(ref plan.Ref) bool { return users.value[ref] != "" })
	own := slices.IndexFunc(s.seated, func(seat plan.Seat) bool { return users.value[seat.Ref] != "" })
	switch {
	case used < 0:
		return rule(gateUnused, "No backend service uses NEG %s, so no load balancer sends the pod traffic.", text.Or(namesOf(s.negs)))
	case own >= 0 && byHealth.reason != "":
		return byHealth
	case own >= 0:
		return rule(gateHeld, "Backend service %s uses NEG %s, and has not reported on the pod's health yet.", users.value[s.seated[own].Ref], s.seated[own].Ref)
	case s.obstacle != "":
		return rule(gateHeld, "%s", s.obstacle)
	}
	return rule(gateHeld, "Backend service %s uses NEG %s, but no NEG in the pod's zone: add that one to it.", users.value[s.negs[used]], s.negs[used])
}

// byHealth asks the load balancers. checked is set when one is at work, and pending while an answer is awaited.
func (r *run) byHealth(w *waiter, seats []plan.Seat) (result ruling, checked, pending bool) {
	for _, seat := range seats {
		seen := r.gate.health(w, seat.Ref)
		if seen == nil {
			pending = true
			continue
		}
		switch health := seen.value[seat.Endpoint]; {
		case checked && health == "":
		case seen.err != nil:
			result = rule(gateHeld, "The pod's health in NEG %s cannot be read: %s", seat.Ref, seen.err)
		case health == gce.Healthy:
			return rule(gateReady, "The load balancer sees the pod as healthy in NEG %s.", seat.Ref), true, false
		case health != "":
			result, checked = rule(gateHeld, "The load balancer sees the pod as %s in NEG %s.", health, seat.Ref), true
		case len(seen.value) > 0:
			// This is the only sign of a backend service in another project.
			result, checked = rule(gateHeld, "A load balancer checks NEG %s, and has not reported on the pod's health yet.", seat.Ref), true
		}
	}
	return result, checked, pending
}

func namesOf(refs []plan.Ref) []string {
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = ref.Name
	}
	return slices.Compact(names)
}
