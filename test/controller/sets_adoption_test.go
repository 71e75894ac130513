package controller

import (
	"bytes"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/lab"
)

func TestAdoptionAndRelease(t *testing.T) {
	isolate(t)
	ctx, app := t.Context(), newApp(t, "adopted", lab.APIService)
	install(t, app)
	p := startPod(t, release, "--leader-elect=false")
	awaitServing(t, app.APIService.Name, "True Passed")
	awaitAPIService(t, app, func(api *apiregistrationv1.APIService) bool { return conditionOf(api, "Available").Status == "True" })
	before := registered(t, app)
	awaitOwned := func(want bool) {
		t.Helper()
		awaitAPIService(t, app, func(api *apiregistrationv1.APIService) bool {
			return (api.Labels["kubeplumb.io/apiserviceset-uid"] != "") == want
		})
		now := registered(t, app)
		sameCondition := conditionOf(now, "Available") == conditionOf(before, "Available")
		if now.UID != before.UID || !bytes.Equal(now.Spec.CABundle, before.Spec.CABundle) || !sameCondition {
			t.Fatalf("the APIService was %+v, and is %+v", before, now)
		}
		must(t, cluster.Client.Discovery().RESTClient().Get().AbsPath("/apis", app.Domain(), "v1").Do(ctx).Error())
	}

	entry := entryFor(app)
	entry.Spec.CABundle = lab.NewCA("other").PEM()
	set := newSet(t, "adopter", v1alpha1.Managed, entry)
	awaitSet(t, set, "False Error", "did not create it")
	entry.Adopt = true
	adopt := func(spec *v1alpha1.APIServiceSetSpec) { spec.APIServices = []v1alpha1.APIServiceTemplate{entry} }
	editSet(t, set, adopt)
	awaitSet(t, set, available)
	awaitOwned(true)
	editSet(t, set, func(spec *v1alpha1.APIServiceSetSpec) { spec.APIServices = nil })
	awaitOwned(false)
	editSet(t, set, adopt)
	awaitSet(t, set, available)
	awaitOwned(true)

	// Only the set's status is left to say that it was adopted.
	must(t, p.Stop())
	must(t, admin.Patch(ctx, registered(t, app), client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":null}}`))))
	must(t, admin.Delete(ctx, set))
	startPod(t, release, "--leader-elect=false")
	awaitGone(t, set)
	awaitOwned(false)
}
