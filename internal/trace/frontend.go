package trace

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/probe/sample"
)

// Frontend is one way in which visitors reach a reference: a host, at a controller.
type Frontend struct {
	Controller ControllerSearch
	// Host may be a wildcard, or empty for any.
	Host string
	// TLS is set where visitors use it.
	TLS bool
	// OwnCertificate is set where the objects give the host a certificate, and BadCertificate if that has a result of its own.
	OwnCertificate, BadCertificate bool
	// Unready is set where another result says that the controller does not serve the rule, so that a request would add nothing.
	Unready bool
}

// ControllerSearch says how to find the pods of an ingress controller or a gateway.
type ControllerSearch struct {
	// Named is the value of the annotation that names its Service. It overrides the rest.
	Named string
	// Gateway is the Gateway whose Service may be labelled with its name. It is empty for other kinds.
	Gateway types.NamespacedName
	// Usual is the name that the controller's Service has if it was installed in the usual way, or empty.
	Usual types.NamespacedName
	// Addresses are those of the status, separated by spaces.
	Addresses string
	// PlainPort and TLSPort are the ports at those addresses. One that is not used is zero.
	PlainPort, TLSPort int32
	// PodPorts is set where the ports may be those of the controller's pods, and not of its Service.
	PodPorts bool
}

// BackendTLS says whether a controller speaks TLS to a backend.
type BackendTLS int

// The answers.
const (
	// PlainBackend means that nothing in the referrer asks for TLS.
	PlainBackend BackendTLS = iota
	// MaybeTLSBackend means that something may.
	MaybeTLSBackend
	TLSBackend
)

// Delivery says which requests a controller passes to a reference's backend, and how.
type Delivery struct {
	// Protocol is TCP where plumb may only open a connection.
	Protocol probe.Protocol
	// Host tells the referrer's rules apart by their host. It is empty where all have the same.
	Host string
	// Prefixes and Exact are the paths that a request without headers or a query matches.
	// For gRPC, a prefix is a method that does nothing.
	Prefixes, Exact []string
	TLS             BackendTLS

	// Shared is set where a request may go to another backend of the same rule.
	Shared bool
	// Indirect is set where no plain request through the controller is sure to match the rule, as for a canary.
	Indirect bool
	// Customized is set where an annotation or a filter may change the request or its answer.
	Customized bool
}

// ExampleHost returns a host name that matches a rule's host, which may be a wildcard, or empty for any host.
func ExampleHost(host string) string {
	if host == "" || host == "*" {
		host = "*.invalid"
	}
	return strings.Replace(host, "*", sample.Name, 1)
}
