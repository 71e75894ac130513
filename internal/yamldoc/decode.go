package yamldoc

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Decode fills a new T as the API server would from kubectl. An error names the field at fault.
func Decode[T any](v Value, fresh func() T) (T, error) {
	target := fresh()
	v.parser.json = appendJSON(v.parser.json[:0], v)
	err := utiljson.Unmarshal(v.parser.json, target)
	if err == nil {
		return target, nil
	}
	// The decoder's errors have no line, and some no field, so look for the one value that fails alone.
	field, before, after := "", "", ""
	fails := func(name, open, shut string, child Value) bool {
		cause := utiljson.Unmarshal(append(appendJSON([]byte(before+open), child), shut+after...), fresh())
		if cause != nil {
			field, before, after, v, err = field+name, before+open, shut+after, child, cause
		}
		return cause != nil
	}
	for deeper := true; deeper; {
		deeper = false
		// A scalar, or a collection that fails even when empty, is the value at fault.
		if empty := map[yaml.Kind]string{yaml.MappingNode: "{}", yaml.SequenceNode: "[]"}[v.node.Kind]; utiljson.Unmarshal([]byte(before+empty+after), fresh()) != nil {
			break
		}
		for key, child := range v.Fields() {
			if deeper = !unread(key.Text()) && fails("."+key.Text(), "{"+string(appendString(nil, key.Text()))+":", "}", child); deeper {
				break
			}
		}
		if deeper {
			continue
		}
		for i, child := range v.Items() {
			if deeper = fails("["+strconv.Itoa(i)+"]", "[", "]", child); deeper {
				break
			}
		}
	}
	line, _ := v.Position()
	return target, &Error{line, strings.TrimPrefix(field, ".") + " does not parse: " + explain(v, err)}
}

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

// unread names fields that are large, and that plumb never reads.
func unread(name string) bool { return name == "managedFields" || name == "openAPIV3Schema" }

func appendJSON(out []byte, v Value) []byte {
	switch v.node.Kind {
	case yaml.MappingNode:
		out = append(out, '{')
		for key, value := range v.Fields() {
			if !unread(key.Text()) {
				out = append(appendJSON(append(appendString(out, key.Text()), ':'), value), ',')
			}
		}
		return closed(out, '}')
	case yaml.SequenceNode:
		out = append(out, '[')
		for _, item := range v.Items() {
			out = append(appendJSON(out, item), ',')
		}
		return closed(out, ']')
	}
	if v.node.Style&^yaml.TaggedStyle != 0 || v.node.Style == yaml.TaggedStyle && v.node.Tag == "!!str" {
		return appendString(out, v.node.Value)
	}
	return appendPlain(out, v.node.Value)
}

func closed(out []byte, closer byte) []byte {
	if out[len(out)-1] == ',' {
		out = out[:len(out)-1]
	}
	return append(out, closer)
}

// appendPlain gives an unquoted scalar its type by YAML 1.1, as kubectl does.
func appendPlain(out []byte, value string) []byte {
	switch value {
	case "", "~", "null", "Null", "NULL":
		return append(out, "null"...)
	case "true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON":
		return append(out, "true"...)
	case "false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF":
		return append(out, "false"...)
	}
	if first := value[0]; first == '-' || first == '+' || first == '.' || '0' <= first && first <= '9' {
		digits := strings.ReplaceAll(value, "_", "")
		if integer, err := strconv.ParseInt(digits, 0, 64); err == nil {
			return strconv.AppendInt(out, integer, 10)
		}
		if number, err := strconv.ParseFloat(digits, 64); err == nil && !math.IsInf(number, 0) && !strings.ContainsAny(digits, "xXnN") {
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
