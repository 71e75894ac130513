// Package negspec reads what a cluster's objects say about Google Cloud network
// endpoint groups (NEGs), in the formats of ingress-gce. It knows no cloud.
package negspec

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeplumb/plumb/internal/text"
)

const (
	// Annotation is how a Service asks for NEGs.
	Annotation = "cloud.google.com/neg"
	// StatusAnnotation names the NEGs that a Service has.
	StatusAnnotation = "cloud.google.com/neg-status"
	// Gate is the readiness gate that waits for the load balancer.
	Gate corev1.PodConditionType = "cloud.google.com/load-balancer-neg-ready"
)

// Request is a parsed Annotation.
type Request struct {
	Ingress bool `json:"ingress"`
	Exposed map[int32]struct {
		Name string `json:"name"`
	} `json:"exposed_ports"`
	// Zones is accepted and has no effect, as in ingress-gce by default.
	Zones []string `json:"zones"`

	// unknownKey describes a key that ingress-gce would silently ignore.
	unknownKey string
}

// Parse reads the value of an Annotation.
func Parse(value string) (Request, error) {
	var request Request
	if err := json.Unmarshal([]byte(value), &request); err != nil {
		return Request{}, fmt.Errorf("the annotation %s is malformed: %s", Annotation, describeJSONError(err))
	}
	strict := json.NewDecoder(strings.NewReader(value))
	strict.DisallowUnknownFields()
	if err := strict.Decode(&Request{}); err != nil {
		request.unknownKey = fmt.Sprintf("the annotation %s has an %s", Annotation, text.Clip(strings.TrimPrefix(err.Error(), "json: ")))
	}
	if err := request.checkNames(); err != nil {
		return Request{}, fmt.Errorf("the annotation %s %w", Annotation, err)
	}
	return request, nil
}

// AsksForNothing reports whether the request asks for no NEG, and has no typo that could hide one.
func (r Request) AsksForNothing() bool {
	return !r.Ingress && len(r.Exposed) == 0 && r.unknownKey == ""
}

func describeJSONError(err error) string {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !ok:
		return "invalid JSON: " + text.Clip(err.Error())
	case mismatch.Field == "":
		return "it is a JSON " + mismatch.Value + ", not an object"
	case strings.HasPrefix(mismatch.Value, "number ") && strings.HasPrefix(mismatch.Field, "exposed_ports"):
		return fmt.Sprintf("the key %q in exposed_ports is not a port number", text.Clip(strings.TrimPrefix(mismatch.Value, "number ")))
	}
	return fmt.Sprintf("%s cannot be a JSON %s", text.Clip(mismatch.Field), mismatch.Value)
}

func (r Request) checkNames() error {
	taken := map[string]int32{}
	for _, port := range slices.Sorted(maps.Keys(r.Exposed)) {
		name := r.Exposed[port].Name
		other, twice := taken[name]
		switch {
		case name == "":
		case r.Ingress:
			return fmt.Errorf(`gives port %d the custom name %q, which cannot go with "ingress": true`, port, text.Clip(name))
		case len(validation.IsDNS1035Label(name)) > 0:
			return fmt.Errorf("gives port %d the invalid name %q: "+
				"use 1 to 63 lower-case letters, digits and inner hyphens, starting with a letter", port, text.Clip(name))
		case twice:
			return fmt.Errorf("gives ports %d and %d the same name %q", other, port, name)
		}
		taken[name] = port
	}
	return nil
}

// Port is a port of a Service that is to have NEGs.
type Port struct {
	corev1.ServicePort
	// CustomName is empty where the NEGs' name is to be generated.
	CustomName string
}

// Selection is the result of matching a Request to one Service.
type Selection struct {
	// Ports are in order of number.
	Ports []Port
	// UnknownKey and UnknownIngressPort each describe a likely typo, which the Ports leave out.
	UnknownKey, UnknownIngressPort string
}

// Select matches the request to a Service's ports. backends are the ports named by Ingresses that get NEGs.
func (r Request) Select(ports []corev1.ServicePort, backends []intstr.IntOrString) (Selection, error) {
	chosen := map[int32]Port{}
	var unknown []string
	for _, number := range slices.Sorted(maps.Keys(r.Exposed)) {
		if port, found := FindPort(ports, intstr.FromInt32(number)); found {
			chosen[number] = Port{port, r.Exposed[number].Name}
		} else {
			unknown = append(unknown, strconv.Itoa(int(number)))
		}
	}
	if len(unknown) > 0 {
		return Selection{}, fmt.Errorf("the annotation %s exposes %s", Annotation, describeUnknownPorts(unknown, ports))
	}
	if !r.Ingress {
		backends = nil
	}
	for _, backend := range backends {
		if named, found := FindPort(ports, backend); found {
			// TCP and UDP ports of one number share a NEG.
			port, _ := FindPort(ports, intstr.FromInt32(named.Port))
			chosen[port.Port] = Port{ServicePort: port}
		} else {
			unknown = append(unknown, backend.String())
		}
	}
	selection := Selection{UnknownKey: r.unknownKey}
	for _, number := range slices.Sorted(maps.Keys(chosen)) {
		selection.Ports = append(selection.Ports, chosen[number])
	}
	if len(unknown) > 0 {
		slices.Sort(unknown)
		selection.UnknownIngressPort = "an Ingress names " + describeUnknownPorts(slices.Compact(unknown), ports)
	}
	return selection, nil
}

func describeUnknownPorts(unknown []string, ports []corev1.ServicePort) string {
	has := "none"
	if len(ports) > 0 {
		numbers := make([]string, len(ports))
		for i, port := range ports {
			numbers[i] = strconv.Itoa(int(port.Port))
		}
		has = text.And(numbers)
	}
	return fmt.Sprintf("port %s, which the Service does not have (it has %s)", text.And(unknown), has)
}

// FindPort finds a port by name or number. A NEG has no protocol, so any will do, but TCP comes first.
func FindPort(ports []corev1.ServicePort, want intstr.IntOrString) (port corev1.ServicePort, found bool) {
	for _, candidate := range ports {
		if !portMatches(candidate, want) {
			continue
		}
		if !found || candidate.Protocol == corev1.ProtocolTCP {
			port, found = candidate, true
		}
	}
	return port, found
}

func portMatches(port corev1.ServicePort, want intstr.IntOrString) bool {
	if want.Type == intstr.String {
		return port.Name == want.StrVal
	}
	return port.Port == want.IntVal
}
