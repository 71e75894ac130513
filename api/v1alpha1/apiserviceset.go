package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// APIServiceSet lists APIServices to register once their backends are ready.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=State,type=string,JSONPath=`.spec.managementState`
// +kubebuilder:printcolumn:name=Available,type=string,JSONPath=`.status.conditions[?(@.type=="APIServicesAvailable")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="APIServicesAvailable")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="APIServicesAvailable")].message`
type APIServiceSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:default={}
	Spec   APIServiceSetSpec   `json:"spec,omitempty"`
	Status APIServiceSetStatus `json:"status,omitzero,omitempty"`
}

// APIServiceSetList is a list of APIServiceSets.
//
// +kubebuilder:object:root=true
type APIServiceSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []APIServiceSet `json:"items"`
}

// ManagementState says what the controller does with a set.
type ManagementState string

// The states that the controller knows.
const (
	Managed   ManagementState = "Managed"
	Unmanaged ManagementState = "Unmanaged"
	Removed   ManagementState = "Removed"
)

// APIServicesAvailable is the type of a set's one condition.
const APIServicesAvailable = "APIServicesAvailable"

// The reasons of APIServicesAvailable. It is True only with ReasonAsExpected.
const (
	ReasonAsExpected                = "AsExpected"
	ReasonErrorCheckingPrecondition = "ErrorCheckingPrecondition"
	ReasonPreconditionNotReady      = "PreconditionNotReady"
	ReasonError                     = "Error"
	ReasonRemoved                   = "Removed"
)

// APIServiceSetSpec is the desired state of a set.
type APIServiceSetSpec struct {
	// Managed registers the APIServices and repairs them. Unmanaged touches nothing, even when the set is deleted.
	// Removed deletes those that the set created. Any other value changes nothing, and gives a warning event.
	// +kubebuilder:default=Managed
	// +kubebuilder:validation:MaxLength=256
	ManagementState ManagementState `json:"managementState,omitempty"`

	// The APIServices, each named <version>.<group>.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.spec.version == b.spec.version && a.spec.group == b.spec.group))",message="each group and version may be listed once"
	APIServices []APIServiceTemplate `json:"apiServices,omitempty"`
}

// APIServiceTemplate describes one APIService.
type APIServiceTemplate struct {
	Metadata TemplateMetadata `json:"metadata,omitzero,omitempty"`
	Spec     APIServiceSpec   `json:"spec"`
	// Takes over an existing APIService that has no other owner, and the same Service, port and insecureSkipTLSVerify.
	// It keeps its caBundle. The set never deletes it, and releases it instead.
	Adopt bool `json:"adopt,omitempty"`
}

// Name returns the APIService's name, which is <version>.<group>.
func (t *APIServiceTemplate) Name() string { return t.Spec.Version + "." + t.Spec.Group }

// TemplateMetadata holds labels and annotations for the APIService. Those that others add are kept.
type TemplateMetadata struct {
	// +kubebuilder:validation:XValidation:rule="!('kube-aggregator.kubernetes.io/automanaged' in self)",message="the automanaged label belongs to the API server"
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// APIServiceSpec has the fields of an APIService's spec, and the API server's rules for them.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.insecureSkipTLSVerify) && self.insecureSkipTLSVerify && has(self.caBundle) && size(self.caBundle) > 0)",message="insecureSkipTLSVerify may not be true with a caBundle"
// +kubebuilder:validation:XValidation:rule="has(self.service) || !(has(self.insecureSkipTLSVerify) && self.insecureSkipTLSVerify || has(self.caBundle) && size(self.caBundle) > 0)",message="caBundle and insecureSkipTLSVerify need a service"
// +kubebuilder:validation:XValidation:rule="size(self.group) > 0 || self.version == 'v1'",message="only v1 may have an empty group"
type APIServiceSpec struct {
	// The backend. Without one, the API server serves the API itself.
	Service *ServiceReference `json:"service,omitempty"`
	// +kubebuilder:default=""
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$`
	Group string `json:"group,omitempty"`
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z]([-a-z0-9]*[a-z0-9])?$`
	Version               string `json:"version"`
	InsecureSkipTLSVerify bool   `json:"insecureSkipTLSVerify,omitempty"`
	// The CAs, in PEM, that sign the backend's certificate. Leave it out for an injector to fill in.
	CABundle []byte `json:"caBundle,omitempty"`
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=20000
	GroupPriorityMinimum int32 `json:"groupPriorityMinimum"`
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	VersionPriority int32 `json:"versionPriority"`
}

// ServiceReference names a port of a Service.
type ServiceReference struct {
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
	// 443 if left out.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port *int32 `json:"port,omitempty"`
}

// APIServiceSetStatus is the observed state of a set. It is updated only while the set is Managed or Removed.
type APIServiceSetStatus struct {
	// The generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// The APIServices that the set registered or adopted, and still owns.
	// +listType=map
	// +listMapKey=name
	Owned []OwnedAPIService `json:"owned,omitempty"`
}

// OwnedAPIService identifies an APIService. The UID distinguishes it from a later one of the same name.
type OwnedAPIService struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
	// Set if the APIService was there before the set took it over.
	Adopted bool `json:"adopted,omitempty"`
}
