package yamldoc

import (
	"iter"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Value is a node of a document. The zero value stands for a field that is not there.
type Value struct {
	node   *yaml.Node
	piece  *Piece
	parser *Parser
}

// with returns the value of another node in the same document. It resolves aliases.
func (v Value) with(node *yaml.Node) Value {
	for node.Alias != nil {
		node = node.Alias
	}
	v.node = node
	return v
}

// Exists is false for the zero value.
func (v Value) Exists() bool { return v.node != nil }

// Position is where the value starts in its file, counting from 1.
func (v Value) Position() (line, column int) {
	if v.node.Line == 1 {
		return v.piece.Line + 1, v.piece.Column + v.node.Column
	}
	return v.piece.Line + v.node.Line, v.node.Column
}

// Text is a scalar as it was written. It shares the file's memory.
func (v Value) Text() string {
	if v.node == nil {
		return ""
	}
	return v.node.Value
}

// Items yields the values of a sequence.
func (v Value) Items() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		if v.node == nil || v.node.Kind != yaml.SequenceNode {
			return
		}
		for i, item := range v.node.Content {
			if !yield(i, v.with(item)) {
				return
			}
		}
	}
}

// Fields yields the keys and values of a mapping. Those that it merges in with << come last.
func (v Value) Fields() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		content := v.content()
		for i := 0; i < len(content); i += 2 {
			if !yield(v.with(content[i]), v.with(content[i+1])) {
				return
			}
		}
	}
}

func isMerge(key *yaml.Node) bool { return key.Tag == "!!merge" }

// content returns the alternating keys and values of a mapping, with merge keys expanded.
func (v Value) content() []*yaml.Node {
	if v.node == nil || v.node.Kind != yaml.MappingNode {
		return nil
	}
	if !slices.ContainsFunc(v.node.Content, isMerge) {
		return v.node.Content
	}
	var content []*yaml.Node
	var merged []Value
	seen := map[string]bool{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		if !isMerge(pair[0]) {
			content = append(content, pair...)
			seen[pair[0].Value] = true
			continue
		}
		source := v.with(pair[1])
		merged = append(merged, source)
		for _, item := range source.Items() {
			merged = append(merged, item)
		}
	}
	for _, source := range merged {
		for pair := range slices.Chunk(source.content(), 2) {
			if !seen[pair[0].Value] {
				content = append(content, pair...)
				seen[pair[0].Value] = true
			}
		}
	}
	return content
}

// Get returns a mapping's value for a name. If the name is repeated, the last value wins.
func (v Value) Get(name string) (found Value) {
	for key, value := range v.Fields() {
		if key.Text() == name {
			found = value
		}
	}
	return found
}

// Item returns a sequence's value at an index.
func (v Value) Item(index int) Value {
	if v.node == nil || v.node.Kind != yaml.SequenceNode || index < 0 || index >= len(v.node.Content) {
		return Value{}
	}
	return v.with(v.node.Content[index])
}
