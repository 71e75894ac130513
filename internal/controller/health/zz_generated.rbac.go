// Code generated from internal/kinds by make generate. DO NOT EDIT.

package health

// +kubebuilder:rbac:roleName=health,groups="admissionregistration.k8s.io",resources=mutatingwebhookconfigurations;validatingwebhookconfigurations,verbs=list;watch
// +kubebuilder:rbac:roleName=health,groups="apiextensions.k8s.io",resources=customresourcedefinitions,verbs=list;watch
// +kubebuilder:rbac:roleName=health,groups="apiregistration.k8s.io",resources=apiservices,verbs=list;watch
// +kubebuilder:rbac:roleName=health,groups="gateway.networking.k8s.io",resources=backendtlspolicies;gateways;grpcroutes;httproutes;listenersets;referencegrants;tcproutes;tlsroutes;udproutes,verbs=list;watch
// +kubebuilder:rbac:roleName=health,groups="networking.k8s.io",resources=ingressclasses;ingresses;networkpolicies,verbs=list;watch
// +kubebuilder:rbac:roleName=health,groups="route.openshift.io",resources=routes,verbs=list;watch
// +kubebuilder:rbac:roleName=health,groups="traefik.containo.us",resources=middlewares;tlsoptions,verbs=list;watch
// +kubebuilder:rbac:roleName=health,groups="traefik.io",resources=middlewares;tlsoptions;tlsstores,verbs=list;watch
