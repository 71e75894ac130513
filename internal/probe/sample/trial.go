package sample

import (
	"cmp"
	"context"
	"iter"
	"net/http"
	"net/url"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
)

// Origin says where the object of a dry run came from, and so how much a webhook's error on it proves.
type Origin int

const (
	// UnknownOrigin is the zero value.
	UnknownOrigin Origin = iota
	// FromSchema is a made-up object with placeholders in the fields that its schema requires.
	FromSchema
	// FromTemplate is a made-up object of a built-in kind, complete and valid.
	FromTemplate
	// FromCluster is an object that exists.
	FromCluster
)

// MadeUp reports whether plumb invented the object.
func (o Origin) MadeUp() bool { return o == FromSchema || o == FromTemplate }

// Trial is a server-side dry run.
type Trial struct {
	// Request is what decides which webhooks see the dry run, and HTTP is what is sent.
	Request refs.Request
	HTTP    kube.Request
	Origin  Origin
	// Matches is set when the webhook's rules and selectors certainly match.
	Matches bool
}

// dryRun builds a write that the API server admits and does not store.
func dryRun(method, path string, body []byte) kube.Request {
	request := kube.Request{Method: method, Path: path, Query: url.Values{"dryRun": {metav1.DryRunAll}}, Body: body}
	if method == http.MethodPatch {
		request.ContentType = string(types.MergePatchType)
	}
	return request
}

// Permission is the RBAC verb and resource that the dry run needs.
func (t *Trial) Permission() string {
	verb := "create "
	if t.HTTP.Method == http.MethodPatch {
		verb = "patch "
	}
	return verb + t.Request.Resource.GroupResource().String()
}

// Unreadable is the same request with a body that does not parse, which the API server refuses before admission.
func (t *Trial) Unreadable() kube.Request { return dryRun(t.HTTP.Method, t.HTTP.Path, []byte("{")) }

// Trials yields dry runs that reach the webhook, likeliest first. None is a
// delete: a webhook that ignored dryRun would clean up after an object that is in use.
func (s *Source) Trials(ctx context.Context, ref *refs.Reference) iter.Seq[*Trial] {
	return s.trials(ctx, ref, s.createMadeUp)
}

// trialBuilder makes a dry run for a target in a namespace, or returns nil if it cannot.
type trialBuilder func(context.Context, *refs.Admission, target, metav1.ObjectMeta) *Trial

// trials yields a dry run for each target and namespace: one from create for a create, and a patch for an update.
func (s *Source) trials(ctx context.Context, ref *refs.Reference, create trialBuilder) iter.Seq[*Trial] {
	hook := ref.Call.Admission
	return func(yield func(*Trial) bool) {
		for _, t := range s.targets(ctx, hook) {
			build := s.builderFor(t, create)
			if build == nil || !s.honoursDryRun(ctx, t) {
				continue
			}
			for _, namespace := range s.namespaces(ctx, ref, t) {
				trial := build(ctx, hook, t, namespace)
				if trial != nil && !yield(trial) {
					return
				}
			}
		}
	}
}

// builderFor is nil for an operation that plumb never dry-runs.
func (s *Source) builderFor(t target, create trialBuilder) trialBuilder {
	switch t.operation {
	case registrationv1.Create:
		if t.subresource == "" {
			return create
		}
	case registrationv1.Update:
		if t.subresource == "" || t.subresource == "status" {
			return s.patchExisting
		}
	}
	return nil
}

// honoursDryRun reports whether the API server itself stores the target. An aggregated API may ignore dryRun, or skip admission.
func (s *Source) honoursDryRun(ctx context.Context, t target) bool {
	if !t.stored {
		return false
	}
	return t.template != nil || s.servedLocally(ctx, t.resource.GroupVersion())
}

// createMadeUp creates a made-up object with labels that the webhook selects.
func (s *Source) createMadeUp(ctx context.Context, hook *refs.Admission, t target, namespace metav1.ObjectMeta) *Trial {
	request := t.request()
	request.NamespaceLabels = namespace.Labels
	request.ObjectLabels = objectLabels(hook, request)
	origin := FromSchema
	if t.template != nil {
		origin = FromTemplate
	}
	object := s.object(ctx, t, objectMeta(namespace.Name, request))
	return newTrial(hook, request, origin, dryRun(http.MethodPost, resource.Path(t.resource, namespace.Name), object))
}

// newTrial is nil for a request that the webhook certainly does not see.
func newTrial(hook *refs.Admission, request refs.Request, origin Origin, http kube.Request) *Trial {
	if !hook.MaySee(request) {
		return nil
	}
	namespaceMatches := !request.Namespaced || hook.Namespaces.Empty() || request.NamespaceLabels != nil
	return &Trial{Request: request, HTTP: http, Origin: origin, Matches: namespaceMatches}
}

// objectLabels makes up labels that the webhook selects. A Namespace must satisfy the namespaceSelector too.
func objectLabels(hook *refs.Admission, request refs.Request) labels.Set {
	if !request.IsNamespace() {
		set, _ := refs.Satisfy(hook.Objects)
		return set
	}
	set, _ := refs.Satisfy(hook.Objects, hook.Namespaces)
	return labels.Merge(labels.Set{corev1.LabelMetadataName: Name}, set)
}

// objectMeta names a made-up object. A Namespace takes the name that its labels give it.
func objectMeta(namespace string, request refs.Request) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Name: Name, Namespace: namespace, Labels: request.ObjectLabels}
	if request.IsNamespace() {
		meta.Name = request.ObjectLabels[corev1.LabelMetadataName]
	}
	return meta
}

// ConversionTrial creates a made-up object in a version that must be converted to be stored. It is nil if none is served.
func (s *Source) ConversionTrial(ctx context.Context, conversion *refs.Conversion) *Trial {
	if !slices.Contains(conversion.Served, conversion.Other) {
		return nil
	}
	gvr := conversion.WithVersion(conversion.Other)
	t := target{
		operation: registrationv1.Create, resource: gvr, kind: gvr.GroupVersion().WithKind(conversion.Kind), namespaced: conversion.Namespaced,
	}
	meta := metav1.ObjectMeta{Name: Name}
	if conversion.Namespaced {
		meta.Namespace = cmp.Or(s.home, metav1.NamespaceDefault)
	}
	create := dryRun(http.MethodPost, resource.Path(gvr, meta.Namespace), s.object(ctx, t, meta))
	return &Trial{Request: t.request(), HTTP: create, Origin: FromSchema}
}
