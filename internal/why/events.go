package why

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

const (
	// eventTTL is how long the API server keeps an event by default.
	eventTTL = time.Hour
	// eventsPerObject keeps one noisy pod from burying the rest.
	eventsPerObject = 3
)

var warnings = &resource.Type{
	GroupVersionResource: corev1.SchemeGroupVersion.WithResource("events"),
	Kind:                 "Event",
	Namespaced:           true,
	New:                  func() resource.Object { return &corev1.Event{} },
	ListFilter:           "type=" + corev1.EventTypeWarning,
}

// object is "pod/api-0" in a namespace.
type object struct{ namespace, name string }

func objectOf(namespace, kind, name string) object {
	return object{text.Printable(namespace), text.Printable(strings.ToLower(kind) + "/" + name)}
}

// events are the recent warnings about each object, newest first. Their messages are still as the cluster has them.
type events map[object][]finding.Event

// addContext adds events, NetworkPolicies and blocked objects to each fault, from at most one list of each kind.
// Without a fault it reads nothing.
func (a *asker) addContext(ctx context.Context, outcomes []trace.Outcome) {
	passes := func(o trace.Outcome) bool { return o.Trace == nil || !o.Verdict.AtLeast(finding.AtRisk) }
	faults := slices.DeleteFunc(slices.Clone(outcomes), passes)
	if len(faults) == 0 {
		return
	}
	a.progress("reading events")
	blocking := slices.DeleteFunc(slices.Clone(faults), func(o trace.Outcome) bool { return !blocks(o) })
	var seen events
	var waiting *dependents
	var group sync.WaitGroup
	group.Go(func() { seen = a.readEvents(ctx, faults, len(blocking) > 0) })
	group.Go(func() { waiting = a.readDependents(ctx, blocking) })
	group.Go(func() { a.addPolicies(ctx, faults) })
	group.Wait()
	for _, fault := range faults {
		for _, about := range involvedObjects(fault) {
			for _, event := range seen[about][:min(eventsPerObject, len(seen[about]))] {
				event.Message = text.Printable(text.Clip(event.Message))
				fault.Trace.Events = append(fault.Trace.Events, event)
			}
		}
	}
	for _, fault := range blocking {
		fault.Trace.Blocked = waiting.blockedBy(fault, seen)
	}
}

// involvedObjects lists the objects whose events may explain a fault, the failing pods first.
func involvedObjects(fault trace.Outcome) []object {
	var failing, others []object
	for _, replica := range fault.Trace.Replicas {
		switch pod := objectOf(fault.Ref.Service.Namespace, "pod", replica.Pod); {
		case replica.Pod == "":
		case replica.State == finding.Passed:
			others = append(others, pod)
		default:
			failing = append(failing, pod)
		}
	}
	if fault.Ref != nil && fault.Ref.HasService() {
		others = append(others, objectOf(fault.Ref.Service.Namespace, "service", fault.Ref.Service.Name))
	}
	if fault.Namespace != "" {
		others = append(others, objectOf(fault.Namespace, fault.Kind, fault.Name))
	}
	return append(failing, others...)
}

func (a *asker) readEvents(ctx context.Context, faults []trace.Outcome, everywhere bool) events {
	namespaces := sets.New[string]()
	for _, fault := range faults {
		for _, about := range involvedObjects(fault) {
			namespaces.Insert(about.namespace)
		}
	}
	seen, now := events{}, a.Client.Now()
	add := func(event *corev1.Event) {
		last, count := event.LastTimestamp.Time, event.Count
		if event.Series != nil {
			last, count = event.Series.LastObservedTime.Time, event.Series.Count
		}
		last = cmp.Or(last, event.EventTime.Time, event.CreationTimestamp.Time)
		if now.Sub(last) > eventTTL {
			return
		}
		about := objectOf(event.InvolvedObject.Namespace, event.InvolvedObject.Kind, event.InvolvedObject.Name)
		seen[about] = append(seen[about], finding.Event{
			Object: about.name, Reason: text.Printable(text.Clip(event.Reason)), Message: event.Message,
			Count: max(1, count), LastSeen: last.UTC(),
		})
	}
	listed := false
	if everywhere || len(namespaces) > 1 {
		listed = list(ctx, a, resource.Query{Type: warnings}, add)
	}
	if !listed {
		clear(seen)
		for namespace := range namespaces {
			list(ctx, a, resource.Query{Type: warnings, Scope: resource.Scope{Namespace: namespace}}, add)
		}
	}
	for _, ofObject := range seen {
		slices.SortStableFunc(ofObject, func(a, b finding.Event) int { return b.LastSeen.Compare(a.LastSeen) })
	}
	return seen
}
