package controller

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

const available = "True AsExpected"

// entryFor leaves the port out.
func entryFor(app *lab.App) v1alpha1.APIServiceTemplate {
	return v1alpha1.APIServiceTemplate{Spec: v1alpha1.APIServiceSpec{
		Group: app.Domain(), Version: "v1", GroupPriorityMinimum: 100, VersionPriority: 100, CABundle: app.CA.PEM(),
		Service: &v1alpha1.ServiceReference{Namespace: app.Name, Name: app.Name},
	}}
}

// backend installs an app without its APIService.
func backend(t *testing.T, name string) *lab.App {
	app := newApp(t, name, lab.APIService)
	must(t, app.CreateService(t.Context()))
	must(t, app.CreateReplicas(t.Context()))
	t.Cleanup(func() { must(t, cluster.Delete(context.Background(), app.APIService)) })
	return app
}

func newSet(t *testing.T, name string, state v1alpha1.ManagementState, entries ...v1alpha1.APIServiceTemplate) *v1alpha1.APIServiceSet {
	t.Helper()
	set := &v1alpha1.APIServiceSet{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.APIServiceSetSpec{ManagementState: state, APIServices: entries},
	}
	must(t, admin.Create(t.Context(), set))
	t.Cleanup(func() {
		// The controller may be gone by now.
		forceDelete(t, set)
		// Or it may not have had the time to delete what it registered.
		for _, entry := range entries {
			api, err := getAPIService(context.Background(), entry.Name())
			// An entry may name a built-in APIService, which the API server would not create again.
			if err == nil && api.Labels["kube-aggregator.kubernetes.io/automanaged"] == "" {
				err = admin.Delete(context.Background(), api)
			}
			must(t, client.IgnoreNotFound(err))
		}
	})
	return set
}

// forceDelete deletes a set without waiting for the controller to remove its finalizer.
func forceDelete(t *testing.T, set *v1alpha1.APIServiceSet) {
	t.Helper()
	noFinalizers := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))
	must(t, client.IgnoreNotFound(admin.Delete(context.Background(), set)))
	must(t, client.IgnoreNotFound(admin.Patch(context.Background(), set, noFinalizers)))
}

func editSet(t *testing.T, set *v1alpha1.APIServiceSet, edit func(*v1alpha1.APIServiceSetSpec)) {
	t.Helper()
	before := set.DeepCopy()
	edit(&set.Spec)
	must(t, admin.Patch(t.Context(), set, client.MergeFrom(before)))
}

func awaitSet(t *testing.T, set *v1alpha1.APIServiceSet, want string, lines ...string) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		now := &v1alpha1.APIServiceSet{}
		if err := admin.Get(ctx, client.ObjectKeyFromObject(set), now); err != nil || now.Status.ObservedGeneration != now.Generation {
			return fmt.Errorf("the status is not of the present spec: %+v (%w)", now.Status, err)
		}
		return hasCondition(now.Status.Conditions, v1alpha1.APIServicesAvailable, want, lines...)
	})
}

func awaitGone(t *testing.T, object client.Object) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		err := admin.Get(ctx, client.ObjectKeyFromObject(object), object.DeepCopyObject().(client.Object))
		if err == nil {
			return fmt.Errorf("%s is still there", object.GetName())
		}
		return client.IgnoreNotFound(err)
	})
}

func registered(t *testing.T, app *lab.App) *apiregistrationv1.APIService {
	t.Helper()
	api, err := getAPIService(t.Context(), app.APIService.Name)
	must(t, err)
	return api
}

func awaitAPIService(t *testing.T, app *lab.App, fine func(*apiregistrationv1.APIService) bool) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		api, err := getAPIService(ctx, app.APIService.Name)
		if err == nil && !fine(api) {
			err = fmt.Errorf("not as wanted: %v %v %+v", api.Labels, api.Annotations, api.Spec)
		}
		return err
	})
}

func setLifecycle(t *testing.T, p *process) {
	ctx, early, late := t.Context(), backend(t, "early"), newApp(t, "late", lab.APIService)
	set := newSet(t, "lifecycle", "", entryFor(late), entryFor(early))
	awaitSet(t, set, "False PreconditionNotReady", "v1.late.example.com: ServiceNotFound")
	// One entry's problem is reported while the other's reads may still be under way.
	awaitAPIService(t, early, func(api *apiregistrationv1.APIService) bool { return *api.Spec.Service.Port == 443 })
	lab.MarkReady(late.Replicas[0].Pod, false)
	must(t, late.CreateService(ctx))
	must(t, late.CreateReplicas(ctx))
	awaitSet(t, set, "False PreconditionNotReady", "PodsNotReady")
	if _, err := getAPIService(ctx, late.APIService.Name); !apierrors.IsNotFound(err) {
		t.Fatalf("registered before it was ready (%v)", err)
	}
	must(t, late.Replicas[0].SetReady(ctx, true))
	awaitSet(t, set, available)
	p.AwaitMetric(t, 1, "plumb_apiserviceset_available", "lifecycle")

	uid := registered(t, late).UID
	must(t, late.Replicas[0].SetReady(ctx, false))
	awaitSet(t, set, "False PreconditionNotReady", "PodsNotReady")
	if registered(t, late).UID != uid {
		t.Error("unregistered while its backend was down")
	}

	editSet(t, set, func(s *v1alpha1.APIServiceSetSpec) { s.APIServices = s.APIServices[1:] })
	awaitGone(t, late.APIService)
	awaitSet(t, set, available)
	editSet(t, set, func(s *v1alpha1.APIServiceSetSpec) { s.APIServices[0].Spec.Service.Name = "elsewhere" })
	awaitSet(t, set, "False PreconditionNotReady", "early/elsewhere")
	if name := registered(t, early).Spec.Service.Name; name != early.Name {
		t.Errorf("moved to %s, which is not ready", name)
	}

	must(t, admin.Delete(ctx, set))
	awaitGone(t, set)
	awaitGone(t, early.APIService)
	eventually(t, func(ctx context.Context) error {
		if page, err := labtest.Fetch(ctx, p.Metrics+"/metrics"); err != nil || contains(page, "lifecycle") == nil {
			return fmt.Errorf("the set still has a series (%w)", err)
		}
		return nil
	})
}

func setDrift(t *testing.T, _ *process) {
	ctx, app := t.Context(), backend(t, "drift")
	entry := entryFor(app)
	entry.Spec.CABundle, entry.Metadata.Labels = nil, map[string]string{"ours": "yes", "dropped": "soon"}
	set := newSet(t, "drift", v1alpha1.Managed, entry)
	awaitSet(t, set, "False Error", "v1.drift.example.com: ")
	must(t, cluster.Patch(ctx, app.APIService, spec(map[string]any{"caBundle": app.CA.PEM()})))
	awaitSet(t, set, available)

	// This wipes the label that marks the owner, too.
	must(t, cluster.Patch(ctx, app.APIService, map[string]any{
		"metadata": map[string]any{"labels": nil, "annotations": map[string]string{"theirs": "yes"}},
		"spec":     map[string]any{"versionPriority": 7, "service": map[string]any{"port": 444}},
	}))
	awaitAPIService(t, app, func(api *apiregistrationv1.APIService) bool {
		return api.Spec.VersionPriority == 100 && *api.Spec.Service.Port == 443 && api.Labels["ours"] == "yes" &&
			api.Annotations["theirs"] == "yes" && bytes.Equal(api.Spec.CABundle, app.CA.PEM())
	})

	own := append(lab.NewCA("second").PEM(), app.CA.PEM()...)
	editSet(t, set, func(s *v1alpha1.APIServiceSetSpec) {
		delete(s.APIServices[0].Metadata.Labels, "dropped")
		s.APIServices[0].Spec.CABundle = own
	})
	awaitAPIService(t, app, func(api *apiregistrationv1.APIService) bool {
		return api.Labels["dropped"] == "" && bytes.Equal(api.Spec.CABundle, own)
	})
	editSet(t, set, func(s *v1alpha1.APIServiceSetSpec) {
		s.APIServices[0].Spec.CABundle, s.APIServices[0].Spec.InsecureSkipTLSVerify = nil, true
	})
	awaitSet(t, set, available)

	uid := registered(t, app).UID
	must(t, admin.Delete(ctx, app.APIService))
	awaitAPIService(t, app, func(api *apiregistrationv1.APIService) bool { return api.UID != uid })
}

func setStates(t *testing.T, _ *process) {
	ctx, app := t.Context(), backend(t, "states")
	set := newSet(t, "states", v1alpha1.Managed, entryFor(app))
	become := func(state v1alpha1.ManagementState) {
		editSet(t, set, func(s *v1alpha1.APIServiceSetSpec) { s.ManagementState = state })
	}
	awaitSet(t, set, available)
	become(v1alpha1.Removed)
	awaitSet(t, set, "False Removed")
	awaitGone(t, app.APIService)
	become(v1alpha1.Managed)
	awaitSet(t, set, available)

	editSet(t, set, func(s *v1alpha1.APIServiceSetSpec) { s.ManagementState, s.APIServices = "Force%s", nil })
	eventually(t, func(ctx context.Context) error {
		reasons, _ := eventReasons(ctx, set.Name)
		return contains(fmt.Sprint(reasons), "ManagementStateUnknown")
	})
	must(t, cluster.Patch(ctx, app.APIService, spec(map[string]any{"versionPriority": 7})))
	become(v1alpha1.Unmanaged)
	must(t, admin.Delete(ctx, set))
	awaitGone(t, set)
	if api := registered(t, app); api.Spec.VersionPriority != 7 || len(api.OwnerReferences) > 0 {
		t.Errorf("it was touched, or is left to the garbage collector: %+v", api)
	}
	awaitSet(t, newSet(t, "states", v1alpha1.Managed, entryFor(app)), "False Error", "conflict")
}

func setConflicts(t *testing.T, _ *process) {
	byHand, taken := newApp(t, "by-hand", lab.APIService), backend(t, "taken")
	install(t, byHand)
	first := newSet(t, "first", v1alpha1.Managed, entryFor(taken))
	awaitSet(t, first, available)
	original, copied := registered(t, taken), entryFor(taken)
	copied.Spec.Version, original.Spec.Version = "v2", "v2"
	original.ObjectMeta = metav1.ObjectMeta{Name: copied.Name(), Labels: original.Labels, Annotations: original.Annotations}
	must(t, taken.Create(t.Context(), original))
	editSet(t, first, func(s *v1alpha1.APIServiceSetSpec) { s.APIServices = append(s.APIServices, copied) })
	awaitSet(t, first, "False Error", copied.Name()+": conflict: it exists, and this set did not create it")
	entries := []v1alpha1.APIServiceTemplate{entryFor(taken), entryFor(byHand), entryFor(taken), entryFor(taken)}
	entries[2].Spec.Group, entries[3].Spec.Group = "apps", ""
	for i := range entries {
		entries[i].Spec.VersionPriority = 7
	}
	second := newSet(t, "second", v1alpha1.Managed, entries...)
	awaitSet(t, second, "False Error",
		"v1.: conflict: the API server", "v1.apps: conflict: the API server", "did not create it", "APIServiceSet first")
	must(t, admin.Delete(t.Context(), second))
	awaitGone(t, second)
	for _, entry := range entries {
		if api, err := getAPIService(t.Context(), entry.Name()); err != nil || api.Spec.VersionPriority == 7 {
			t.Errorf("%s was taken over or deleted (%v)", entry.Name(), err)
		}
	}
}

// setDiscovery has a backend that the aggregator calls Available, since it reads no body.
func setDiscovery(t *testing.T, _ *process) {
	app := backend(t, "hollow")
	app.Replicas[0].Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") })
	must(t, app.Replicas[0].Start(t.Context()))
	awaitSet(t, newSet(t, "hollow", v1alpha1.Managed, entryFor(app)), "False Error", "discovery through the API server fails")
	awaitServing(t, app.APIService.Name, "False FailedDiscoveryCheck", "not an APIResourceList")
}

func setValidation(t *testing.T, _ *process) {
	good := entryFor(cluster.NewApp("valid", lab.APIService))
	for name, spoil := range map[string]func(*v1alpha1.APIServiceTemplate){
		"nothing":  func(*v1alpha1.APIServiceTemplate) {},
		"twice":    func(e *v1alpha1.APIServiceTemplate) { e.Spec.Version = good.Spec.Version },
		"version":  func(e *v1alpha1.APIServiceTemplate) { e.Spec.Version = "" },
		"group":    func(e *v1alpha1.APIServiceTemplate) { e.Spec.Group = "a/b" },
		"priority": func(e *v1alpha1.APIServiceTemplate) { e.Spec.VersionPriority = 0 },
		"port":     func(e *v1alpha1.APIServiceTemplate) { e.Spec.Service.Port = new(int32(70000)) },
		"insecure": func(e *v1alpha1.APIServiceTemplate) { e.Spec.InsecureSkipTLSVerify = true },
	} {
		entry := good.DeepCopy()
		entry.Spec.Version = "v2"
		spoil(entry)
		set := &v1alpha1.APIServiceSet{ObjectMeta: metav1.ObjectMeta{Name: name}}
		set.Spec.APIServices = []v1alpha1.APIServiceTemplate{good, *entry}
		if err := admin.Create(t.Context(), set, client.DryRunAll); pick(name == "nothing", err != nil, !apierrors.IsInvalid(err)) {
			t.Errorf("with %s wrong: %v", name, err)
		}
	}
}
