// Package resource describes kinds of Kubernetes object, and which part of a kind a read covers.
package resource

import (
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Object is a typed Kubernetes object.
type Object interface {
	runtime.Object
	metav1.Object
}

// NameOf returns an object's namespace and name.
func NameOf(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// Type is a kind, and how to read it.
type Type struct {
	schema.GroupVersionResource
	Kind       string
	Namespaced bool
	ShortNames []string
	New        func() Object
	// Ambiguous is set where other projects have a kind of the same name, so that commands must give the group too.
	Ambiguous bool

	// Aggregated is set where an aggregated API serves the kind. That may be down while the cluster is up, which plumb must then explain.
	Aggregated bool
	// Versions is set for a kind that a cluster need not have. It lists those that plumb can read, best first.
	Versions []string
	// NotInFiles is set for a kind that is read only from a cluster. In manifests it is passed over.
	NotInFiles bool
	// Skip names protobuf fields that plumb never reads and that are costly to decode.
	Skip Fields
	// PageSize is the most objects that one list request asks for. Zero means the default.
	PageSize int
	// NameLabel, if set, is the label that a Scope's name matches in place of metadata.name.
	NameLabel string
	// ListFilter, if set, is a field selector on every list. Such a list never
	// spans namespaces, and does not prove that an object is missing.
	ListFilter string
	// LabelFilter, if set, is a label selector on every list, which leaves out objects that the trace never asks for.
	LabelFilter string
}

// Fields is a tree of protobuf field numbers. A nil value names the whole field.
type Fields map[FieldNumber]Fields

// FieldNumber identifies a field of a protobuf message.
type FieldNumber = protowire.Number

// Optional reports whether the kind comes from a CRD, which may be absent or serve other versions.
func (t *Type) Optional() bool { return len(t.Versions) > 0 }

// Plural is the kind as RBAC and kubectl spell it in full: "ingresses.networking.k8s.io".
func (t *Type) Plural() string { return t.GroupResource().String() }

// Singular is the shortest spelling that is not an abbreviation: "ingress".
func (t *Type) Singular() string { return strings.ToLower(t.Kind) }

// In is "pods in namespace shop".
func (t *Type) In(namespace string) string { return Query{t, Scope{Namespace: namespace}}.String() }

// SpeltAs reports whether kubectl takes spelling for this kind.
func (t *Type) SpeltAs(spelling string) bool {
	name, qualifier, _ := strings.Cut(strings.ToLower(spelling), ".")
	group := strings.TrimPrefix(qualifier, t.Version+".")
	for _, version := range t.Versions {
		group = strings.TrimPrefix(group, version+".")
	}
	if group != "" && !strings.HasPrefix(t.Group+".", group+".") {
		return false
	}
	for _, short := range t.ShortNames {
		if name == short {
			return true
		}
	}
	return name == t.Resource || name == t.Singular()
}

// Scope is a part of a kind. An empty field does not narrow it.
type Scope struct {
	Namespace, Name string
	// Selector is a label selector.
	Selector string
	// Node selects pods by the node that they run on.
	Node string
}

// Query is a scope of one kind.
type Query struct {
	Type *Type
	Scope
}

// String is "pods in namespace shop", or "Service shop/api".
func (q Query) String() string {
	switch {
	case q.Name != "" && q.Type.NameLabel == "" && q.Namespace != "":
		return q.Type.Kind + " " + q.Namespace + "/" + q.Name
	case q.Name != "" && q.Type.NameLabel == "":
		return q.Type.Kind + " " + q.Name
	case q.Namespace != "":
		return q.Type.Plural() + " in namespace " + q.Namespace
	case q.Type.Namespaced:
		return q.Type.Plural() + " in all namespaces"
	default:
		return q.Type.Plural()
	}
}

// Prefix is the path under which the API server serves a group's version.
func Prefix(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "/api/" + gv.Version
	}
	return "/apis/" + gv.String()
}

// Path is the path of a resource's collection, in namespace if that is not empty.
func Path(gvr schema.GroupVersionResource, namespace string) string {
	if namespace == "" {
		return Prefix(gvr.GroupVersion()) + "/" + gvr.Resource
	}
	return Prefix(gvr.GroupVersion()) + "/namespaces/" + namespace + "/" + gvr.Resource
}
