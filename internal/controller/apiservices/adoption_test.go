package apiservices

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/kubeplumb/plumb/api/v1alpha1"
)

type apiService = apiregistrationv1.APIService

func adoptable() (*v1alpha1.APIServiceSet, *v1alpha1.APIServiceTemplate, *apiService) {
	entry := &v1alpha1.APIServiceTemplate{Adopt: true}
	entry.Spec.Service = &v1alpha1.ServiceReference{Namespace: "a", Name: "a"}
	live := &apiService{ObjectMeta: metav1.ObjectMeta{Name: entry.Name(), UID: "api", Labels: map[string]string{}}}
	live.Spec.Service, live.Spec.CABundle = serviceOf(entry), []byte("theirs")
	return &v1alpha1.APIServiceSet{ObjectMeta: metav1.ObjectMeta{UID: "set"}}, entry, live
}

func TestWhatIsNeverAdopted(t *testing.T) {
	for want, edit := range map[string]func(*apiService){
		"it is local":           func(api *apiService) { api.Spec.Service = nil },
		"the API server owns":   func(api *apiService) { api.Labels[automanagedLabel] = "true" },
		"with UID other":        func(api *apiService) { api.Labels[ownerLabel] = "other" },
		"Lifecycle Manager":     func(api *apiService) { api.Labels["olm.owner"] = "operator" },
		"addon manager":         func(api *apiService) { api.Labels["addonmanager.kubernetes.io/mode"] = "Reconcile" },
		"Addon a owns":          func(api *apiService) { api.OwnerReferences = []metav1.OwnerReference{{Kind: "Addon", Name: "a"}} },
		"being deleted":         func(api *apiService) { api.DeletionTimestamp = new(metav1.Now()) },
		"a/b:443":               func(api *apiService) { api.Spec.Service.Name = "b" },
		"a/a:8443":              func(api *apiService) { api.Spec.Service.Port = new(int32(8443)) },
		"insecureSkipTLSVerify": func(api *apiService) { api.Spec.InsecureSkipTLSVerify = true },
	} {
		set, entry, live := adoptable()
		edit(live)
		if got := conflict(set, entry, live); !strings.Contains(got, want) {
			t.Errorf("the conflict is %q, want %q", got, want)
		}
	}
}

func TestAnAdoptedBundleStaysUntilTheEntryGetsAnother(t *testing.T) {
	set, entry, live := adoptable()
	for i, step := range []struct{ entry, want string }{{"ours", "theirs"}, {"ours", "theirs"}, {"", "theirs"}, {"new", "new"}} {
		entry.Spec.CABundle = []byte(step.entry)
		live = desired(set, entry, live)
		if string(live.Spec.CABundle) != step.want || !adopted(set, live) {
			t.Errorf("step %d: the bundle is %q, and the annotations are %v", i, live.Spec.CABundle, live.Annotations)
		}
	}
}
