package negspec

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// L4PortKey is the port under which a status lists the NEGs of nodes (GCE_VM_IP) that ingress-gce keeps for an L4 load balancer.
const L4PortKey = 0

// Status is a parsed StatusAnnotation. Each of the groups exists in each of the zones.
type Status struct {
	// Groups maps a Service's port to the name of its NEGs.
	Groups map[int32]string `json:"network_endpoint_groups,omitempty"`
	Zones  []string         `json:"zones,omitempty"`
}

// ParseStatus reads the value of a StatusAnnotation.
func ParseStatus(value string) (Status, error) {
	var status Status
	if err := json.Unmarshal([]byte(value), &status); err != nil {
		return Status{}, fmt.Errorf("the annotation %s is malformed: %s", StatusAnnotation, describeJSONError(err))
	}
	return status, nil
}

// String is the annotation's value, byte for byte as ingress-gce writes it, or empty if it names no NEG.
func (s Status) String() string {
	if len(s.Groups) == 0 || len(s.Zones) == 0 {
		return ""
	}
	s.Zones = slices.Sorted(slices.Values(s.Zones))
	value, _ := json.Marshal(s) // Strings and numbers always encode.
	return string(value)
}

// Common returns the NEGs that both statuses name.
func (s Status) Common(other Status) Status {
	common := Status{Groups: map[int32]string{}}
	for port, name := range s.Groups {
		if other.Groups[port] == name {
			common.Groups[port] = name
		}
	}
	for _, zone := range s.Zones {
		if slices.Contains(other.Zones, zone) {
			common.Zones = append(common.Zones, zone)
		}
	}
	return common
}

// WithL4GroupOf returns the status with another's entry for L4PortKey, if that has one.
func (s Status) WithL4GroupOf(other Status) Status {
	name, has := other.Groups[L4PortKey]
	if !has {
		return s
	}
	merged := Status{Groups: map[int32]string{L4PortKey: name}, Zones: s.Zones}
	maps.Copy(merged.Groups, s.Groups)
	if len(s.Groups) == 0 {
		merged.Zones = other.Zones
	}
	return merged
}

// HasGroup reports whether the status lists this NEG for the port.
func (s Status) HasGroup(port int32, name, zone string) bool {
	return s.Groups[port] == name && slices.Contains(s.Zones, zone)
}
