package refs

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/text"
)

// Restriction says which probes a backend must be spared.
type Restriction int

// The restrictions, from weakest to strongest.
const (
	Unrestricted Restriction = iota
	// ConnectOnly allows connections, and no review or real call.
	ConnectOnly
	// NoProbes leaves only the objects to judge by.
	NoProbes
)

// ProbeLimit lowers the probe level for one backend. The zero value lowers nothing.
type ProbeLimit struct {
	Restriction Restriction
	// Cause is a clause for the report: "Kyverno stores Events even for a dry run".
	Cause string
}

// Stricter returns the limit that allows less.
func (l ProbeLimit) Stricter(other ProbeLimit) ProbeLimit {
	if other.Restriction > l.Restriction {
		return other
	}
	return l
}

// AnnotatedProbeLimit reads the probe annotation of a referrer or a Namespace.
// An unknown value counts as "none", since whoever wrote it meant to hold probes back.
func AnnotatedProbeLimit(kind string, object metav1.Object) ProbeLimit {
	value := strings.TrimSpace(object.GetAnnotations()[finding.ProbeAnnotation])
	if value == "" || strings.EqualFold(value, "call") {
		return ProbeLimit{}
	}
	cause := fmt.Sprintf("%s %s has the annotation %s: %s", kind, object.GetName(), finding.ProbeAnnotation, text.Clip(value))
	if strings.EqualFold(value, "connect") {
		return ProbeLimit{ConnectOnly, cause}
	}
	return ProbeLimit{NoProbes, cause}
}
