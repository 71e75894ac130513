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

// judgement is the last plan for a Service that has or asks for NEGs. It never changes once stored.
type judgement struct {
	// from is the version of the Service that was judged.
	from *corev1.Service
	plan *plan.Service

	problem, skipped complaint
}

type judgements struct{ byName sync.Map }

func (j *judgements) of(name types.NamespacedName) *judgement {
	found, _ := j.byName.Load(name)
	last, _ := found.(*judgement)
	return last
}

// syncService makes no request, so that nothing can stand between an endpoint's change and its call.
func (r *run) syncService(_ context.Context, name types.NamespacedName) (time.Duration, error) {
	in, again := r.objects.input(name, r.cluster, r.fleet.known(name))
	wanted := plan.ForService(in)
	conflict := r.fleet.want(name, wanted, in.Known)
	defer r.statuses.Add(name)
	if in.Service == nil || !asks(in.Service) && len(wanted.Unwanted) == 0 {
		r.judged.byName.Delete(name)
		return 0, nil
	}

	now := &judgement{from: in.Service, plan: wanted}
	if last := r.judged.of(name); last != nil && last.from.UID == in.Service.UID {
		now.problem, now.skipped = last.problem, last.skipped
	}
	if problem := errors.Join(wanted.Problem, conflict); now.problem.due(problem) {
		syncErrors.WithLabelValues(r.services.kind).Inc()
		r.events.warn(in.Service, reasonProcessFailed, problem.Error())
	}
	if skipped := skippedEndpoints(wanted); now.skipped.due(skipped) {
		r.events.warn(in.Service, reasonSkipped, skipped.Error())
	}
	if released := newlyUnwanted(in.Known, wanted); len(released) > 0 {
		r.events.Eventf(in.Service, corev1.EventTypeNormal, reasonUnwanted,
			"Nothing asks for NEG %s any more. It will be deleted once no backend service uses it, and is not emptied first.", text.And(released))
	}
	r.judged.byName.Store(name, now)
	if len(wanted.Outgoing) > 0 {
		// No object changes when the NEGs that replace these come to exist.
		again = sooner(again, time.Second)
	}
	return sooner(again, now.problem.retryIn()), nil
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

// sooner takes zero for never.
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
