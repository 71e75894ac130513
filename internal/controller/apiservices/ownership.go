package apiservices

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/refs"
)

const (
	// ownerLabel holds the set's UID, so that a new set of the same name owns nothing.
	ownerLabel = "kubeplumb.io/apiserviceset-uid"
	// ownerAnnotation holds the set's name, for people to read.
	ownerAnnotation = "kubeplumb.io/apiserviceset"
	// automanagedLabel marks the APIServices of built-in groups and of CRDs.
	automanagedLabel = "kube-aggregator.kubernetes.io/automanaged"
)

// owns reports whether the set created or adopted an APIService.
// It goes by the label or, if that was removed, by the UID in the set's status.
func owns(set *v1alpha1.APIServiceSet, api metav1.Object) bool {
	if api.GetLabels()[automanagedLabel] != "" || metav1.GetControllerOfNoCopy(api) != nil || copied(api) {
		return false
	}
	if owner, marked := api.GetLabels()[ownerLabel]; marked {
		return owner == string(set.UID)
	}
	_, listed := statusEntry(set, api)
	return listed
}

func statusEntry(set *v1alpha1.APIServiceSet, api metav1.Object) (_ v1alpha1.OwnedAPIService, listed bool) {
	for _, entry := range set.Status.Owned {
		if entry.Name == api.GetName() && entry.UID == api.GetUID() {
			return entry, true
		}
	}
	return v1alpha1.OwnedAPIService{}, false
}

// copied reports whether an APIService was made from another's YAML, and so has that one's owner label.
func copied(api metav1.Object) bool {
	name := lastApplied(api).Name
	return name != "" && name != api.GetName()
}

// otherOwner describes who owns an APIService that the set does not. It is empty if nothing does.
func otherOwner(api metav1.Object) string {
	switch controller := metav1.GetControllerOfNoCopy(api); {
	case api.GetLabels()[automanagedLabel] != "":
		return "the API server owns it"
	case controller != nil:
		return controller.Kind + " " + controller.Name + " owns it"
	case len(api.GetOwnerReferences()) > 0:
		owner := api.GetOwnerReferences()[0]
		return owner.Kind + " " + owner.Name + " owns it"
	case api.GetLabels()["olm.owner"] != "":
		return "Operator Lifecycle Manager owns it"
	case api.GetLabels()["addonmanager.kubernetes.io/mode"] == "Reconcile":
		return "the addon manager owns it"
	case api.GetLabels()[ownerLabel] != "" && !copied(api):
		return "the APIServiceSet " + api.GetAnnotations()[ownerAnnotation] + " with UID " + api.GetLabels()[ownerLabel] + " owns it"
	}
	return ""
}

// builtIn reports whether Kubernetes itself serves the group and version, even if its APIService is missing just now.
func builtIn(spec v1alpha1.APIServiceSpec) bool {
	version := schema.GroupVersion{Group: spec.Group, Version: spec.Version}
	// client-go's scheme lacks the groups of APIServices and CRDs.
	return clientgoscheme.Scheme.IsVersionRegistered(version) ||
		version == refs.APIServices.GroupVersion() || version == refs.CRDs.GroupVersion()
}
