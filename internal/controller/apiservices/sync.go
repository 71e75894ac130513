package apiservices

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/text"
)

// setSync is the state of one reconcile of a set that is Managed or Removed.
type setSync struct {
	*reconciler
	set *v1alpha1.APIServiceSet
	// existing holds all of the cluster's APIServices, by name.
	existing map[string]*apiregistrationv1.APIService
	problems []problem
	// pending is set if the condition depends on a read, write or probe whose outcome is not known yet.
	pending bool
	// checked names the APIServices whose discovery checks must keep running.
	checked sets.Set[string]
	errs    []error
}

func (r *reconciler) newSync(set *v1alpha1.APIServiceSet) *setSync {
	return &setSync{reconciler: r, set: set, existing: map[string]*apiregistrationv1.APIService{}, checked: sets.New[string]()}
}

// run makes the APIServices match the set, and writes the set's status.
func (s *setSync) run(ctx context.Context) error {
	registers := registersAPIServices(s.set)
	unwanted := func(name string) bool { return !registers || !hasEntry(s.set, name) }
	if err := s.deleteOwned(ctx, unwanted); err != nil {
		return err
	}
	switch {
	case registers:
		if err := setFinalizer(ctx, s.client, s.set, controllerutil.AddFinalizer); err != nil {
			return err
		}
		s.backends.track(s.set.Name, s.set.Spec.APIServices)
		for i := range s.set.Spec.APIServices {
			s.syncEntry(ctx, &s.set.Spec.APIServices[i])
		}
		s.discovery.keepOnly(s.set.Name, s.checked)
	case len(s.errs) == 0:
		err := setFinalizer(ctx, s.client, s.set, controllerutil.RemoveFinalizer)
		if err != nil || isDeleted(s.set) {
			return err
		}
	}
	return errors.Join(append(s.errs, s.writeStatus(ctx))...)
}

// deleteOwned lists the APIServices, and deletes the unwanted ones that the set owns, or releases them if they were adopted.
// A failed write goes to s.errs.
func (s *setSync) deleteOwned(ctx context.Context, unwanted func(name string) bool) error {
	var list apiregistrationv1.APIServiceList
	if err := s.apiReader.List(ctx, &list); err != nil {
		return err
	}
	for i := range list.Items {
		api := &list.Items[i]
		s.existing[api.Name] = api
		switch {
		case !owns(s.set, api) || !unwanted(api.Name):
		case adopted(s.set, api):
			s.release(ctx, api)
		default:
			s.delete(ctx, api)
		}
	}
	return nil
}

// delete uses preconditions, so that it deletes exactly the object whose ownership was checked.
func (s *setSync) delete(ctx context.Context, api *apiregistrationv1.APIService) {
	if !isDeleted(api) {
		err := s.client.Delete(ctx, api, client.Preconditions{UID: &api.UID, ResourceVersion: &api.ResourceVersion})
		if client.IgnoreNotFound(err) != nil {
			s.writeFailed(api.Name, "delete", err)
			return
		}
		if err == nil {
			s.recordEvent(ctx, s.set, corev1.EventTypeNormal, "APIServiceDeleted", "Deleted APIService "+api.Name+".")
		}
	}
	delete(s.existing, api.Name)
}

// syncEntry creates or updates one APIService. Entries are independent, so a backend that is down delays no other.
func (s *setSync) syncEntry(ctx context.Context, entry *v1alpha1.APIServiceTemplate) {
	name := entry.Name()
	live, exists := s.existing[name]
	switch {
	case exists && conflict(s.set, entry, live) != "":
		s.addProblem(v1alpha1.ReasonError, name, "conflict: "+conflict(s.set, entry, live))
		return
	case builtIn(entry.Spec):
		s.addProblem(v1alpha1.ReasonError, name, "conflict: it is built into Kubernetes")
		return
	case !exists:
		live = &apiregistrationv1.APIService{}
	}

	want := desired(s.set, entry, live)
	unmet, known := s.backends.precondition(want)
	s.pending = s.pending || !known
	if unmet != nil {
		s.addProblem(unmet.reason, name, unmet.text)
	}
	ready := known && unmet == nil
	// Drift is repaired even while the backend is down, but a new backend must be ready first.
	newBackend := !exists || changesBackend(live, want)
	if newBackend && !ready {
		return
	}
	if s.apply(ctx, live, want) && ready {
		s.verify(want)
	}
}

// apply reports whether the APIService is now as wanted.
func (s *setSync) apply(ctx context.Context, live, want *apiregistrationv1.APIService) bool {
	var err error
	verb, reason, done := "update", "APIServiceUpdated", "Updated"
	switch {
	case equality.Semantic.DeepEqual(live, want):
		return true
	case live.UID != "" && !owns(s.set, live):
		verb, reason, done = "adopt", "APIServiceAdopted", "Adopted"
		err = s.client.Update(ctx, want)
	case live.UID != "":
		err = s.client.Update(ctx, want)
	case !s.stillRegisters(ctx):
		s.pending = true
		return false
	default:
		verb, reason, done = "create", "APIServiceCreated", "Created"
		err = s.client.Create(ctx, want)
	}
	if err != nil {
		s.writeFailed(want.Name, verb, err)
		return false
	}
	s.existing[want.Name] = want
	s.recordEvent(ctx, s.set, corev1.EventTypeNormal, reason, done+" APIService "+want.Name+".")
	return true
}

// stillRegisters reads the set again before a create. The APIService may be missing because
// someone has just deleted it together with the set, and a create has no precondition to catch that.
func (s *setSync) stillRegisters(ctx context.Context) bool {
	latest := &v1alpha1.APIServiceSet{}
	err := s.apiReader.Get(ctx, client.ObjectKeyFromObject(s.set), latest)
	if client.IgnoreNotFound(err) != nil {
		s.errs = append(s.errs, err)
	}
	// Whatever changed the set has also enqueued it again.
	return latest.UID == s.set.UID && latest.Generation == s.set.Generation && registersAPIServices(latest)
}

// verify checks the API server's Available condition, and then the result of a real discovery request.
func (s *setSync) verify(api *apiregistrationv1.APIService) {
	aggregation := discoveryReference(api).Call.Aggregation
	if why, unavailable := aggregation.Unavailable(); unavailable {
		if aggregation.Available == nil {
			why = "the API server has not checked it yet"
		}
		s.addProblem(v1alpha1.ReasonError, api.Name, "not available: "+probe.Classify(why).Text)
		return
	}
	s.checked.Insert(api.Name)
	failure, known := s.discovery.result(s.set.Name, api)
	s.pending = s.pending || !known
	if failure != "" {
		s.addProblem(v1alpha1.ReasonError, api.Name, "discovery through the API server fails: "+failure)
	}
}

// writeFailed has the reconcile retried. It puts the error in the condition only if the API server
// rejected the write, since a lost race or a lost connection says nothing about the set.
func (s *setSync) writeFailed(name, verb string, err error) {
	s.errs = append(s.errs, fmt.Errorf("could not %s APIService %s: %w", verb, name, err))
	_, answered := errors.AsType[*apierrors.StatusError](err)
	lostRace := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
	if !answered || lostRace {
		s.pending = true
		return
	}
	s.addProblem(v1alpha1.ReasonError, name, "could not "+verb+" it: "+text.Clip(err.Error()))
}
