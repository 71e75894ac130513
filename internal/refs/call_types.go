package refs

import (
	registrationv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/kubeplumb/plumb/internal/resource"
)

// The resources whose references have a [Call]. Package apicall checks them. They are here because probes read them too.
var (
	ValidatingWebhooks = &resource.Type{
		GroupVersionResource: registrationv1.SchemeGroupVersion.WithResource("validatingwebhookconfigurations"),
		Kind:                 "ValidatingWebhookConfiguration",
		New:                  func() resource.Object { return &registrationv1.ValidatingWebhookConfiguration{} },
	}
	MutatingWebhooks = &resource.Type{
		GroupVersionResource: registrationv1.SchemeGroupVersion.WithResource("mutatingwebhookconfigurations"),
		Kind:                 "MutatingWebhookConfiguration",
		New:                  func() resource.Object { return &registrationv1.MutatingWebhookConfiguration{} },
	}
	APIServices = &resource.Type{
		GroupVersionResource: apiregistrationv1.SchemeGroupVersion.WithResource("apiservices"),
		Kind:                 "APIService",
		New:                  func() resource.Object { return &apiregistrationv1.APIService{} },
	}
	CRDs = &resource.Type{
		GroupVersionResource: apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"),
		Kind:                 "CustomResourceDefinition",
		ShortNames:           []string{"crd", "crds"},
		New:                  func() resource.Object { return &apiextensionsv1.CustomResourceDefinition{} },
		Skip:                 resource.Fields{2: {7: {4: nil}}}, // spec.versions.schema
		PageSize:             250,
	}
)
