package apicall

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
)

// How long the API server waits for an answer. Only an admission webhook can ask for another time.
const (
	defaultWebhookSeconds = 10
	conversionTimeout     = 30 * time.Second
	discoveryTimeout      = 5 * time.Second
)

func decodeCall(caBundle []byte, timeout time.Duration) *refs.Call {
	return &refs.Call{
		Timeout:     timeout,
		HasBundle:   len(caBundle) > 0,
		Placeholder: len(caBundle) > 0 && len(bytes.TrimSpace(caBundle)) <= 2,
		Bundle:      slices.Collect(refs.Certificates(caBundle)),
	}
}

func setService(ref *refs.Reference, namespace, name string, port *int32, path *string) {
	ref.Service = types.NamespacedName{Namespace: namespace, Name: name}
	ref.Port = intstr.FromInt32(ptr.Deref(port, refs.DefaultPort))
	ref.Call.Path = ptr.Deref(path, "")
}

// injector returns the annotation that asks for the caBundle to be filled in, as key=value.
func injector(annotations map[string]string) string {
	for _, key := range []string{
		injectFromCertificate,
		injectFromSecret,
		"cert-manager.io/inject-apiserver-ca",
		"service.beta.openshift.io/inject-cabundle",
		"service.alpha.openshift.io/inject-cabundle",
	} {
		if value, ok := annotations[key]; ok {
			return key + "=" + value
		}
	}
	return ""
}

// reviewVersion is the first of a webhook's versions that the API server can send.
func reviewVersion(accepted []string) string {
	for _, version := range accepted {
		if version == "v1" || version == "v1beta1" {
			return version
		}
	}
	return "v1"
}

func decodeValidatingWebhooks(configuration *registrationv1.ValidatingWebhookConfiguration, referrer *refs.Referrer) {
	for i, hook := range configuration.Webhooks {
		referrer.Add(decodeWebhook(i, hook, false))
	}
}

func decodeMutatingWebhooks(configuration *registrationv1.MutatingWebhookConfiguration, referrer *refs.Referrer) {
	for i, h := range configuration.Webhooks {
		referrer.Add(decodeWebhook(i, registrationv1.ValidatingWebhook{
			Name: h.Name, ClientConfig: h.ClientConfig, Rules: h.Rules, FailurePolicy: h.FailurePolicy,
			NamespaceSelector: h.NamespaceSelector, ObjectSelector: h.ObjectSelector, SideEffects: h.SideEffects,
			TimeoutSeconds: h.TimeoutSeconds, AdmissionReviewVersions: h.AdmissionReviewVersions,
			MatchConditions: h.MatchConditions,
		}, true))
	}
}

func decodeWebhook(index int, hook registrationv1.ValidatingWebhook, mutating bool) *refs.Reference {
	timeout := time.Duration(ptr.Deref(hook.TimeoutSeconds, defaultWebhookSeconds)) * time.Second
	ref := &refs.Reference{
		Field:   fmt.Sprintf("webhooks[%d].clientConfig", index),
		Subject: hook.Name,
		URL:     ptr.Deref(hook.ClientConfig.URL, ""),
		Call:    decodeCall(hook.ClientConfig.CABundle, timeout),
		Limit:   productLimit(hook.Name),
	}
	if service := hook.ClientConfig.Service; service != nil {
		setService(ref, service.Namespace, service.Name, service.Port, service.Path)
	}
	ref.Call.Admission = refs.NewAdmission(hook)
	ref.Call.Admission.Mutating, ref.Call.Admission.ReviewVersion = mutating, reviewVersion(hook.AdmissionReviewVersions)
	if len(hook.Rules) == 0 {
		ref.Unused = "the webhook has no rules"
	} else if !ref.Call.Admission.InterceptsAnything() {
		ref.Unused = "its rules name only " + registrationv1.GroupName + ", whose objects the API server shows to no webhook"
	}
	return ref
}

func decodeAPIService(api *apiregistrationv1.APIService, referrer *refs.Referrer) {
	ref := &refs.Reference{Field: "spec.service"}
	referrer.Add(ref)
	service := api.Spec.Service
	if service == nil {
		return
	}
	aggregation := refs.NewAggregation(api)
	ref.Call = decodeCall(api.Spec.CABundle, discoveryTimeout)
	ref.Call.SkipVerify, ref.Call.Aggregation = api.Spec.InsecureSkipTLSVerify, aggregation
	setService(ref, service.Namespace, service.Name, service.Port, new(resource.Prefix(aggregation.GroupVersion)))
}

// crdScope is the Details of a CustomResourceDefinition.
type crdScope = apiextensionsv1.ResourceScope

func decodeCRD(crd *apiextensionsv1.CustomResourceDefinition, referrer *refs.Referrer) {
	established := func(c apiextensionsv1.CustomResourceDefinitionCondition) bool {
		return c.Type == apiextensionsv1.Established && c.Status == apiextensionsv1.ConditionTrue
	}
	if referrer.Unusable == "" && !slices.ContainsFunc(crd.Status.Conditions, established) {
		referrer.Unusable = "is not established"
	}
	referrer.Details = crd.Spec.Scope
	spec := ptr.Deref(crd.Spec.Conversion, apiextensionsv1.CustomResourceConversion{})
	if spec.Strategy != apiextensionsv1.WebhookConverter || spec.Webhook == nil || spec.Webhook.ClientConfig == nil {
		referrer.OnlyByName = true
		return
	}
	client := spec.Webhook.ClientConfig
	ref := &refs.Reference{
		Field: "spec.conversion.webhook.clientConfig",
		URL:   ptr.Deref(client.URL, ""),
		// Unlike admission, conversion takes a blank bundle for an empty one.
		Call: decodeCall(bytes.TrimSpace(client.CABundle), conversionTimeout),
	}
	conversion := decodeConversion(crd)
	ref.Call.Conversion = conversion
	if service := client.Service; service != nil {
		setService(ref, service.Namespace, service.Name, service.Port, service.Path)
	}
	if conversion.Other == "" || len(conversion.Served) == 0 {
		ref.Unused = "no version that is served or stored needs converting"
	}
	referrer.Add(ref)
}

func decodeConversion(crd *apiextensionsv1.CustomResourceDefinition) *refs.Conversion {
	conversion := &refs.Conversion{
		GroupResource: schema.GroupResource{Group: crd.Spec.Group, Resource: crd.Spec.Names.Plural},
		Kind:          crd.Spec.Names.Kind,
		Namespaced:    crd.Spec.Scope == apiextensionsv1.NamespaceScoped,
		ReviewVersion: reviewVersion(crd.Spec.Conversion.Webhook.ConversionReviewVersions),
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
	return conversion
}
