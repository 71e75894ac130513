package apiservices

import (
	"context"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/text"
)

type reconciler struct {
	client client.Client
	// live is for all that a write rests on: a cache that is behind could show an Unmanaged set as Managed.
	live      client.Reader
	events    *controller.Events
	backends  *backends
	discovery *discovery
	// unknownStates maps a set's name to the unknown state that it was last warned of.
	unknownStates sync.Map
}

// pass is one reconcile of a set that is Managed or Removed.
type pass struct {
	*reconciler
	set      *v1alpha1.APIServiceSet
	existing map[string]*apiregistrationv1.APIService
	problems []problem
	// undecided is set while a read or a probe that the condition depends on is under way.
	undecided bool
	// checked names the APIServices whose discovery matters.
	checked sets.Set[string]
	errs    []error
}

func (r *reconciler) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	set := &v1alpha1.APIServiceSet{}
	err := r.live.Get(ctx, request.NamespacedName, set)
	if client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	state := set.Spec.ManagementState
	r.warnOfUnknownState(ctx, request.Name, set, err == nil && state != v1alpha1.Managed && state != v1alpha1.Removed && state != v1alpha1.Unmanaged)
	if state != v1alpha1.Managed || isDeleted(set) {
		r.backends.follow(request.Name, nil)
		r.discovery.keep(request.Name, nil)
		available.DeleteLabelValues(request.Name)
	}
	switch {
	case state == v1alpha1.Managed || state == v1alpha1.Removed:
		return reconcile.Result{}, (&pass{reconciler: r, set: set, checked: sets.New[string]()}).run(ctx)
	case isDeleted(set):
		return reconcile.Result{}, setFinalizer(ctx, r.client, set, controllerutil.RemoveFinalizer)
	}
	return reconcile.Result{}, nil
}

func (r *reconciler) warnOfUnknownState(ctx context.Context, name string, set *v1alpha1.APIServiceSet, unknown bool) {
	if !unknown {
		r.unknownStates.Delete(name)
		return
	}
	warning := string(set.UID) + string(set.Spec.ManagementState)
	if last, _ := r.unknownStates.Swap(name, warning); last != warning {
		const reason = "ManagementStateUnknown"
		message := fmt.Sprintf("The managementState %q is not Managed, Unmanaged or Removed, so nothing is changed.", set.Spec.ManagementState)
		log.FromContext(ctx).Info(message, "reason", reason)
		// The status may not change, so only the event itself can tell the next leader that it was made.
		r.events.RecordOnce(fmt.Sprintf("%s-%d", set.UID, set.Generation), referenceTo(set), corev1.EventTypeWarning, reason, message)
	}
}

func (r *reconciler) announce(ctx context.Context, set *v1alpha1.APIServiceSet, eventType, reason, message string) {
	log.FromContext(ctx).Info(message, "reason", reason)
	r.events.Record(referenceTo(set), eventType, reason, message)
}

func referenceTo(set *v1alpha1.APIServiceSet) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: "APIServiceSet", Name: set.Name, UID: set.UID}
}

func (p *pass) registers() bool {
	return p.set.Spec.ManagementState == v1alpha1.Managed && !isDeleted(p.set)
}

func (p *pass) run(ctx context.Context) error {
	var list apiregistrationv1.APIServiceList
	if err := p.live.List(ctx, &list); err != nil {
		return err
	}
	p.existing = map[string]*apiregistrationv1.APIService{}
	for i := range list.Items {
		api := &list.Items[i]
		if p.existing[api.Name] = api; owns(p.set, api) && (!p.registers() || !lists(p.set, api.Name)) {
			p.remove(ctx, api)
		}
	}
	switch {
	case p.registers():
		if err := setFinalizer(ctx, p.client, p.set, controllerutil.AddFinalizer); err != nil {
			return err
		}
		p.backends.follow(p.set.Name, p.set.Spec.APIServices)
		for i := range p.set.Spec.APIServices {
			p.manage(ctx, &p.set.Spec.APIServices[i])
		}
		p.discovery.keep(p.set.Name, p.checked)
	case len(p.errs) == 0:
		if err := setFinalizer(ctx, p.client, p.set, controllerutil.RemoveFinalizer); err != nil || isDeleted(p.set) {
			return err
		}
	}
	return errors.Join(append(p.errs, p.writeStatus(ctx))...)
}

// remove deletes exactly the object whose ownership was checked.
func (p *pass) remove(ctx context.Context, api *apiregistrationv1.APIService) {
	if !isDeleted(api) {
		err := p.client.Delete(ctx, api, client.Preconditions{UID: &api.UID, ResourceVersion: &api.ResourceVersion})
		if client.IgnoreNotFound(err) != nil {
			p.failed(api.Name, "delete", err)
			return
		}
		if err == nil {
			p.announce(ctx, p.set, corev1.EventTypeNormal, "APIServiceDeleted", "Deleted APIService "+api.Name+".")
		}
	}
	delete(p.existing, api.Name)
}

// manage handles each entry by itself, so that one backend which is down holds back no other.
func (p *pass) manage(ctx context.Context, entry *v1alpha1.APIServiceTemplate) {
	name := entry.Name()
	live, exists := p.existing[name]
	switch {
	case exists && !owns(p.set, live):
		p.report(v1alpha1.ReasonError, name, "conflict: "+otherOwner(live))
		return
	case builtIn(entry.Spec):
		p.report(v1alpha1.ReasonError, name, "conflict: it is built into Kubernetes")
		return
	case !exists:
		live = &apiregistrationv1.APIService{}
	}

	want := desired(p.set, entry, live)
	unmet, known := p.backends.precondition(want)
	ready := known && unmet == nil
	if p.undecided = p.undecided || !known; unmet != nil {
		p.report(unmet.reason, name, unmet.text)
	}
	if (ready || exists && !movesBackend(live, want)) && p.apply(ctx, live, want) && ready {
		p.verify(want)
	}
}

// apply reports whether the APIService is now as wanted.
func (p *pass) apply(ctx context.Context, live, want *apiregistrationv1.APIService) bool {
	var err error
	verb, reason, done := "update", "APIServiceUpdated", "Updated"
	switch {
	case equality.Semantic.DeepEqual(live, want):
		return true
	case live.UID == "":
		verb, reason, done = "create", "APIServiceCreated", "Created"
		err = p.client.Create(ctx, want)
	default:
		err = p.client.Update(ctx, want)
	}
	if err != nil {
		p.failed(want.Name, verb, err)
		return false
	}
	p.existing[want.Name] = want
	p.announce(ctx, p.set, corev1.EventTypeNormal, reason, done+" APIService "+want.Name+".")
	return true
}

// verify asks the API server's condition first, and then makes a real request.
func (p *pass) verify(api *apiregistrationv1.APIService) {
	aggregation := discoveryOf(api).Call.Aggregation
	if why, unavailable := aggregation.Unavailable(); unavailable {
		if aggregation.Available == nil {
			why = "the API server has not checked it yet"
		}
		p.report(v1alpha1.ReasonError, api.Name, "not available: "+probe.Classify(why).Text)
		return
	}
	p.checked.Insert(api.Name)
	failure, known := p.discovery.result(p.set.Name, api)
	if p.undecided = p.undecided || !known; failure != "" {
		p.report(v1alpha1.ReasonError, api.Name, "discovery through the API server fails: "+failure)
	}
}

// failed reports only what the API server refused: a lost race or a lost connection says nothing of the set.
func (p *pass) failed(name, verb string, err error) {
	p.errs = append(p.errs, fmt.Errorf("could not %s APIService %s: %w", verb, name, err))
	if _, refused := errors.AsType[*apierrors.StatusError](err); !refused || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) {
		p.undecided = true
		return
	}
	p.report(v1alpha1.ReasonError, name, "could not "+verb+" it: "+text.Clip(err.Error()))
}
