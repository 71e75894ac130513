package sample

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"path"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
)

// ExistingObjectTrials yields dry runs that show the webhook an object from the cluster, for when it fails on a made-up one.
func (s *Source) ExistingObjectTrials(ctx context.Context, ref *refs.Reference) iter.Seq[*Trial] {
	return s.trials(ctx, ref, s.createExisting)
}

// patchExisting changes nothing in an existing object but the labels that the webhook's objectSelector needs.
func (s *Source) patchExisting(ctx context.Context, hook *refs.Admission, t target, namespace metav1.ObjectMeta) *Trial {
	object := s.findExisting(ctx, hook, t, namespace.Name, labels.Everything())
	if object == nil {
		return nil
	}
	var patch struct {
		Metadata struct {
			Labels labels.Set `json:"labels,omitempty"`
		} `json:"metadata"`
	}
	if t.subresource == "" && !hook.Objects.Matches(labels.Set(object.Labels)) {
		patch.Metadata.Labels, _ = refs.Satisfy(hook.Objects)
	}
	request := t.request()
	request.NamespaceLabels = namespace.Labels
	request.ObjectLabels = labels.Merge(object.Labels, patch.Metadata.Labels)
	location := path.Join(resource.Path(t.resource, namespace.Name), object.Name, t.subresource)
	return newTrial(hook, request, FromCluster, dryRun(http.MethodPatch, location, encode(patch)))
}

// createExisting creates an existing object again. Admission comes before the API server finds that the name is taken.
func (s *Source) createExisting(ctx context.Context, hook *refs.Admission, t target, namespace metav1.ObjectMeta) *Trial {
	object := s.findExisting(ctx, hook, t, namespace.Name, hook.Objects)
	if object == nil {
		return nil
	}
	collection := resource.Path(t.resource, namespace.Name)
	found := lookUp[map[string]json.RawMessage](ctx, s, kube.Request{Path: path.Join(collection, object.Name)})
	if found == nil || *found == nil {
		return nil
	}
	fields := *found
	delete(fields, "status")
	fields["metadata"] = encode(metav1.ObjectMeta{
		Name: object.Name, Namespace: object.Namespace, Labels: object.Labels, Annotations: object.Annotations,
		OwnerReferences: object.OwnerReferences,
	})
	request := t.request()
	request.NamespaceLabels = namespace.Labels
	request.ObjectLabels = object.Labels
	return newTrial(hook, request, FromCluster, dryRun(http.MethodPost, collection, encode(fields)))
}

// findExisting returns the metadata of one object that has the labels, or nil.
// It finds no Secret, since a real one must not reach a backend on plumb's account.
func (s *Source) findExisting(
	ctx context.Context, hook *refs.Admission, t target, namespace string, having labels.Selector,
) *metav1.ObjectMeta {
	if t.kind.Kind == "Secret" {
		return nil
	}
	if t.request().IsNamespace() {
		requirements, _ := hook.Namespaces.Requirements()
		having = having.Add(requirements...)
	}
	request := ListOne(t.resource, namespace)
	if !having.Empty() {
		request.Query.Set("labelSelector", having.String())
	}
	list := lookUp[metav1.PartialObjectMetadataList](ctx, s, request)
	if list == nil || len(list.Items) == 0 {
		return nil
	}
	return &list.Items[0].ObjectMeta
}
