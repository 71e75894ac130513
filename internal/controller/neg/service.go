package neg

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/text"
)

// servicePlan is the last plan for a Service that has or requests NEGs. It never changes once stored.
type servicePlan struct {
	// service is the version of the Service that the plan was made for.
	service *corev1.Service
	plan    *plan.Service

	problemWarnings, skippedWarnings warningBackoff
}

// isFor reports whether there is a plan, and it was made for this cached version of the Service.
func (p *servicePlan) isFor(service *corev1.Service) bool { return p != nil && p.service == service }

// wants reports whether there is a plan, and it wants a NEG for a port.
func (p *servicePlan) wants(ref plan.Ref, port int32) bool {
	return p != nil && p.plan.Wants(ref, port)
}

// servicePlans holds the servicePlan of each Service. It is safe for concurrent use.
type servicePlans struct{ byName sync.Map }

// get returns nil for a Service that has no plan.
func (p *servicePlans) get(name types.NamespacedName) *servicePlan {
	stored, _ := p.byName.Load(name)
	last, _ := stored.(*servicePlan)
	return last
}

// syncService plans a Service's NEGs, and gives the plan to their syncers. It makes no request, so nothing delays an endpoint's call.
func (r *run) syncService(_ context.Context, name types.NamespacedName) (time.Duration, error) {
	in, requeueAfter := r.objects.input(name, r.cluster, r.manager.known(name))
	wanted := plan.ForService(in)
	conflict := r.manager.applyPlan(name, wanted, in.Known)
	defer r.statuses.Add(name)
	concernsNEGs := requestsNEGs(in.Service) || len(wanted.Unwanted) > 0
	if in.Service == nil || !concernsNEGs {
		r.plans.byName.Delete(name)
		return 0, nil
	}

	next := &servicePlan{service: in.Service, plan: wanted}
	if last := r.plans.get(name); last != nil && last.service.UID == in.Service.UID {
		next.problemWarnings, next.skippedWarnings = last.problemWarnings, last.skippedWarnings
	}
	if problem := errors.Join(wanted.Problem, conflict); next.problemWarnings.shouldWarn(problem) {
		syncErrors.WithLabelValues(r.services.kind).Inc()
		r.events.warn(in.Service, reasonProcessFailed, problem.Error())
	}
	if skipped := skippedEndpoints(wanted); next.skippedWarnings.shouldWarn(skipped) {
		r.events.warn(in.Service, reasonSkipped, skipped.Error())
	}
	if unwanted := newlyUnwanted(in.Known, wanted); len(unwanted) > 0 {
		r.events.Eventf(in.Service, corev1.EventTypeNormal, reasonUnwanted,
			"Nothing asks for NEG %s any more. It will be deleted once no backend service uses it, and is not emptied first.", text.And(unwanted))
	}
	r.plans.byName.Store(name, next)
	if len(wanted.BeingReplaced) > 0 {
		// No watch event marks the creation of the NEGs that replace these.
		requeueAfter = sooner(requeueAfter, time.Second)
	}
	return sooner(requeueAfter, next.problemWarnings.requeueAfter()), nil
}

// newlyUnwanted names the NEGs that were serving until this plan.
func newlyUnwanted(known plan.Known, wanted *plan.Service) []string {
	var names []string
	for ref := range wanted.Unwanted {
		if _, wasServing := known.Serving[ref]; wasServing {
			names = append(names, ref.String())
		}
	}
	slices.Sort(names)
	return names
}

// sooner returns the shorter of two delays, where zero means never.
func sooner(a, b time.Duration) time.Duration {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

func skippedEndpoints(wanted *plan.Service) error {
	if len(wanted.Skipped) == 0 {
		return nil
	}
	names := slices.Sorted(maps.Keys(wanted.Skipped))
	for i, name := range names {
		names[i] += " (" + wanted.Skipped[name] + ")"
	}
	return errors.New("cannot be put in a NEG: " + text.And(names))
}
