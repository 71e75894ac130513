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

// object makes up an object of the target's kind.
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
			fields["spec"] = least(&spec)
		}
	}
	fields["apiVersion"], fields["kind"], fields["metadata"] = encode(t.kind.GroupVersion().String()), encode(t.kind.Kind), encode(meta)
	return encode(fields)
}

func (s *Source) schema(ctx context.Context, t target) *apiextensionsv1.JSONSchemaProps {
	if !strings.Contains(t.resource.Group, ".") || t.kind.GroupVersion() != t.resource.GroupVersion() {
		return nil
	}
	path := resource.Path(refs.Conversions.GroupVersionResource, "") + "/" + t.resource.GroupResource().String()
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

func requiredFields(schema *apiextensionsv1.JSONSchemaProps) map[string]json.RawMessage {
	fields := map[string]json.RawMessage{}
	for _, name := range schema.Required {
		property := schema.Properties[name]
		fields[name] = least(&property)
	}
	for name, property := range schema.Properties {
		if property.Default != nil {
			fields[name] = property.Default.Raw
		}
	}
	return fields
}

// formatted are values for the usual formats that Name does not fit. The addresses are those kept for documentation.
var formatted = map[string]string{
	"byte": base64.StdEncoding.EncodeToString([]byte(Name)), "uri": "https://" + Name + ".invalid", "email": Name + "@" + Name + ".invalid",
	"date": "2000-01-01", "date-time": "2000-01-01T00:00:00Z", "duration": "1h", "uuid": "00000000-0000-4000-8000-000000000000",
	"ipv4": "192.0.2.1", "ipv6": "2001:db8::1", "cidr": "192.0.2.0/24",
}

// least is the smallest value that is likely to pass a schema.
func least(schema *apiextensionsv1.JSONSchemaProps) json.RawMessage {
	switch {
	case schema.Default != nil:
		return schema.Default.Raw
	case len(schema.Enum) > 0 && schema.Enum[0].Raw != nil:
		return schema.Enum[0].Raw
	case schema.Type == "string" && formatted[schema.Format] != "":
		return encode(formatted[schema.Format])
	case schema.Type == "string":
		return encode(Name[:max(0, min(int64(len(Name)), ptr.Deref(schema.MaxLength, math.MaxInt64)))])
	case schema.Type == "integer" || schema.Type == "number" || schema.XIntOrString:
		return encode(min(max(1, ptr.Deref(schema.Minimum, 0)+1), ptr.Deref(schema.Maximum, math.MaxInt32)))
	case schema.Type == "boolean":
		return encode(false)
	case schema.Type == "array" && schema.Items != nil && schema.Items.Schema != nil:
		return encode([]json.RawMessage{least(schema.Items.Schema)})
	}
	return encode(requiredFields(schema))
}

// encode takes only values that this package built, which always encode.
func encode[T any](value T) []byte {
	data, _ := json.Marshal(value)
	return data
}
