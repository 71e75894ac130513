package lockout

import (
	"cmp"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
)

// link is a webhook that intercepts requests which a backend needs.
type link struct {
	hook    *refs.Reference
	backend types.NamespacedName
	// blocked is sorted by stage.
	blocked []blockedRequest
}

// cycle is a list of links in which each blocks the backend of the next one's webhook, and the last blocks that of the first.
type cycle []link

// certain is false if the cycle blocks only what the cluster needs in general, and nothing of the backend's own.
func (c cycle) certain() bool { return c[0].blocked[0].stage != clusterWide }

// candidates returns the webhooks that could be in a cycle, in a stable order.
func (s search) candidates() []*refs.Reference {
	all, _ := s.webhooks(s.State)
	hooks := slices.DeleteFunc(slices.Clone(all), func(hook *refs.Reference) bool { return !mayLockOut(hook) })
	slices.SortStableFunc(hooks, func(a, b *refs.Reference) int {
		return cmp.Or(cmp.Compare(a.From.Kind.Kind, b.From.Kind.Kind), cmp.Compare(a.From.Name, b.From.Name))
	})
	return hooks
}

// findCycle returns the shortest cycle that starts with a webhook, or nil. It is a breadth-first search.
// With activeOnly, it follows only links that keep a backend down at present.
func (s search) findCycle(first *refs.Reference, activeOnly bool) cycle {
	if !mayLockOut(first) {
		return nil
	}
	if own := s.findLink(first, first.Service, activeOnly); own != nil {
		return cycle{*own}
	}
	hooks := s.candidates()
	hooksOn := map[types.NamespacedName][]*refs.Reference{}
	for _, hook := range hooks {
		hooksOn[hook.Service] = append(hooksOn[hook.Service], hook)
	}
	type step struct {
		hook *refs.Reference
		path cycle
	}
	reached := sets.New(first.Service)
	nextSteps := func(from step) (next []step) {
		for _, other := range hooks {
			if reached.Has(other.Service) {
				continue
			}
			if l := s.findLink(from.hook, other.Service, activeOnly); l != nil {
				reached.Insert(other.Service)
				for _, hook := range hooksOn[other.Service] {
					next = append(next, step{hook, append(slices.Clone(from.path), *l)})
				}
			}
		}
		return next
	}
	for queue := nextSteps(step{hook: first}); len(queue) > 0; queue = append(queue[1:], nextSteps(queue[0])...) {
		if last := s.findLink(queue[0].hook, first.Service, activeOnly); last != nil {
			return append(queue[0].path, *last)
		}
	}
	return nil
}

// findLink is nil where the webhook is not known to block the backend.
func (s search) findLink(hook *refs.Reference, backend types.NamespacedName, activeOnly bool) *link {
	blocked, uncertain := s.blockedRequests(hook.Call.Admission, backend)
	if len(blocked) == 0 {
		if uncertain && hook == s.ref && backend == hook.Service {
			s.Note("Could not tell whether webhook %s blocks its own restart: "+
				"that turns on labels, match conditions or DaemonSets that plumb cannot see.", hook.Subject)
		}
		return nil
	}
	if activeOnly && !s.keepsDown(blocked, backend) {
		return nil
	}
	slices.SortStableFunc(blocked, func(a, b blockedRequest) int { return cmp.Compare(a.stage, b.stage) })
	return &link{hook, backend, blocked}
}

// keepsDown reports whether the blocked requests explain why a backend has no ready endpoint.
func (s search) keepsDown(blocked []blockedRequest, backend types.NamespacedName) bool {
	service, _ := s.State.Service(backend)
	endpointSlices, err := s.State.Slices(backend)
	if service == nil || err != nil || state.AnyReady(endpointSlices) {
		return false
	}
	pods, err := s.State.PodsSelected(backend.Namespace, service.Selector)
	pods = state.ActivePods(pods)
	if len(pods) == 0 {
		// Where pods cannot be read, endpoints show that there are some.
		hasEndpoints := slices.ContainsFunc(endpointSlices, func(slice *state.Slice) bool { return len(slice.Endpoints) > 0 })
		if err == nil || !hasEndpoints {
			return true
		}
	}
	// Pods that exist need no creating.
	noneStarted := len(pods) > 0 && !slices.ContainsFunc(pods, func(pod *state.Pod) bool { return !pod.Down || hasOwnProblem(pod) })
	return slices.ContainsFunc(blocked, func(b blockedRequest) bool {
		return b.stage == reportingReady || (b.stage != creatingPods && noneStarted)
	})
}

// noRoom matches the scheduler's messages for a pod that fits no node.
var noRoom = regexp.MustCompile(`Insufficient |Too many pods|didn't match|didn't have free ports|(?i:persistentvolume)`)

// hasOwnProblem reports whether a pod would not start without the lock-out either.
func hasOwnProblem(pod *state.Pod) bool {
	return pod.NotReady.Step == state.ContainerStart || noRoom.MatchString(pod.NotReady.SchedulerMessage)
}
