package finding

// Reason is a stable name for a root cause.
type Reason string

// The reasons, by the hop that gives them. The [Catalogue] describes each.
const (
	ObjectNotFound       Reason = "ObjectNotFound"
	CABundleMissing      Reason = "CABundleMissing"
	CABundleInvalid      Reason = "CABundleInvalid"
	CABundleExpired      Reason = "CABundleExpired"
	SecretNotFound       Reason = "SecretNotFound"
	IngressClassNotFound Reason = "IngressClassNotFound"
	NoAddress            Reason = "NoAddress"
	SelfLockOut          Reason = "SelfLockOut"
	ReferenceNotFound    Reason = "ReferenceNotFound"
	RouteConflict        Reason = "RouteConflict"

	NoMatchingParent           Reason = "NoMatchingParent"
	NotAllowedByListeners      Reason = "NotAllowedByListeners"
	NoMatchingListenerHostname Reason = "NoMatchingListenerHostname"
	GatewayNotProgrammed       Reason = "GatewayNotProgrammed"
	RouteRejected              Reason = "RouteRejected"
	NotReconciled              Reason = "NotReconciled"
	NoStatus                   Reason = "NoStatus"

	ControllerNotReady Reason = "ControllerNotReady"
	RouteNotServed     Reason = "RouteNotServed"

	NoBackend           Reason = "NoBackend"
	RefNotPermitted     Reason = "RefNotPermitted"
	ServiceNotFound     Reason = "ServiceNotFound"
	ServiceHeadless     Reason = "ServiceHeadless"
	ServicePortNotFound Reason = "ServicePortNotFound"

	SelectorMatchesNoPods Reason = "SelectorMatchesNoPods"
	PodsNotReady          Reason = "PodsNotReady"
	TargetPortNotFound    Reason = "TargetPortNotFound"
	NoEndpoints           Reason = "NoEndpoints"
	ScaledToZero          Reason = "ScaledToZero"
	RolloutUnderWay       Reason = "RolloutUnderWay"

	ConnectionRefused         Reason = "ConnectionRefused"
	UnreachableFromAPIServer  Reason = "UnreachableFromAPIServer"
	UnreachableFromController Reason = "UnreachableFromController"
	BlockedByNetworkPolicy    Reason = "BlockedByNetworkPolicy"

	NotTLS                  Reason = "NotTLS"
	UnexpectedTLS           Reason = "UnexpectedTLS"
	TLSHandshakeFailed      Reason = "TLSHandshakeFailed"
	CertificateExpired      Reason = "CertificateExpired"
	CertificateNotYetValid  Reason = "CertificateNotYetValid"
	CertificateExpiring     Reason = "CertificateExpiring"
	CertificateNameMismatch Reason = "CertificateNameMismatch"
	CertificateUntrusted    Reason = "CertificateUntrusted"
	CertificateInvalid      Reason = "CertificateInvalid"

	PathNotFound    Reason = "PathNotFound"
	ResponseTimeout Reason = "ResponseTimeout"
	BadResponse     Reason = "BadResponse"
	DiscoveryFailed Reason = "DiscoveryFailed"

	NEGAnnotationInvalid Reason = "NEGAnnotationInvalid"
	NEGStatusMissing     Reason = "NEGStatusMissing"
	NEGStatusStale       Reason = "NEGStatusStale"

	Forbidden Reason = "Forbidden"
)
