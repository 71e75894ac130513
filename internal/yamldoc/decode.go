package yamldoc

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Decode decodes v into a new T, as the API server would if kubectl sent it. An error names the invalid field.
func Decode[T any](v Value, newTarget func() T) (T, error) {
	return DecodeSkipping(v, newTarget, func(string, string) bool { return false })
}

// maxSkipped bounds the work on a document in which many values do not decode.
const maxSkipped = 200

// DecodeSkipping is like [Decode], but offers each scalar that does not decode to skip. One that skip accepts becomes null in v.
func DecodeSkipping[T any](v Value, newTarget func() T, skip func(field, text string) bool) (T, error) {
	for skipped := 0; ; skipped++ {
		target := newTarget()
		v.parser.json = appendJSON(v.parser.json[:0], v)
		err := utiljson.Unmarshal(v.parser.json, target)
		if err == nil {
			return target, nil
		}
		invalid := narrow(invalidValue{value: v, err: err}, func(document string) error {
			return utiljson.Unmarshal([]byte(document), newTarget())
		})
		field, node := strings.TrimPrefix(invalid.field, "."), invalid.value.node
		if skipped == maxSkipped || node.Kind != yaml.ScalarNode || !skip(field, node.Value) {
			line, _ := invalid.value.Position()
			return target, &Error{Line: line, Message: field + " does not parse: " + explain(invalid.value, invalid.err)}
		}
		node.Value, node.Style, node.Tag = "", 0, ""
	}
}

// invalidValue is a value that does not decode.
type invalidValue struct {
	value Value
	err   error
	// field is its path, such as ".spec.ports[0]".
	field string
	// prefix and suffix are the JSON around it in a document that contains nothing else.
	prefix, suffix string
}

// narrow finds the innermost value that fails to decode by itself. The JSON decoder's errors have no line, and some have no field.
func narrow(parent invalidValue, decode func(document string) error) invalidValue {
	empty := map[yaml.Kind]string{yaml.MappingNode: "{}", yaml.SequenceNode: "[]"}[parent.value.node.Kind]
	// A scalar has no children. A collection that fails even when it is empty has the wrong type.
	if empty == "" || decode(parent.prefix+empty+parent.suffix) != nil {
		return parent
	}
	try := func(value Value, name, prefix, suffix string) invalidValue {
		child := invalidValue{value: value, field: parent.field + name, prefix: parent.prefix + prefix, suffix: suffix + parent.suffix}
		child.err = decode(child.prefix + string(appendJSON(nil, value)) + child.suffix)
		return child
	}
	for key, value := range parent.value.Fields() {
		if isSkippedField(key.Text()) {
			continue
		}
		child := try(value, "."+key.Text(), "{"+string(appendString(nil, key.Text()))+":", "}")
		if child.err != nil {
			return narrow(child, decode)
		}
	}
	for i, value := range parent.value.Items() {
		child := try(value, "["+strconv.Itoa(i)+"]", "[", "]")
		if child.err != nil {
			return narrow(child, decode)
		}
	}
	return parent
}

// explain rewords the JSON decoder's error for the author of a manifest.
func explain(v Value, err error) string {
	message := strings.TrimPrefix(err.Error(), "json: ")
	if _, wanted, mistyped := strings.Cut(message, " of type "); mistyped {
		message = "it should be of type " + wanted
		if wanted == "string" && v.node.Kind == yaml.ScalarNode {
			message += ", so put it in quotes"
		}
	}
	if v.node.Kind != yaml.ScalarNode || len(v.Text()) > 40 {
		return message
	}
	return message + " (it is " + strconv.Quote(v.Text()) + ")"
}

// isSkippedField is true for large fields that plumb never reads.
func isSkippedField(name string) bool { return name == "managedFields" || name == "openAPIV3Schema" }

func appendJSON(out []byte, v Value) []byte {
	switch v.node.Kind {
	case yaml.MappingNode:
		out = append(out, '{')
		for key, value := range v.Fields() {
			if !isSkippedField(key.Text()) {
				out = append(appendString(out, key.Text()), ':')
				out = append(appendJSON(out, value), ',')
			}
		}
		return appendCloser(out, '}')
	case yaml.SequenceNode:
		out = append(out, '[')
		for _, item := range v.Items() {
			out = append(appendJSON(out, item), ',')
		}
		return appendCloser(out, ']')
	}
	quotedOrBlock := v.node.Style&^yaml.TaggedStyle != 0
	taggedAsString := v.node.Style == yaml.TaggedStyle && v.node.Tag == "!!str"
	if quotedOrBlock || taggedAsString {
		return appendString(out, v.node.Value)
	}
	return appendPlain(out, v.node.Value)
}

// appendCloser ends a collection, and removes the comma after its last member.
func appendCloser(out []byte, closer byte) []byte {
	if out[len(out)-1] == ',' {
		out = out[:len(out)-1]
	}
	return append(out, closer)
}

// appendPlain types an unquoted scalar by the rules of YAML 1.1, as kubectl does.
func appendPlain(out []byte, value string) []byte {
	switch value {
	case "", "~", "null", "Null", "NULL":
		return append(out, "null"...)
	case "true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON":
		return append(out, "true"...)
	case "false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF":
		return append(out, "false"...)
	}
	if strings.IndexByte("-+.0123456789", value[0]) >= 0 {
		digits := strings.ReplaceAll(value, "_", "")
		if integer, err := strconv.ParseInt(digits, 0, 64); err == nil {
			return strconv.AppendInt(out, integer, 10)
		}
		// Go also parses hexadecimal floats, Inf and NaN, which are strings in YAML.
		number, err := strconv.ParseFloat(digits, 64)
		if err == nil && !math.IsInf(number, 0) && !strings.ContainsAny(digits, "xXnN") {
			return strconv.AppendFloat(out, number, 'f', -1, 64)
		}
	}
	return appendString(out, value)
}

func appendString(out []byte, value string) []byte {
	for i := range len(value) {
		if c := value[i]; c < ' ' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(value)
			return append(out, quoted...)
		}
	}
	return append(append(append(out, '"'), value...), '"')
}
