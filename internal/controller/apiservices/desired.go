package apiservices

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/kinds/apicall"
	"github.com/kubeplumb/plumb/internal/refs"
)

const appliedAnnotation = "kubeplumb.io/applied"

// applied records what the set last wrote, like kubectl's last-applied annotation, so that others' changes can be kept.
type applied struct {
	// Name distinguishes the APIService from a copy of it.
	Name        string   `json:"name,omitempty"`
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
	Service     string   `json:"service,omitempty"`
	CABundle    string   `json:"caBundle,omitempty"`
	Adopted     bool     `json:"adopted,omitempty"`
	// KeepsBundle is set from an adoption until the entry gets another caBundle.
	KeepsBundle bool `json:"keepsBundle,omitempty"`
}

// lastApplied is empty if the annotation is missing or damaged.
func lastApplied(api metav1.Object) (last applied) {
	_ = json.Unmarshal([]byte(api.GetAnnotations()[appliedAnnotation]), &last)
	return last
}

func digest(bundle []byte) string {
	if len(bundle) == 0 {
		return ""
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(bundle))
}

func address(service *apiregistrationv1.ServiceReference) string {
	if service == nil {
		return ""
	}
	return fmt.Sprintf("%s/%s:%d", service.Namespace, service.Name, ptr.Deref(service.Port, refs.DefaultPort))
}

func serviceOf(entry *v1alpha1.APIServiceTemplate) *apiregistrationv1.ServiceReference {
	service := entry.Spec.Service
	if service == nil {
		return nil
	}
	port := ptr.Deref(service.Port, refs.DefaultPort)
	return &apiregistrationv1.ServiceReference{Namespace: service.Namespace, Name: service.Name, Port: &port}
}

// desired applies an entry to a copy of the live APIService, which is empty if there is none yet.
func desired(
	set *v1alpha1.APIServiceSet, entry *v1alpha1.APIServiceTemplate, live *apiregistrationv1.APIService,
) *apiregistrationv1.APIService {
	api, last, spec := live.DeepCopy(), lastApplied(live), entry.Spec
	api.Name = entry.Name()
	api.Labels = merge(api.Labels, last.Labels, entry.Metadata.Labels)
	api.Annotations = merge(api.Annotations, last.Annotations, entry.Metadata.Annotations)
	api.Spec = apiregistrationv1.APIServiceSpec{
		Group: spec.Group, Version: spec.Version, InsecureSkipTLSVerify: spec.InsecureSkipTLSVerify, CABundle: spec.CABundle,
		GroupPriorityMinimum: spec.GroupPriorityMinimum, VersionPriority: spec.VersionPriority,
	}
	api.Spec.Service = serviceOf(entry)
	adopting := live.UID != "" && !owns(set, live)
	newBundle := len(spec.CABundle) > 0 && digest(spec.CABundle) != last.CABundle
	keepsBundle := adopting || (last.KeepsBundle && !newBundle)

	// Keep an injected caBundle. Some injectors use no annotation, so any bundle counts as injected if the entry has none.
	byOthers := len(live.Spec.CABundle) > 0 && digest(live.Spec.CABundle) != last.CABundle
	leftToOthers := len(spec.CABundle) == 0 || apicall.APIServices.Referrer(api).Injector != ""
	bundleAllowed := spec.Service != nil && !spec.InsecureSkipTLSVerify
	inherited := keepsBundle && len(live.Spec.CABundle) > 0
	if bundleAllowed && (inherited || (byOthers && leftToOthers)) {
		api.Spec.CABundle = live.Spec.CABundle
	}

	record, _ := json.Marshal(applied{ // Strings always encode.
		Name:   api.Name,
		Labels: slices.Sorted(maps.Keys(entry.Metadata.Labels)), Annotations: slices.Sorted(maps.Keys(entry.Metadata.Annotations)),
		Service: address(api.Spec.Service), CABundle: digest(spec.CABundle),
		Adopted: adopting || adopted(set, live), KeepsBundle: keepsBundle,
	})
	metav1.SetMetaDataLabel(&api.ObjectMeta, ownerLabel, string(set.UID))
	metav1.SetMetaDataAnnotation(&api.ObjectMeta, ownerAnnotation, set.Name)
	metav1.SetMetaDataAnnotation(&api.ObjectMeta, appliedAnnotation, string(record))
	return api
}

// merge replaces the keys that the set wrote before with those that it wants now, and keeps all others.
func merge(live map[string]string, written []string, wanted map[string]string) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, live)
	for _, key := range written {
		delete(merged, key)
	}
	maps.Copy(merged, wanted)
	return merged
}

// changesBackend reports whether the entry now names another backend. Undoing drift does not count.
func changesBackend(live, want *apiregistrationv1.APIService) bool {
	to := address(want.Spec.Service)
	return to != address(live.Spec.Service) && to != lastApplied(live).Service
}
