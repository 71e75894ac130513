package openshift

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// The types in this file have only the fields that plumb reads, which spares it OpenShift's API module.

// Route is a route.openshift.io/v1 Route.
//
// +kubebuilder:object:root=true
type Route struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   RouteSpec   `json:"spec"`
	Status RouteStatus `json:"status"`
}

// RouteSpec says which requests go to which Services.
//
// +kubebuilder:object:generate=true
type RouteSpec struct {
	Host              string     `json:"host"`
	Path              string     `json:"path"`
	To                Backend    `json:"to"`
	AlternateBackends []Backend  `json:"alternateBackends"`
	Port              *RoutePort `json:"port"`
	TLS               *TLS       `json:"tls"`
	WildcardPolicy    string     `json:"wildcardPolicy"`
}

// Backend is a Service and its share of the requests.
//
// +kubebuilder:object:generate=true
type Backend struct {
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Weight *int32 `json:"weight"`
}

// RoutePort chooses among the ports of each backend's endpoints.
type RoutePort struct {
	TargetPort intstr.IntOrString `json:"targetPort"`
}

// TLS says where TLS ends, and with which certificate.
//
// +kubebuilder:object:generate=true
type TLS struct {
	Termination         string                       `json:"termination"`
	Certificate         string                       `json:"certificate"`
	Key                 string                       `json:"key"`
	ExternalCertificate *corev1.LocalObjectReference `json:"externalCertificate"`

	CACertificate                 string `json:"caCertificate"`
	InsecureEdgeTerminationPolicy string `json:"insecureEdgeTerminationPolicy"`
}

// RouteStatus has an entry for each router that has seen the Route.
//
// +kubebuilder:object:generate=true
type RouteStatus struct {
	Ingress []RouterStatus `json:"ingress"`
}

// RouterStatus is what one router says of the Route.
//
// +kubebuilder:object:generate=true
type RouterStatus struct {
	Host                    string      `json:"host"`
	RouterName              string      `json:"routerName"`
	RouterCanonicalHostname string      `json:"routerCanonicalHostname"`
	Conditions              []Condition `json:"conditions"`
}

// Condition is one of a router's conditions. It names no generation.
type Condition struct {
	Type    string                 `json:"type"`
	Status  corev1.ConditionStatus `json:"status"`
	Reason  string                 `json:"reason"`
	Message string                 `json:"message"`
}
