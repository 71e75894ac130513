package finding

import "time"

// Trace lists every hop and replica of a reference, including those that passed.
type Trace struct {
	// Hops are those that all replicas share, in order.
	Hops     []Hop     `json:"hops"`
	Replicas []Replica `json:"replicas,omitempty"`

	// Only plumb why fills in these fields, and only for a fault.
	Events   []Event   `json:"events,omitempty"`
	Policies []Policy  `json:"networkPolicies,omitempty"`
	Blocked  []Blocked `json:"blocked,omitempty"`
}

// Hop is one step of a trace.
type Hop struct {
	Name   string   `json:"name"`
	State  HopState `json:"state"`
	Detail string   `json:"detail,omitempty"`
}

// The hops that most references have. Connection, TLS and answer are checked for each replica.
const (
	HopBundle     = "caBundle"
	HopController = "controller"
	HopService    = "Service"
	HopPort       = "port"
	HopEndpoints  = "endpoints"
	HopConnection = "connection"
	HopTLS        = "TLS"
	HopAnswer     = "answer"
	HopCall       = "real call"
	HopRequest    = "request"
)

// HopState says how a hop went.
type HopState string

const (
	// Passed is a hop that plumb saw work.
	Passed HopState = "passed"
	// Failed is a hop at which requests fail.
	Failed HopState = "failed"
	// Risky is a hop that works now but is expected to fail.
	Risky HopState = "risky"
	// Unseen is a hop that plumb could not verify.
	Unseen HopState = "unseen"
	// Skipped is a hop that the trace did not reach, or that nothing uses.
	Skipped HopState = "skipped"
)

// Replica is one pod or address behind a Service's port.
type Replica struct {
	// Pod is empty for an endpoint that names none, and Address for a pod that has none yet.
	Pod     string   `json:"pod,omitempty"`
	Address string   `json:"address,omitempty"`
	Port    int32    `json:"port,omitempty"`
	Node    string   `json:"node,omitempty"`
	State   HopState `json:"state"`
	// Detail is its state according to the API objects, such as "ready".
	Detail string `json:"detail,omitempty"`
	// Hops is empty for a replica that was not probed.
	Hops []Hop `json:"hops,omitempty"`
}

// Event is a recent warning about an object in the trace.
type Event struct {
	// Object is as kubectl names it: "pod/api-0".
	Object   string    `json:"object"`
	Reason   string    `json:"reason"`
	Message  string    `json:"message"`
	Count    int32     `json:"count"`
	LastSeen time.Time `json:"lastSeen"`
}

// Policy is a NetworkPolicy that may block traffic from the API server to a pod.
type Policy struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Message   string `json:"message"`
}

// Blocked is an object that cannot make progress because of a fault.
type Blocked struct {
	Namespace string `json:"namespace,omitempty"`
	// Object is as kubectl names it: "deployment/api".
	Object  string `json:"object"`
	Message string `json:"message"`
}
