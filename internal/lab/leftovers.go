package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// sharedCollections hold the objects that show up in any test's check of the whole cluster.
// Owners come first, so that nothing is created again after it was removed.
var sharedCollections = []string{
	"/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
	"/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
	"/apis/kubeplumb.io/v1alpha1/apiservicesets",
	"/apis/apiregistration.k8s.io/v1/apiservices",
	"/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
	"/apis/networking.k8s.io/v1/ingresses",
	"/apis/networking.k8s.io/v1/ingressclasses",
}

// SharedObjects returns the objects by which one test could change the results of another.
func (l *Lab) SharedObjects(ctx context.Context) ([]unstructured.Unstructured, error) {
	var all []unstructured.Unstructured
	for _, collection := range sharedCollections {
		body, err := answer(l.raw("GET", collection).Do(ctx))
		if apierrors.IsNotFound(err) {
			continue
		}
		var list unstructured.UnstructuredList
		if err == nil {
			err = json.Unmarshal(body, &list)
		}
		if err != nil {
			return nil, fmt.Errorf("listing %s: %w", collection, err)
		}
		all = append(all, slices.DeleteFunc(list.Items, namesNoBackend)...)
	}
	return all, nil
}

// namesNoBackend finds local APIServices and plain CRDs, which no check reports.
func namesNoBackend(object unstructured.Unstructured) bool {
	var backend []string
	switch Kind(object.GetKind()) {
	case APIService:
		backend = []string{"spec", "service"}
	case Conversion:
		backend = []string{"spec", "conversion", "webhook"}
	default:
		return false
	}
	_, found, _ := unstructured.NestedMap(object.Object, backend...)
	return !found
}

// RemoveLeftovers deletes the shared objects that were not there before, and returns an error that names them.
func (l *Lab) RemoveLeftovers(ctx context.Context, before []unstructured.Unstructured) error {
	after, err := l.SharedObjects(ctx)
	errs := []error{err}
	for _, object := range after {
		if slices.ContainsFunc(before, func(old unstructured.Unstructured) bool { return old.GetUID() == object.GetUID() }) {
			continue
		}
		errs = append(errs, fmt.Errorf("a test left %s %s behind", object.GetKind(), object.GetName()))
		// The controller that would remove a finalizer has stopped by now.
		errs = append(errs, l.Patch(ctx, &object, json.RawMessage(`{"metadata":{"finalizers":null}}`)), l.Delete(ctx, &object))
	}
	return errors.Join(errs...)
}
