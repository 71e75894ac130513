package manifest

import (
	"strconv"
	"strings"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/trace"
	"github.com/kubeplumb/plumb/internal/yamldoc"
)

// The fields of a Service that its Source has a place for.
const (
	ServicePorts    = "spec.ports"
	ServiceSelector = "spec.selector"
)

// Locator returns where a person wrote a field of one object. The empty field is the object itself.
type Locator func(field string) finding.Location

func (b *batch) locator(document yamldoc.Value) Locator {
	if b.text.Origin != nil {
		if locate := b.text.Origin(document, b.template); locate != nil {
			return locate
		}
	}
	return func(field string) finding.Location { return LocationOf(b.text.Name, At(document, field)) }
}

// LocationOf returns where a value starts in its file.
func LocationOf(file string, value yamldoc.Value) finding.Location {
	line, column := value.Position()
	return finding.Location{File: file, Line: line, Column: column}
}

// addPlace records where a field is. An older API version may write it under another name.
func (o object) addPlace(field, written string) {
	at := o.locate(written)
	o.source.Places = append(o.source.Places, refs.Place{Field: field, File: at.File, Line: at.Line, Column: at.Column})
}

// addAnnotationPlaces records the annotations that a kind's results may point at.
func (o object) addAnnotationPlaces(kind *trace.Kind) {
	for _, key := range kind.Files.Annotations {
		if o.Get("metadata").Get("annotations").Get(key).Exists() {
			field := "metadata.annotations[" + key + "]"
			o.addPlace(field, field)
		}
	}
}

// Steps splits a field such as spec.rules[0].http into its keys and indexes. A key in brackets may have dots.
func Steps(field string) []string {
	steps := make([]string, 0, 8)
	for field != "" {
		var step string
		if inside, bracketed := strings.CutPrefix(field, "["); bracketed {
			step, field, _ = strings.Cut(inside, "]")
		} else if end := strings.IndexAny(field, ".["); end >= 0 {
			step, field = field[:end], field[end:]
		} else {
			step, field = field, ""
		}
		steps, field = append(steps, step), strings.TrimPrefix(field, ".")
	}
	return steps
}

// At follows a field as far as it is written, and returns its key or item.
func At(document yamldoc.Value, field string) yamldoc.Value {
	found, inside := document, document
	for _, step := range Steps(field) {
		key, value := Child(inside, step)
		if !value.Exists() {
			break
		}
		found, inside = key, value
	}
	return found
}

// Child takes one step into a mapping or a sequence. An item is its own key. Both are zero if there is no such child.
func Child(parent yamldoc.Value, step string) (key, value yamldoc.Value) {
	for k, v := range parent.Fields() {
		if k.Text() == step {
			key, value = k, v
		}
	}
	if value.Exists() {
		return key, value
	}
	index, err := strconv.Atoi(step)
	if err != nil {
		return key, value
	}
	return parent.Item(index), parent.Item(index)
}
