package refs

import (
	"bytes"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/internal/resource"
)

// Conversions are CustomResourceDefinitions, which may name a conversion webhook.
var Conversions = &Kind{
	Type: resource.Type{
		GroupVersionResource: apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"),
		Kind:                 "CustomResourceDefinition",
		ShortNames:           []string{"crd", "crds"},
		New:                  func() resource.Object { return &apiextensionsv1.CustomResourceDefinition{} },
		Skip:                 resource.Fields{2: {7: {4: nil}}}, // spec.versions.schema
		PageSize:             250,
	},
	describe: func(o resource.Object, r *Referrer) {
		describeConversion(o.(*apiextensionsv1.CustomResourceDefinition), r)
	},
}

// conversionTimeout is fixed in the API server.
const conversionTimeout = 30 * time.Second

// Conversion is the part of a call that is particular to a conversion webhook.
type Conversion struct {
	schema.GroupResource
	Kind          string
	Namespaced    bool
	ReviewVersion string
	// Storage is the version that new objects are stored in.
	Storage string
	// Served lists the versions that clients may ask for.
	Served []string
	// Other is a served or once stored version that is not Storage.
	Other string
}

func describeConversion(crd *apiextensionsv1.CustomResourceDefinition, referrer *Referrer) {
	if !slices.ContainsFunc(crd.Status.Conditions, func(c apiextensionsv1.CustomResourceDefinitionCondition) bool {
		return c.Type == apiextensionsv1.Established && c.Status == apiextensionsv1.ConditionTrue
	}) {
		referrer.Unsettled = "is not established"
	}
	referrer.DefinesNamespaced = crd.Spec.Scope == apiextensionsv1.NamespaceScoped
	spec := crd.Spec.Conversion
	if spec == nil || spec.Strategy != apiextensionsv1.WebhookConverter || spec.Webhook == nil || spec.Webhook.ClientConfig == nil {
		return
	}
	conversion := &Conversion{
		GroupResource: schema.GroupResource{Group: crd.Spec.Group, Resource: crd.Spec.Names.Plural},
		Kind:          crd.Spec.Names.Kind,
		Namespaced:    referrer.DefinesNamespaced,
		ReviewVersion: reviewVersion(spec.Webhook.ConversionReviewVersions),
	}
	for _, version := range crd.Spec.Versions {
		if version.Storage {
			conversion.Storage = version.Name
		}
		if version.Served {
			conversion.Served = append(conversion.Served, version.Name)
		}
	}
	for _, version := range slices.Concat(conversion.Served, crd.Status.StoredVersions) {
		if conversion.Other == "" && version != conversion.Storage {
			conversion.Other = version
		}
	}

	client := spec.Webhook.ClientConfig
	ref := &Reference{
		Field: "spec.conversion.webhook.clientConfig",
		URL:   ptr.Deref(client.URL, ""),
		// Unlike admission, conversion takes a blank bundle for an empty one.
		Call: newCall(bytes.TrimSpace(client.CABundle), conversionTimeout),
	}
	ref.Call.Conversion = conversion
	if service := client.Service; service != nil {
		ref.callService(service.Namespace, service.Name, service.Port, service.Path)
	}
	if conversion.Other == "" || len(conversion.Served) == 0 {
		ref.Unused = "no version that is served or stored needs converting"
	}
	referrer.add(ref)
}
