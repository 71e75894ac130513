package lab

import (
	"context"
	"encoding/json"
	"errors"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
)

// IngressAddress is the address in an Ingress's status. Nothing answers there.
const IngressAddress = "192.0.2.10"

func (a *App) planReferrers() {
	a.Webhooks = []admissionregistrationv1.ValidatingWebhook{a.planWebhook()}
	a.CRD = a.planCRD()
	a.APIService = &apiregistrationv1.APIService{
		ObjectMeta: metav1.ObjectMeta{Name: "v1." + a.Domain()},
		Spec:       apiregistrationv1.APIServiceSpec{Group: a.Domain(), Version: "v1", GroupPriorityMinimum: 100, VersionPriority: 100},
	}
	a.Ingress = a.planIngress()
	a.IngressClass = &networkingv1.IngressClass{
		ObjectMeta: metav1.ObjectMeta{Name: a.Name},
		Spec:       networkingv1.IngressClassSpec{Controller: "example.com/ingress"},
	}
	a.Sample = &corev1.ConfigMap{ObjectMeta: a.Meta("sample")}
	if a.Kind == Conversion {
		a.Sample = a.widget("v1")
	}
}

func (a *App) planWebhook() admissionregistrationv1.ValidatingWebhook {
	return admissionregistrationv1.ValidatingWebhook{
		Name: a.Domain(),
		Rules: []admissionregistrationv1.RuleWithOperations{{
			Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Create},
			Rule: admissionregistrationv1.Rule{
				APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"},
				// A namespace selector alone does not spare cluster-scoped objects.
				Scope: new(admissionregistrationv1.NamespacedScope),
			},
		}},
		NamespaceSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: a.Name}},
		SideEffects:             new(admissionregistrationv1.SideEffectClassNone),
		AdmissionReviewVersions: []string{"v1"},
	}
}

// planCRD stores the preferred version, so that the garbage collector's watch
// needs no conversion and a dead converter disturbs no other app.
func (a *App) planCRD() *apiextensionsv1.CustomResourceDefinition {
	anything := &apiextensionsv1.CustomResourceValidation{
		OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
	}
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "widgets." + a.Domain()},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: a.Domain(),
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "Widget", Plural: "widgets"},
			Scope: apiextensionsv1.NamespaceScoped,
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{
				{Name: "v1", Served: true, Storage: true, Schema: anything},
				{Name: "v1beta1", Served: true, Schema: anything},
			},
			Conversion: &apiextensionsv1.CustomResourceConversion{
				Strategy: apiextensionsv1.WebhookConverter,
				Webhook:  &apiextensionsv1.WebhookConversion{ConversionReviewVersions: []string{"v1"}},
			},
		},
	}
}

func (a *App) widget(version string) Object {
	widget := &unstructured.Unstructured{}
	widget.SetAPIVersion(a.Domain() + "/" + version)
	widget.SetKind("Widget")
	widget.SetNamespace(a.Name)
	widget.SetName("sample")
	return widget
}

func (a *App) planIngress() *networkingv1.Ingress {
	paths := &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{{
		Path: "/", PathType: new(networkingv1.PathTypePrefix),
		Backend: networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{
			Name: a.Name, Port: networkingv1.ServiceBackendPort{Number: a.protocol().servicePort},
		}},
	}}}
	return &networkingv1.Ingress{
		ObjectMeta: a.Meta(a.Name),
		Spec: networkingv1.IngressSpec{
			IngressClassName: new(a.Name),
			Rules:            []networkingv1.IngressRule{{Host: a.Domain(), IngressRuleValue: networkingv1.IngressRuleValue{HTTP: paths}}},
		},
		Status: networkingv1.IngressStatus{LoadBalancer: networkingv1.IngressLoadBalancerStatus{
			Ingress: []networkingv1.IngressLoadBalancerIngress{{IP: IngressAddress}},
		}},
	}
}

// Referrer returns the object that CreateReferrer creates.
func (a *App) Referrer() Object { return a.ReferrerOf(a.Kind) }

// ReferrerOf returns a referrer of any kind for the app's backend, as Ref
// stands now. Add it to Extra for an app with several referrers.
func (a *App) ReferrerOf(kind Kind) Object {
	var referrer Object
	switch kind {
	case Validating:
		referrer = &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: a.Name}, Webhooks: a.webhooks()}
	case Mutating:
		referrer = &admissionregistrationv1.MutatingWebhookConfiguration{
			ObjectMeta: metav1.ObjectMeta{Name: a.Name}, Webhooks: recast[[]admissionregistrationv1.MutatingWebhook](a.webhooks()),
		}
	case APIService:
		service := a.APIService.DeepCopy()
		service.Spec.Service = &apiregistrationv1.ServiceReference{Namespace: a.Ref.Namespace, Name: a.Ref.Service, Port: new(a.Ref.Port)}
		service.Spec.CABundle = a.Ref.CABundle
		referrer = service
	case Conversion:
		crd := a.CRD.DeepCopy()
		crd.Spec.Conversion.Webhook.ClientConfig = recast[*apiextensionsv1.WebhookClientConfig](a.Ref.clientConfig())
		referrer = crd
	case Ingress:
		referrer = a.Ingress.DeepCopy()
	}
	if a.Annotations != nil {
		referrer.SetAnnotations(a.Annotations)
	}
	return referrer
}

func (a *App) webhooks() (hooks []admissionregistrationv1.ValidatingWebhook) {
	for _, hook := range a.Webhooks {
		hook.ClientConfig = a.Ref.clientConfig()
		hooks = append(hooks, *hook.DeepCopy())
	}
	return hooks
}

func (r Ref) clientConfig() admissionregistrationv1.WebhookClientConfig {
	if r.URL != "" {
		return admissionregistrationv1.WebhookClientConfig{URL: &r.URL, CABundle: r.CABundle}
	}
	service := &admissionregistrationv1.ServiceReference{Namespace: r.Namespace, Name: r.Service, Port: &r.Port}
	if r.Path != "" {
		service.Path = &r.Path
	}
	return admissionregistrationv1.WebhookClientConfig{Service: service, CABundle: r.CABundle}
}

// recast converts between API types that have the same JSON.
func recast[T any](from any) (to T) {
	utilruntime.Must(json.Unmarshal(must(json.Marshal(from)), &to))
	return to
}

// CreateReferrer creates the referrer, with an Ingress's class, and with one
// stored object for a CRD unless Sample is nil.
func (a *App) CreateReferrer(ctx context.Context) error {
	if a.Kind == Ingress && a.IngressClass != nil {
		if err := a.Create(ctx, a.IngressClass); err != nil {
			return err
		}
	}
	if err := a.Create(ctx, a.Referrer()); err != nil || a.Kind != Conversion {
		return err
	}
	return a.storeSample(ctx)
}

// storeSample needs no converter, and Remove no note of it: it goes with its CRD.
func (a *App) storeSample(ctx context.Context) error {
	if err := a.CreateNamespace(ctx); err != nil {
		return err
	}
	return Eventually(ctx, func(ctx context.Context) error {
		crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: a.CRD.Name}}
		if err := a.lab.Get(ctx, crd); err != nil {
			return err
		}
		established := apihelpers.FindCRDCondition(crd, apiextensionsv1.Established)
		switch {
		case established != nil && established.Reason == "InvalidCABundle":
			return nil // it will never be served
		case established == nil || established.Status != apiextensionsv1.ConditionTrue:
			return errors.New("the CRD is not established")
		case a.Sample == nil:
			return nil
		}
		return a.lab.Create(ctx, a.Sample)
	})
}
