package trace

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// link is a webhook that intercepts what a backend needs. A lock-out is a ring of them.
type link struct {
	hook    *refs.Reference
	backend types.NamespacedName
	blocks  []block
}

// lockOut weighs the fault of a webhook's backend, which may be nil, against its being unable to restart.
func (w *walk) lockOut(f *fault) *fault {
	if w.ref.Call.Admission == nil || w.service == nil || len(w.service.Selector) == 0 {
		return f
	}
	// Whoever accepts the risk must still hear of an outage.
	accepted := w.ignores(finding.SelfLockOut)
	if !accepted && w.lacksPods(f) {
		for _, hook := range w.siblings() {
			if ring := w.ring(hook, true); ring != nil && (ring[0].blocks[0].stage != surrounding || !w.yetToStart(f)) {
				return f.lockedOut(ring)
			}
		}
	}
	ring := w.ring(w.ref, false)
	if ring == nil {
		return f
	}
	if !accepted && w.frozen(ring) {
		return broken("", "Service %s has no pods, and its endpoints are stale.", w.ref.Service).at("no pods").lockedOut(ring)
	}
	risk := broken(finding.SelfLockOut, "Service %s %s come back from losing its pods%s: %s",
		w.ref.Service, cmp.Or(ifSo(ring[0].blocks[0].stage == surrounding, "may not"), "would not"), ifSo(len(ring) > 1, " together with those of Service "+ring[0].backend.String()), describeRing(ring)).
		as(finding.AtRisk).at("its own restart").endLockOut(ring[0])
	switch {
	case f == nil || f.verdict == finding.Healthy:
		return risk
	case accepted, f.verdict == finding.Unverified && w.Rollouts:
		// A wait holds on some doubts, and would pass on the risk.
		return f
	case f.verdict == finding.Unverified, f.verdict == finding.AtRisk && w.ignores(f.reason):
		return risk.also("%s", f.message)
	}
	return f.also("Beware of a lock-out too: %s", describeRing(ring))
}

func (f *fault) lockedOut(ring []link) *fault {
	f.reason = finding.SelfLockOut
	can := "cannot"
	if ring[0].blocks[0].stage == surrounding {
		can = "may not"
	}
	return f.also("It %s come back: %s", can, describeRing(ring)).endLockOut(ring[0])
}

// frozen reports whether the pods have gone and the webhook keeps their endpoints from following.
func (w *walk) frozen(ring []link) bool {
	if len(ring) > 1 || w.stop != NoStop || !slices.ContainsFunc(ring[0].blocks, func(b block) bool { return b.what == sliceUpdates }) {
		return false
	}
	from, _ := w.State.Slices(w.ref.Service)
	pods, err := w.State.PodsSelected(w.ref.Service.Namespace, w.service.Selector)
	return err == nil && len(pods) == 0 && !slices.ContainsFunc(from, func(s *state.Slice) bool { return !s.Managed })
}

// lacksPods reports whether the fault is one that a pod's starting would end.
func (w *walk) lacksPods(f *fault) bool {
	if f == nil || f.verdict != finding.Broken || w.stop != NoneReady && w.stop != SlicesMissing || f.reason == finding.TargetPortNotFound {
		return false
	}
	if f.reason != finding.SelectorMatchesNoPods || !mayLockOut(w.ref) {
		return true
	}
	workloads, _ := w.State.WorkloadsSelected(w.ref.Service.Namespace, w.service.Selector)
	if len(workloads) > 0 {
		// Its controller may have been refused by something else, such as a quota.
		return workloads[0].Trouble == "" || strings.Contains(workloads[0].Trouble, "failed calling webhook")
	}
	pod, near := w.State.PodNear(w.ref.Service.Namespace, w.service.Selector)
	return !near || !misspelt(w.service.Selector, pod.Labels)
}

// yetToStart reports whether a backend lacks pods because nothing has asked for them. A scale-up, a new
// workload or the install that a wait follows may well work, unless its own requests are blocked.
func (w *walk) yetToStart(f *fault) bool {
	if f.reason != finding.SelectorMatchesNoPods || w.Rollouts {
		return f.reason == finding.ScaledToZero || w.Rollouts
	}
	workloads, err := w.State.WorkloadsSelected(w.ref.Service.Namespace, w.service.Selector)
	return len(workloads) == 0 && err == nil
}

// siblings returns the webhooks on this one's Service, all of which a lock-out by any keeps down.
func (w *walk) siblings() []*refs.Reference {
	others := slices.DeleteFunc(w.failClosed(), func(hook *refs.Reference) bool { return hook.Service != w.ref.Service })
	return append(others, w.ref)
}

// failClosed returns the webhooks that could be in a ring, in a stable order.
func (w *walk) failClosed() []*refs.Reference {
	all, _ := w.State.Webhooks()
	hooks := slices.DeleteFunc(slices.Clone(all), func(hook *refs.Reference) bool { return !mayLockOut(hook) })
	slices.SortStableFunc(hooks, func(a, b *refs.Reference) int {
		return cmp.Or(cmp.Compare(a.From.Kind.Kind, b.From.Kind.Kind), cmp.Compare(a.From.Name, b.From.Name))
	})
	return hooks
}

// ring returns the shortest way from a webhook, through the backends that it and theirs block, back to its own.
// With now, it follows only blocks that keep a backend down at present.
func (w *walk) ring(first *refs.Reference, now bool) []link {
	if !mayLockOut(first) {
		return nil
	}
	w.looksWide = true
	if own := w.link(first, first.Service, now); own != nil {
		return []link{*own}
	}
	hooks := w.failClosed()
	hooksOn := map[types.NamespacedName][]*refs.Reference{}
	for _, hook := range hooks {
		hooksOn[hook.Service] = append(hooksOn[hook.Service], hook)
	}
	reached := sets.New(first.Service)
	type step struct {
		hook *refs.Reference
		way  []link
	}
	for queue := []step{{hook: first}}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		if len(at.way) > 0 {
			if last := w.link(at.hook, first.Service, now); last != nil {
				return append(at.way, *last)
			}
		}
		for _, other := range hooks {
			if reached.Has(other.Service) {
				continue
			}
			if next := w.link(at.hook, other.Service, now); next != nil {
				reached.Insert(other.Service)
				for _, hook := range hooksOn[other.Service] {
					queue = append(queue, step{hook, append(slices.Clone(at.way), *next)})
				}
			}
		}
	}
	return nil
}

// link is nil where the webhook is not known to block the backend.
func (w *walk) link(hook *refs.Reference, backend types.NamespacedName, now bool) *link {
	blocks, doubt := w.blocks(hook.Call.Admission, backend)
	if len(blocks) == 0 && doubt && hook == w.ref && backend == hook.Service {
		w.note("Could not tell whether webhook %s blocks its own restart: that turns on labels, match conditions or DaemonSets that plumb cannot see.", hook.Subject)
	}
	if now && len(blocks) > 0 && !slices.ContainsFunc(blocks, w.keepsDown(backend)) || len(blocks) == 0 {
		return nil
	}
	slices.SortStableFunc(blocks, func(a, b block) int { return int(a.stage - b.stage) })
	return &link{hook, backend, blocks}
}

// keepsDown returns a test for the blocks that explain why a backend has no ready endpoint. Pods that are there
// need no making, and one that crashes, is still starting or finds no room has a trouble of its own.
func (w *walk) keepsDown(backend types.NamespacedName) func(block) bool {
	service, _ := w.State.Service(backend)
	from, err := w.State.Slices(backend)
	if service == nil || err != nil || readyOnOtherPorts(from) {
		return func(block) bool { return false }
	}
	pods, err := w.State.PodsSelected(backend.Namespace, service.Selector)
	pods = staying(pods)
	gone := len(pods) == 0 && (err == nil || !slices.ContainsFunc(from, func(s *state.Slice) bool { return len(s.Endpoints) > 0 }))
	unstarted := len(pods) > 0 && !slices.ContainsFunc(pods, func(pod *state.Pod) bool {
		return !pod.Down || ownTrouble.MatchString(pod.Trouble)
	})
	return func(b block) bool { return gone || b.stage == announcing || b.stage != making && unstarted }
}

// ownTrouble matches what a container or the scheduler says of a pod that would not start without the lock-out either.
var ownTrouble = regexp.MustCompile(` in container |Insufficient |Too many pods|didn't match|didn't have free ports|(?i:persistentvolume)`)

func describeRing(ring []link) string {
	var clauses []string
	for i, l := range ring {
		var requests []string
		for _, b := range l.blocks {
			if !slices.Contains(requests, b.what) {
				requests = append(requests, b.what)
			}
		}
		if len(ring) == 1 {
			return fmt.Sprintf("webhook %s, which it serves, fails closed and intercepts %s.", l.hook.Subject, text.And(requests))
		}
		clauses = append(clauses, fmt.Sprintf("webhook %s, which %s serves, fails closed and intercepts what Service %s needs (%s)",
			l.hook.Subject, cmp.Or(ifSo(i == 0, "it"), "that"), l.backend, text.And(requests)))
	}
	return strings.Join(clauses, "; ") + "."
}
