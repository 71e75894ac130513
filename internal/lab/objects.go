package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// Object is a typed object of a built-in kind, or an unstructured one.
type Object interface {
	metav1.Object
	runtime.Object
}

var scheme = func() *runtime.Scheme {
	s := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(
		clientscheme.AddToScheme, apiextensionsv1.AddToScheme, apiregistrationv1.AddToScheme, gatewayv1.Install)
	utilruntime.Must(builder.AddToScheme(s))
	return s
}()

// Create creates the objects in order, and leaves the arguments unchanged. On the
// simulated node, it also writes the status of the kinds whose controllers do not run.
func (l *Lab) Create(ctx context.Context, objects ...Object) error {
	for _, object := range objects {
		err := l.request("POST", object).Body(encode(object)).Do(ctx).Error()
		if status := simulatedStatus(object); err == nil && status != nil && !l.realNode {
			err = l.Patch(ctx, object, map[string]any{"status": status}, "status")
		}
		if err != nil {
			return fmt.Errorf("creating %s %s: %w", kindOf(object).Kind, object.GetName(), err)
		}
	}
	return nil
}

// Get fills in the object that has this one's kind, namespace and name.
func (l *Lab) Get(ctx context.Context, object Object) error {
	body, err := answer(l.request("GET", object, object.GetName()).Do(ctx))
	if err != nil {
		return err
	}
	return json.Unmarshal(body, object)
}

// Patch sends the JSON form of patch as a merge patch.
func (l *Lab) Patch(ctx context.Context, object Object, patch any, subresource ...string) error {
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return l.request("PATCH", object, append([]string{object.GetName()}, subresource...)...).
		SetHeader("Content-Type", string(types.MergePatchType)).Body(body).Do(ctx).Error()
}

// Delete returns when the object is gone. It retries, since a webhook that was
// just deleted may still be consulted.
func (l *Lab) Delete(ctx context.Context, object Object) error {
	err := Eventually(ctx, func(ctx context.Context) error {
		err := l.request("DELETE", object, object.GetName()).Param("gracePeriodSeconds", "0").Do(ctx).Error()
		if err == nil {
			err = l.request("GET", object, object.GetName()).Do(ctx).Error()
		}
		if _, isCRD := object.(*apiextensionsv1.CustomResourceDefinition); isCRD && err == nil {
			err = l.wakeFinalizer(ctx, object.GetName())
		}
		if err == nil {
			return errors.New("it is still there")
		}
		if apierrors.IsNotFound(err) {
			return nil
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("deleting %s %s: %w", kindOf(object).Kind, object.GetName(), err)
	}
	return nil
}

// request addresses the object's collection, or something under it. It guesses
// the resource from the kind, because discovery is often broken on purpose.
func (l *Lab) request(verb string, object Object, under ...string) *rest.Request {
	resource, _ := meta.UnsafeGuessKindToResource(kindOf(object))
	if resource.Resource == "gatewaies" {
		resource.Resource = "gateways"
	}
	location := path.Join("/apis", resource.Group, resource.Version)
	if resource.Group == "" {
		location = path.Join("/api", resource.Version)
	}
	if namespace := object.GetNamespace(); namespace != "" {
		location = path.Join(location, "namespaces", namespace)
	}
	return l.raw(verb, append([]string{location, resource.Resource}, under...)...)
}

func (l *Lab) raw(verb string, location ...string) *rest.Request {
	return l.Client.CoreV1().RESTClient().Verb(verb).AbsPath(location...).
		SetHeader("Accept", runtime.ContentTypeJSON).SetHeader("Content-Type", runtime.ContentTypeJSON)
}

// answer is Result.Raw with the API server's own words in the error.
func answer(result rest.Result) ([]byte, error) {
	if err := result.Error(); err != nil {
		return nil, err
	}
	return result.Raw()
}

func kindOf(object Object) schema.GroupVersionKind {
	kinds, _, err := scheme.ObjectKinds(object)
	return must(kinds, err)[0]
}

func encode(object Object) []byte {
	typed := object.DeepCopyObject()
	typed.GetObjectKind().SetGroupVersionKind(kindOf(object))
	return must(json.Marshal(typed))
}

func simulatedStatus(object Object) any {
	switch o := object.(type) {
	case *corev1.Pod:
		return o.Status
	case *networkingv1.Ingress:
		return o.Status
	case *appsv1.Deployment:
		return o.Status
	case *appsv1.ReplicaSet:
		return o.Status
	case *appsv1.StatefulSet:
		return o.Status
	}
	return nil
}
