package negspec

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// VMsPort is the key, in a status, of the NEGs of whole VMs that ingress-gce keeps for a LoadBalancer Service.
const VMsPort = 0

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
		return Status{}, fmt.Errorf("the annotation %s is malformed: %s", StatusAnnotation, explain(err))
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

// WithVMsOf returns the status with another's entry for VMsPort, if that has one.
func (s Status) WithVMsOf(other Status) Status {
	name, has := other.Groups[VMsPort]
	if !has {
		return s
	}
	with := Status{Groups: map[int32]string{VMsPort: name}, Zones: s.Zones}
	maps.Copy(with.Groups, s.Groups)
	if len(s.Groups) == 0 {
		with.Zones = other.Zones
	}
	return with
}

// Names reports whether the status names a NEG.
func (s Status) Names(port int32, name, zone string) bool {
	return s.Groups[port] == name && slices.Contains(s.Zones, zone)
}
