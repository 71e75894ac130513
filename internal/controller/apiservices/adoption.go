package apiservices

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubeplumb/plumb/api/v1alpha1"
)

// conflict says why the set may not write an existing APIService. It is empty if the set owns it, or may adopt it.
// Adoption must not change where or how the API server connects, since that could interrupt the API.
func conflict(set *v1alpha1.APIServiceSet, entry *v1alpha1.APIServiceTemplate, live *apiregistrationv1.APIService) string {
	switch owner := otherOwner(live); {
	case owns(set, live):
		return ""
	case owner != "":
		return owner
	case !entry.Adopt:
		return "it exists, and this set did not create it"
	case live.Spec.Service == nil:
		return "it is local, so it cannot be adopted"
	case isDeleted(live):
		return "it is being deleted"
	case address(live.Spec.Service) != address(serviceOf(entry)):
		return "to adopt it, the entry must name its Service and port, " + address(live.Spec.Service)
	case live.Spec.InsecureSkipTLSVerify != entry.Spec.InsecureSkipTLSVerify:
		return "to adopt it, the entry must have the same insecureSkipTLSVerify"
	}
	return ""
}

// adopted reports whether an APIService that the set owns was there before. The status tells if the annotation was removed.
func adopted(set *v1alpha1.APIServiceSet, api metav1.Object) bool {
	entry, _ := statusEntry(set, api)
	return entry.Adopted || lastApplied(api).Adopted
}

// release removes the set's marks from an adopted APIService. The entry's labels and annotations stay, since an injector may need them.
func (s *setSync) release(ctx context.Context, api *apiregistrationv1.APIService) {
	released := api.DeepCopy()
	delete(released.Labels, ownerLabel)
	delete(released.Annotations, ownerAnnotation)
	delete(released.Annotations, appliedAnnotation)
	err := s.client.Update(ctx, released)
	if client.IgnoreNotFound(err) != nil {
		s.writeFailed(api.Name, "release", err)
		return
	}
	if released.ResourceVersion != api.ResourceVersion {
		s.recordEvent(ctx, s.set, corev1.EventTypeNormal, "APIServiceReleased", "Released APIService "+api.Name+".")
	}
	delete(s.existing, api.Name)
}
