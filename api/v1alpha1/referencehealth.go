package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ReferenceHealthName is the name of the only ReferenceHealth.
const ReferenceHealthName = "cluster"

// The conditions of a ReferenceHealth. True means a fault.
const (
	ValidatingWebhookError = "ValidatingAdmissionWebhookConfigurationError"
	MutatingWebhookError   = "MutatingAdmissionWebhookConfigurationError"
	ConversionWebhookError = "CRDConversionWebhookConfigurationError"
)

// The reasons of those conditions when they are True.
const (
	// ReasonWebhookServiceNotFound means that every failing webhook's Service is missing.
	ReasonWebhookServiceNotFound = "WebhookServiceNotFound"
	// ReasonWebhookServiceConnectionError means that webhooks fail, and no Service is missing.
	ReasonWebhookServiceConnectionError = "WebhookServiceConnectionError"
	// ReasonWebhookServiceNotReady means that some Services are missing, and other webhooks fail too.
	ReasonWebhookServiceNotReady = "WebhookServiceNotReady"
)

// ReasonUnverified goes with the status Unknown: the controller could not read what it needs.
const ReasonUnverified = "Unverified"

// ReferenceHealth summarizes every reference to a Service in the cluster. The controller creates and writes it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,path=referencehealths,singular=referencehealth
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'cluster'",message="the only ReferenceHealth is named cluster"
// +kubebuilder:printcolumn:name=Healthy,type=integer,JSONPath=`.status.total.healthy`
// +kubebuilder:printcolumn:name=Idle,type=integer,priority=1,JSONPath=`.status.total.idle`
// +kubebuilder:printcolumn:name=Unverified,type=integer,JSONPath=`.status.total.unverified`
// +kubebuilder:printcolumn:name=At-Risk,type=integer,JSONPath=`.status.total.atRisk`
// +kubebuilder:printcolumn:name=Degraded,type=integer,JSONPath=`.status.total.degraded`
// +kubebuilder:printcolumn:name=Broken,type=integer,JSONPath=`.status.total.broken`
// +kubebuilder:printcolumn:name=Worst,type=string,JSONPath=`.status.worst`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ReferenceHealth struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Status ReferenceHealthStatus `json:"status,omitzero,omitempty"`
}

// ReferenceHealthList is a list of ReferenceHealths.
//
// +kubebuilder:object:root=true
type ReferenceHealthList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ReferenceHealth `json:"items"`
}

// ReferenceHealthStatus is the health of all references. Its size is bounded, however much is broken.
type ReferenceHealthStatus struct {
	// One condition for each kind of webhook. True means a fault, and the message has a line for each webhook.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// A line for each failing webhook with failurePolicy: Ignore. These set no condition to True.
	// +listType=atomic
	FailingOpen []string `json:"failingOpen,omitempty"`
	// The worst finding, in a few words.
	Worst string `json:"worst,omitempty"`
	// References of every kind, by verdict.
	Total Counts `json:"total,omitempty"`
	// +listType=map
	// +listMapKey=kind
	Kinds []KindSummary `json:"kinds,omitempty"`
}

// Counts are numbers of references by verdict.
type Counts struct {
	Healthy    int32 `json:"healthy"`
	Idle       int32 `json:"idle"`
	Unverified int32 `json:"unverified"`
	AtRisk     int32 `json:"atRisk"`
	Degraded   int32 `json:"degraded"`
	Broken     int32 `json:"broken"`
}

// MaxFindings is how many findings are listed for one kind.
const MaxFindings = 20

// KindSummary summarizes one kind of referring object.
type KindSummary struct {
	Kind   string `json:"kind"`
	Counts `json:",inline"`
	// The worst references that are Unverified or worse.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	Findings []Finding `json:"findings,omitempty"`
	// How many further findings were left out of the list.
	Omitted int32 `json:"omitted,omitempty"`
}

// Finding is a short form of a result of plumb check.
type Finding struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// A webhook's name, or an Ingress's host and path.
	Subject string `json:"subject,omitempty"`
	// +kubebuilder:validation:Enum=Unverified;AtRisk;Degraded;Broken
	Verdict string `json:"verdict"`
	// The root cause, which plumb explain describes.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Set when the annotation kubeplumb.io/ignore lists the reason.
	Ignored bool `json:"ignored,omitempty"`
}
