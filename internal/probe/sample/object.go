package sample

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"math"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
)

// object makes up an object of the target's kind, from its template or else from its CRD's schema.
func (s *Source) object(ctx context.Context, t target, meta metav1.ObjectMeta) []byte {
	if t.template != nil {
		object := t.template()
		object.GetObjectKind().SetGroupVersionKind(t.kind)
		object.SetName(meta.Name)
		object.SetNamespace(meta.Namespace)
		object.SetLabels(meta.Labels)
		object.SetUID(meta.UID)
		object.SetCreationTimestamp(meta.CreationTimestamp)
		return encode(object)
	}
	fields := map[string]json.RawMessage{}
	if schema := s.schema(ctx, t); schema != nil {
		fields = requiredFields(schema)
		// Handlers expect a spec even where the schema lets it be left out.
		if spec, ok := schema.Properties["spec"]; ok {
			fields["spec"] = minimalValue(&spec)
		}
	}
	fields["apiVersion"] = encode(t.kind.GroupVersion().String())
	fields["kind"] = encode(t.kind.Kind)
	fields["metadata"] = encode(meta)
	return encode(fields)
}

// schema returns the OpenAPI schema of a custom resource, or nil for any other target.
func (s *Source) schema(ctx context.Context, t target) *apiextensionsv1.JSONSchemaProps {
	if !strings.Contains(t.resource.Group, ".") || t.kind.GroupVersion() != t.resource.GroupVersion() {
		return nil
	}
	path := resource.Path(refs.CRDs.GroupVersionResource, "") + "/" + t.resource.GroupResource().String()
	crd := lookUp[apiextensionsv1.CustomResourceDefinition](ctx, s, kube.Request{Path: path})
	if crd == nil {
		return nil
	}
	for _, version := range crd.Spec.Versions {
		if version.Name == t.resource.Version && version.Schema != nil {
			return version.Schema.OpenAPIV3Schema
		}
	}
	return nil
}

// requiredFields returns a value for each field that is required or has a default.
func requiredFields(schema *apiextensionsv1.JSONSchemaProps) map[string]json.RawMessage {
	fields := map[string]json.RawMessage{}
	for _, name := range schema.Required {
		property := schema.Properties[name]
		fields[name] = minimalValue(&property)
	}
	for name, property := range schema.Properties {
		if property.Default != nil {
			fields[name] = property.Default.Raw
		}
	}
	return fields
}

// formatExamples are values for the usual string formats that Name does not fit. The addresses are reserved for documentation.
var formatExamples = map[string]string{
	"byte":      base64.StdEncoding.EncodeToString([]byte(Name)),
	"uri":       "https://" + Name + ".invalid",
	"email":     Name + "@" + Name + ".invalid",
	"date":      "2000-01-01",
	"date-time": "2000-01-01T00:00:00Z",
	"duration":  "1h",
	"uuid":      placeholderUID,
	"ipv4":      "192.0.2.1",
	"ipv6":      "2001:db8::1",
	"cidr":      "192.0.2.0/24",
}

// minimalValue is the smallest value that is likely to pass a schema.
func minimalValue(schema *apiextensionsv1.JSONSchemaProps) json.RawMessage {
	switch {
	case schema.Default != nil:
		return schema.Default.Raw
	case len(schema.Enum) > 0 && schema.Enum[0].Raw != nil:
		return schema.Enum[0].Raw
	case schema.Type == "string" && formatExamples[schema.Format] != "":
		return encode(formatExamples[schema.Format])
	case schema.Type == "string":
		length := min(int64(len(Name)), ptr.Deref(schema.MaxLength, math.MaxInt64))
		return encode(Name[:max(0, length)])
	case schema.Type == "integer" || schema.Type == "number" || schema.XIntOrString:
		// One above the minimum also passes an exclusive one.
		value := max(1, ptr.Deref(schema.Minimum, 0)+1)
		return encode(min(value, ptr.Deref(schema.Maximum, math.MaxInt32)))
	case schema.Type == "boolean":
		return encode(false)
	case schema.Type == "array" && schema.Items != nil && schema.Items.Schema != nil:
		return encode([]json.RawMessage{minimalValue(schema.Items.Schema)})
	}
	return encode(requiredFields(schema))
}

// encode returns a value as JSON. It takes only values that this package built, which always encode.
func encode[T any](value T) []byte {
	data, _ := json.Marshal(value)
	return data
}
