package plan

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// Ref names one zonal NEG.
type Ref struct{ Zone, Name string }

func (r Ref) String() string { return r.Zone + "/" + r.Name }

// Owner is the port of a Service that a NEG is for.
type Owner struct {
	Service types.NamespacedName
	Port    int32
}

func (o Owner) String() string { return fmt.Sprintf("%s:%d", o.Service, o.Port) }

// Cluster is what tells this cluster's NEGs from all others.
type Cluster struct {
	// ID goes into names.
	ID string
	// UID is that of the kube-system Namespace, and goes into descriptions.
	UID string
	// Adopt makes the NEGs that ingress-gce made for this cluster count as owned.
	Adopt bool
}

// nameBudget is what 63 characters leave for the namespace, name and port.
const nameBudget = 38

// Name is the name that ingress-gce gives a port's NEGs.
func (c Cluster) Name(owner Owner) string {
	id := c.shortID()
	fields := []string{owner.Service.Namespace, owner.Service.Name, strconv.Itoa(int(owner.Port))}
	hash := sha256.Sum256([]byte(id + ";" + strings.Join(fields, ";")))
	return fmt.Sprintf("k8s1-%s-%s-%x", id, strings.Join(shorten(fields), "-"), hash[:4])
}

func (c Cluster) shortID() string {
	parts := strings.Split(c.ID, "--")
	id := parts[len(parts)-1]
	return id[:min(len(id), 8)]
}

// ownerOfName reverses Name, for a name whose fields were not shortened. The hash shows which hyphen ends the namespace.
func (c Cluster) ownerOfName(name string) (Owner, bool) {
	fields := strings.Split(strings.TrimPrefix(name, "k8s1-"+c.shortID()+"-"), "-")
	portAt := len(fields) - 2
	if portAt < 2 {
		return Owner{}, false
	}
	port, err := strconv.ParseUint(fields[portAt], 10, 16)
	if err != nil || port == 0 {
		return Owner{}, false
	}
	for split := 1; split < portAt; split++ {
		service := types.NamespacedName{Namespace: strings.Join(fields[:split], "-"), Name: strings.Join(fields[split:portAt], "-")}
		if owner := (Owner{service, int32(port)}); c.Name(owner) == name {
			return owner, true
		}
	}
	return Owner{}, false
}

// shorten cuts each field in proportion to its length.
func shorten(fields []string) []string {
	total := len(strings.Join(fields, ""))
	if total <= nameBudget {
		return fields
	}
	lengths, spare := make([]int, len(fields)), nameBudget
	for i, field := range fields {
		lengths[i] = len(field) - len(field)*(total-nameBudget)/total - 1
		spare -= lengths[i]
	}
	short := make([]string, len(fields))
	for i, field := range fields {
		if i < spare {
			lengths[i]++
		}
		short[i] = field[:lengths[i]]
	}
	return short
}

const managedBy = "kubeplumb.io"

// description is ingress-gce's, which ignores the one key added at its end.
type description struct {
	ClusterUID string `json:"cluster-uid"`
	Namespace  string `json:"namespace"`
	Service    string `json:"service-name"`
	Port       string `json:"port"`
	ManagedBy  string `json:"managed-by"`
}

// Describe returns the description of a new NEG.
func (c Cluster) Describe(owner Owner) string {
	encoded, _ := json.Marshal(description{ // Strings always encode.
		c.UID, owner.Service.Namespace, owner.Service.Name, strconv.Itoa(int(owner.Port)), managedBy,
	})
	return string(encoded)
}

// Owner returns the port that a description proves a NEG to be for, or says why the controller does not own the NEG.
func (c Cluster) Owner(described string) (Owner, error) {
	var d description
	if json.Unmarshal([]byte(described), &d) != nil || d.ClusterUID == "" {
		return Owner{}, errNotDescribed
	}
	port, err := strconv.ParseInt(d.Port, 10, 32)
	// Port 0 marks a NEG of whole VMs, which ingress-gce's L4 controller keeps for a LoadBalancer Service.
	validPort := err == nil && port > 0
	validService := d.Namespace != "" && d.Service != ""
	otherManager := d.ManagedBy != "" && d.ManagedBy != managedBy
	switch {
	case d.ClusterUID != c.UID:
		return Owner{}, errOtherCluster
	case !validPort || !validService || otherManager:
		return Owner{}, errNotDescribed
	case d.ManagedBy == "" && !c.Adopt:
		return Owner{}, errNotAdopted
	}
	return Owner{types.NamespacedName{Namespace: d.Namespace, Name: d.Service}, int32(port)}, nil
}

// OwnerOfRequested is Owner for a NEG that a port asks for by name. Early releases of ingress-gce wrote
// no description; the generated name is then enough to adopt a NEG, though never to delete it.
func (c Cluster) OwnerOfRequested(name, described string, requester Owner) (Owner, error) {
	switch {
	case described != "" || name != c.Name(requester):
		return c.Owner(described)
	case !c.Adopt:
		return Owner{}, errNotAdopted
	}
	return requester, nil
}

// OwnerOfListed is OwnerOfRequested for a NEG that was found in a list, which no port may be requester for.
func (c Cluster) OwnerOfListed(name, described string) (Owner, error) {
	if described != "" {
		return c.Owner(described)
	}
	owner, generated := c.ownerOfName(name)
	if !generated {
		return Owner{}, errNotDescribed
	}
	return c.OwnerOfRequested(name, described, owner)
}

// NotOwnedError says why a NEG may not be touched.
type NotOwnedError string

func (n NotOwnedError) Error() string { return string(n) }

const (
	errNotDescribed NotOwnedError = "its description does not mark it as this cluster's"
	errOtherCluster NotOwnedError = "it belongs to another cluster"
	errNotAdopted   NotOwnedError = "ingress-gce made it, and only --adopt-ingress-gce takes it over"
)
