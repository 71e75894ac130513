package manifest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/yamldoc"
)

// The fields under which a workload's Source lists unknown values, whatever its kind.
const (
	WorkloadReplicas = "spec.replicas"
	PodLabels        = "pod.labels"
	PodPorts         = "pod.ports"
)

// variable matches what Flux, envsubst and kustomize's vars expand: ${NAME}, ${NAME:=default}, $NAME and $(NAME).
var variable = regexp.MustCompile(`\$\{[^}]+\}|\$\([A-Za-z_]\w*\)|\$[A-Za-z_]\w*`)

// CouldExpandTo reports whether a name is the wanted one, or has variables that could make it so.
func CouldExpandTo(name, wanted string) bool {
	if !strings.Contains(name, "$") {
		return name == wanted
	}
	literals := variable.Split(name, -1)
	for i := range literals {
		literals[i] = regexp.QuoteMeta(literals[i])
	}
	matches, _ := regexp.MatchString("^"+strings.Join(literals, ".*")+"$", wanted)
	return matches
}

// CouldBeSame reports whether two names are the same, or have variables that could make them so.
func CouldBeSame(a, b types.NamespacedName) bool {
	same := func(a, b string) bool { return CouldExpandTo(a, b) || CouldExpandTo(b, a) }
	return same(a.Name, b.Name) && same(a.Namespace, b.Namespace)
}

// Variable returns the first unexpanded variable in a value, or the empty string.
func Variable(value string) string {
	if !strings.Contains(value, "$") {
		return ""
	}
	return variable.FindString(value)
}

// noteIfUnknown records a value that SOPS encrypted or that has a variable, and reports whether it is one.
func (o object) noteIfUnknown(field, value string) bool {
	var why string
	switch found := Variable(value); {
	case strings.HasPrefix(value, "ENC["):
		why = "is encrypted"
	case found != "" && o.kind == "Secret":
		// What looks like a variable may be part of a password.
		why = "has an unexpanded variable"
	case found != "":
		why = "has the unexpanded variable " + text.Clip(found)
	default:
		return false
	}
	sentence := fmt.Sprintf("%s %s %s.", o.kind, strings.TrimPrefix(o.String(), "/"), why)
	o.source.Unknown = append(o.source.Unknown, refs.UnknownValue{Field: field, Why: text.Printable(sentence)})
	return true
}

// findUnknown records the unknown values under some of the object's top-level fields.
func (o object) findUnknown(fields ...string) {
	for _, field := range fields {
		o.findUnknownIn(field, o.Get(field))
	}
}

func (o object) findUnknownIn(field string, value yamldoc.Value) {
	if !mayHaveUnknown(value) {
		return
	}
	o.noteIfUnknown(field, value.Text())
	for key, child := range value.Fields() {
		if key.Text() != crdSchema {
			o.findUnknownIn(field+"."+key.Text(), child)
		}
	}
	for i, item := range value.Items() {
		o.findUnknownIn(field+"["+strconv.Itoa(i)+"]", item)
	}
}

// crdSchema is the field whose descriptions mention variables without being any.
const crdSchema = "openAPIV3Schema"

// mayHaveUnknown is a quick test that saves building the names of fields.
func mayHaveUnknown(value yamldoc.Value) bool {
	for key, child := range value.Fields() {
		if key.Text() != crdSchema && mayHaveUnknown(child) {
			return true
		}
	}
	for _, item := range value.Items() {
		if mayHaveUnknown(item) {
			return true
		}
	}
	return strings.Contains(value.Text(), "$") || strings.HasPrefix(value.Text(), "ENC[")
}

// PortOf is the field under which a referrer's Source lists an unknown port of a reference, whatever its kind.
func PortOf(ref *refs.Reference) string { return ref.Field + ".port" }

// noteUnknownPort lists, under another name too, an unknown value of a port that lies under a field.
func (o object) noteUnknownPort(under, name string) {
	for _, unknown := range slices.Clone(o.source.Unknown) {
		rest, inside := strings.CutPrefix(unknown.Field, under+".")
		if inside && strings.Contains(strings.ToLower(rest), "port") {
			o.source.Unknown = append(o.source.Unknown, refs.UnknownValue{Field: name, Why: unknown.Why})
		}
	}
}

// noteUnknownInPods records the unknown labels and ports of a workload's pods.
func (o object) noteUnknownInPods(template *corev1.PodTemplateSpec) {
	o.noteUnknownPort("spec", PodPorts)
	for key, value := range template.Labels {
		o.noteIfUnknown(PodLabels, key)
		o.noteIfUnknown(PodLabels, value)
	}
	for _, container := range template.Spec.Containers {
		for _, port := range container.Ports {
			o.noteIfUnknown(PodPorts, port.Name)
		}
	}
}

// noteUnknownSupport looks for unknown values in an object that referrers depend on.
func (b *batch) noteUnknownSupport(o object) {
	o.findUnknown("spec")
	o.noteIfUnknown("metadata", o.String())
	if b.UnknownSupport == "" {
		b.UnknownSupport = o.source.UnknownIn("")
	}
}
