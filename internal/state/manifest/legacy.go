package manifest

import (
	networkingv1 "k8s.io/api/networking/v1"
	networkingv1beta1 "k8s.io/api/networking/v1beta1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// decodeLegacyIngress converts either v1beta1 Ingress, which are alike, so that nothing past here knows of them.
func decodeLegacyIngress(o object) (*networkingv1.Ingress, error) {
	old, err := decode(o, func() *networkingv1beta1.Ingress { return &networkingv1beta1.Ingress{} })
	ingress := &networkingv1.Ingress{ObjectMeta: old.ObjectMeta, Spec: networkingv1.IngressSpec{IngressClassName: old.Spec.IngressClassName}}
	if old.Spec.Backend != nil {
		ingress.Spec.DefaultBackend = new(convertBackend(*old.Spec.Backend))
	}
	for _, entry := range old.Spec.TLS {
		ingress.Spec.TLS = append(ingress.Spec.TLS, networkingv1.IngressTLS(entry))
	}
	for _, oldRule := range old.Spec.Rules {
		rule := networkingv1.IngressRule{Host: oldRule.Host}
		if oldRule.HTTP != nil {
			rule.HTTP = &networkingv1.HTTPIngressRuleValue{}
			for _, path := range oldRule.HTTP.Paths {
				rule.HTTP.Paths = append(rule.HTTP.Paths, networkingv1.HTTPIngressPath{Path: path.Path, Backend: convertBackend(path.Backend)})
			}
		}
		ingress.Spec.Rules = append(ingress.Spec.Rules, rule)
	}
	return ingress, err
}

func convertBackend(old networkingv1beta1.IngressBackend) networkingv1.IngressBackend {
	if old.ServiceName == "" {
		return networkingv1.IngressBackend{Resource: old.Resource}
	}
	service := &networkingv1.IngressServiceBackend{Name: old.ServiceName, Port: networkingv1.ServiceBackendPort{Number: old.ServicePort.IntVal}}
	if old.ServicePort.Type == intstr.String {
		service.Port.Name = old.ServicePort.StrVal
	}
	return networkingv1.IngressBackend{Service: service}
}
