package sample

import (
	"cmp"
	"context"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
)

const maxNamespaces = 3

// Trial is a server-side dry run.
type Trial struct {
	Request refs.Request
	HTTP    kube.Request
	// Matches is set when the webhook's rules and selectors certainly match.
	Matches bool
}

func dryRun(method, path string, body []byte) kube.Request {
	request := kube.Request{Method: method, Path: path, Query: url.Values{"dryRun": {metav1.DryRunAll}}, Body: body}
	if method == http.MethodPatch {
		request.ContentType = string(types.MergePatchType)
	}
	return request
}

// Permission is the right that the trial uses.
func (t *Trial) Permission() string {
	verb := "create "
	if t.HTTP.Method == http.MethodPatch {
		verb = "patch "
	}
	return verb + t.Request.Resource.GroupResource().String()
}

// Unreadable is the trial with a body that does not parse.
func (t *Trial) Unreadable() kube.Request { return dryRun(t.HTTP.Method, t.HTTP.Path, []byte("{")) }

// Trials yields dry runs that reach the webhook, likeliest first. None is a
// delete: a webhook that ignored dryRun would clean up after an object that is in use.
func (s *Source) Trials(ctx context.Context, ref *refs.Reference) iter.Seq[*Trial] {
	hook := ref.Call.Admission
	return func(yield func(*Trial) bool) {
		for _, t := range s.targets(ctx, hook) {
			if !t.stored || t.template == nil && !s.local(ctx, t.resource.GroupVersion()) {
				continue
			}
			for _, namespace := range s.namespaces(ctx, ref, t) {
				var trial *Trial
				switch {
				case t.operation == registrationv1.Create && t.subresource == "":
					trial = s.create(ctx, hook, t, namespace)
				// A real Secret must not reach a backend on plumb's account.
				case t.operation == registrationv1.Update && (t.subresource == "" || t.subresource == "status") && t.kind.Kind != "Secret":
					trial = s.update(ctx, hook, t, namespace)
				}
				if trial != nil && !yield(trial) {
					return
				}
			}
		}
	}
}

func (s *Source) create(ctx context.Context, hook *refs.Admission, t target, namespace metav1.ObjectMeta) *Trial {
	request := t.request()
	request.NamespaceLabels, request.ObjectLabels = namespace.Labels, objectLabels(hook, request)
	meta := objectMeta(namespace.Name, request)
	return newTrial(hook, request, dryRun(http.MethodPost, resource.Path(t.resource, namespace.Name), s.object(ctx, t, meta)))
}

func (s *Source) update(ctx context.Context, hook *refs.Admission, t target, namespace metav1.ObjectMeta) *Trial {
	request := t.request()
	list := ListOne(t.resource, namespace.Name)
	if request.IsNamespace() {
		list.Query.Set("labelSelector", hook.Namespaces.String())
	}
	found := lookUp[metav1.PartialObjectMetadataList](ctx, s, list)
	if found == nil || len(found.Items) == 0 {
		return nil
	}
	object := found.Items[0]
	var patch struct {
		Metadata struct {
			Labels labels.Set `json:"labels,omitempty"`
		} `json:"metadata"`
	}
	if t.subresource == "" && !hook.Objects.Matches(labels.Set(object.Labels)) {
		patch.Metadata.Labels, _ = refs.Satisfy(hook.Objects)
	}
	request.NamespaceLabels, request.ObjectLabels = namespace.Labels, labels.Merge(object.Labels, patch.Metadata.Labels)
	path := strings.TrimSuffix(resource.Path(t.resource, namespace.Name)+"/"+object.Name+"/"+t.subresource, "/")
	return newTrial(hook, request, dryRun(http.MethodPatch, path, encode(patch)))
}

func newTrial(hook *refs.Admission, request refs.Request, http kube.Request) *Trial {
	if !hook.MaySee(request) {
		return nil
	}
	return &Trial{Request: request, HTTP: http, Matches: !request.Namespaced || hook.Namespaces.Empty() || request.NamespaceLabels != nil}
}

func objectLabels(hook *refs.Admission, request refs.Request) labels.Set {
	if !request.IsNamespace() {
		set, _ := refs.Satisfy(hook.Objects)
		return set
	}
	set, _ := refs.Satisfy(hook.Objects, hook.Namespaces)
	return labels.Merge(labels.Set{corev1.LabelMetadataName: Name}, set)
}

func objectMeta(namespace string, request refs.Request) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Name: Name, Namespace: namespace, Labels: request.ObjectLabels}
	if request.IsNamespace() {
		meta.Name = request.ObjectLabels[corev1.LabelMetadataName]
	}
	return meta
}

// namespaces returns a few that the webhook's selector matches. One without labels could not be read.
func (s *Source) namespaces(ctx context.Context, ref *refs.Reference, t target) []metav1.ObjectMeta {
	if !t.namespaced {
		return []metav1.ObjectMeta{{}}
	}
	selector := ref.Call.Admission.Namespaces
	collection := corev1.SchemeGroupVersion.WithResource("namespaces")
	request := ListOne(collection, "")
	request.Query = url.Values{"limit": {"20"}, "labelSelector": {selector.String()}, "fieldSelector": {"status.phase=Active"}}
	list := lookUp[metav1.PartialObjectMetadataList](ctx, s, request)

	var found []metav1.ObjectMeta
	if list != nil {
		for _, item := range list.Items {
			found = append(found, item.ObjectMeta)
		}
	}
	isHome := func(namespace metav1.ObjectMeta) bool { return namespace.Name == s.home }
	if at := slices.IndexFunc(found, isHome); at >= 0 {
		found[0], found[at] = found[at], found[0]
	} else if list == nil || list.Continue != "" {
		home := lookUp[metav1.PartialObjectMetadata](ctx, s, kube.Request{Path: resource.Path(collection, "") + "/" + s.home, Accept: AcceptMetadata})
		if home == nil {
			home = &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: s.home}}
		}
		if home.Labels == nil || selector.Matches(labels.Set(home.Labels)) {
			found = slices.Insert(found, 0, home.ObjectMeta)
		}
	}
	if own := ref.Service.Namespace; list == nil && own != "" && own != s.home && kube.Nameable(resource.Scope{Namespace: own}) {
		found = append(found, metav1.ObjectMeta{Name: own})
	}
	return found[:min(len(found), maxNamespaces)]
}

// DryRunConversion creates an object in a version that must be converted to be stored.
func (s *Source) DryRunConversion(ctx context.Context, conversion *refs.Conversion) (kube.Request, bool) {
	if !slices.Contains(conversion.Served, conversion.Other) {
		return kube.Request{}, false
	}
	gvr := conversion.WithVersion(conversion.Other)
	meta := metav1.ObjectMeta{Name: Name}
	if conversion.Namespaced {
		meta.Namespace = cmp.Or(s.home, metav1.NamespaceDefault)
	}
	object := s.object(ctx, target{resource: gvr, kind: gvr.GroupVersion().WithKind(conversion.Kind)}, meta)
	return dryRun(http.MethodPost, resource.Path(gvr, meta.Namespace), object), true
}
