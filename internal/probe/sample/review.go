package sample

import (
	"cmp"
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/kubeplumb/plumb/internal/refs"
)

// Review is a made-up request for a webhook.
type Review struct {
	UID  types.UID
	Body []byte
	// Object is what an admission webhook's patch applies to. A delete has none.
	Object []byte
}

// AdmissionReview makes up a dry-run review with every field that the API server
// sends. There is none if the rules match no resource that the cluster serves.
func (s *Source) AdmissionReview(ctx context.Context, ref *refs.Reference) *Review {
	hook := ref.Call.Admission
	targets := s.targets(ctx, hook)
	if len(targets) == 0 {
		return nil
	}
	t := targets[0]
	match := t.request()
	match.ObjectLabels = objectLabels(hook, match)
	meta := objectMeta("", match)
	meta.UID = uuid.NewUUID()
	meta.CreationTimestamp = metav1.NewTime(s.client.Now())
	if t.namespaced {
		meta.Namespace = metav1.NamespaceDefault
		if selected := s.namespaces(ctx, ref, t); len(selected) > 0 {
			meta.Namespace = selected[0].Name
		}
	}

	kind, resource := metav1.GroupVersionKind(t.kind), metav1.GroupVersionResource(t.resource)
	request := &admissionv1.AdmissionRequest{
		UID:  uuid.NewUUID(),
		Kind: kind, RequestKind: &kind,
		Resource: resource, RequestResource: &resource,
		SubResource: t.subresource, RequestSubResource: t.subresource,
		Name: meta.Name, Namespace: meta.Namespace,
		Operation: admissionv1.Operation(t.operation),
		UserInfo:  authenticationv1.UserInfo{Username: Name, Groups: []string{"system:authenticated"}},
		DryRun:    new(true),
	}
	if match.IsNamespace() {
		request.Namespace = meta.Name
	}
	object := runtime.RawExtension{Raw: s.object(ctx, t, meta)}
	if t.operation != registrationv1.Delete {
		request.Object = object
	}
	if t.operation == registrationv1.Update || t.operation == registrationv1.Delete {
		request.OldObject = object
	}
	if t.operation != registrationv1.Connect {
		// The options of the three writes have these fields in common.
		optionsKind := string(t.operation[0]) + strings.ToLower(string(t.operation[1:])) + "Options"
		request.Options.Raw = encode(metav1.CreateOptions{
			TypeMeta: metav1.TypeMeta{APIVersion: metav1.SchemeGroupVersion.String(), Kind: optionsKind},
			DryRun:   []string{metav1.DryRunAll},
		})
	}
	return &Review{UID: request.UID, Object: request.Object.Raw, Body: encode(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.GroupName + "/" + hook.ReviewVersion, Kind: "AdmissionReview"},
		Request:  request,
	})}
}

// ConversionReview asks for one made-up object to be converted.
func ConversionReview(conversion *refs.Conversion) *Review {
	object := Converted(conversion)
	request := &apiextensionsv1.ConversionRequest{UID: uuid.NewUUID(), DesiredAPIVersion: object.APIVersion}
	from, _ := conversionVersions(conversion)
	object.APIVersion = conversion.Group + "/" + from
	object.CreationTimestamp = metav1.Now()
	request.Objects = []runtime.RawExtension{{Raw: encode(struct {
		metav1.PartialObjectMetadata
		Spec struct{} `json:"spec"`
	}{PartialObjectMetadata: object})}}
	return &Review{UID: request.UID, Body: encode(apiextensionsv1.ConversionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: apiextensionsv1.GroupName + "/" + conversion.ReviewVersion, Kind: "ConversionReview"},
		Request:  request,
		// The API server sends this too, and a handler may fill it in without making one.
		Response: &apiextensionsv1.ConversionResponse{},
	})}
}

// placeholderUID is a well-formed UID that no real object has.
const placeholderUID = "00000000-0000-4000-8000-000000000000"

// Converted is the object that a working webhook returns for ConversionReview.
func Converted(conversion *refs.Conversion) metav1.PartialObjectMetadata {
	_, to := conversionVersions(conversion)
	object := metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: conversion.Group + "/" + to, Kind: conversion.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: Name, UID: placeholderUID},
	}
	if conversion.Namespaced {
		object.Namespace = metav1.NamespaceDefault
	}
	return object
}

// conversionVersions picks the versions to convert between, as for a read: the second is one that is served.
func conversionVersions(conversion *refs.Conversion) (from, to string) {
	if slices.Contains(conversion.Served, conversion.Other) {
		return conversion.Storage, conversion.Other
	}
	return cmp.Or(conversion.Other, conversion.Storage), conversion.Storage
}
