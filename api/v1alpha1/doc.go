// Package v1alpha1 holds plumb's custom resources: [ReferenceHealth], which the
// controller writes, and [APIServiceSet], which users write.
//
// +kubebuilder:object:generate=true
// +groupName=kubeplumb.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is that of every kind in this package.
var GroupVersion = schema.GroupVersion{Group: "kubeplumb.io", Version: "v1alpha1"}

// AddToScheme registers this package's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &ReferenceHealth{}, &ReferenceHealthList{}, &APIServiceSet{}, &APIServiceSetList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
