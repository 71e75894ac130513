package sample

import (
	"context"
	"net/url"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
)

// maxNamespaces is how many namespaces a dry run is tried in.
const maxNamespaces = 3

var namespaceResource = corev1.SchemeGroupVersion.WithResource("namespaces")

// namespaces returns a few that the webhook's selector matches, the user's own first. One without labels could not be read.
// For a cluster-scoped target it returns a single empty one.
func (s *Source) namespaces(ctx context.Context, ref *refs.Reference, t target) []metav1.ObjectMeta {
	if !t.namespaced {
		return []metav1.ObjectMeta{{}}
	}
	selector := ref.Call.Admission.Namespaces
	request := ListOne(namespaceResource, "")
	request.Query = url.Values{"limit": {"20"}, "labelSelector": {selector.String()}, "fieldSelector": {"status.phase=Active"}}
	list := lookUp[metav1.PartialObjectMetadataList](ctx, s, request)
	if list == nil {
		return s.guessNamespaces(ctx, ref)
	}

	var found []metav1.ObjectMeta
	for _, item := range list.Items {
		found = append(found, item.ObjectMeta)
	}
	home := slices.IndexFunc(found, func(namespace metav1.ObjectMeta) bool { return namespace.Name == s.home })
	if home >= 0 {
		found[0], found[home] = found[home], found[0]
	} else if list.Continue != "" {
		found = append(s.homeIfSelected(ctx, selector), found...)
	}
	return found[:min(len(found), maxNamespaces)]
}

// guessNamespaces is for a user who may not list namespaces. It offers the user's own and that of the webhook's Service.
func (s *Source) guessNamespaces(ctx context.Context, ref *refs.Reference) []metav1.ObjectMeta {
	found := s.homeIfSelected(ctx, ref.Call.Admission.Namespaces)
	own := ref.Service.Namespace
	if own != "" && own != s.home && kube.Nameable(resource.Scope{Namespace: own}) {
		found = append(found, metav1.ObjectMeta{Name: own})
	}
	return found
}

// homeIfSelected returns the user's own namespace, unless its labels show that the selector does not match it.
func (s *Source) homeIfSelected(ctx context.Context, selector labels.Selector) []metav1.ObjectMeta {
	request := kube.Request{Path: resource.Path(namespaceResource, "") + "/" + s.home, Accept: AcceptMetadata}
	home := lookUp[metav1.PartialObjectMetadata](ctx, s, request)
	switch {
	case home == nil:
		return []metav1.ObjectMeta{{Name: s.home}}
	case selector.Matches(labels.Set(home.Labels)):
		return []metav1.ObjectMeta{home.ObjectMeta}
	}
	return nil
}
