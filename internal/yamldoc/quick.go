package yamldoc

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// quick parses the plain YAML and JSON that tools write, many times faster than
// the library and into the same nodes. At anything else, errors included, it gives up and leaves the word to the library.
type quick struct {
	text                 string
	at, line, lineStart  int
	depth                int
	gaveUp, wholeIsFlow  bool
	nodes                []yaml.Node
	children, unattached []*yaml.Node
}

// end is the indentation of the end of the text.
const end = -1

// parse returns nodes that the next call overwrites. An empty document is nil.
func (q *quick) parse(text string) (_ *yaml.Node, ok bool) {
	*q = quick{text: text, line: 1, nodes: q.nodes[:0], children: q.children[:0], unattached: q.unattached[:0]}
	if strings.HasPrefix(text, "---") {
		if q.at = len("---"); !q.restOfLineIsBlank() {
			return nil, false
		}
	}
	indent := q.nextContent()
	q.wholeIsFlow = q.peek(0) == '{'
	for i := range len(text) {
		if c := text[i]; c > '~' || c < ' ' && c != '\n' && (c != '\t' || !q.wholeIsFlow || i < q.at) {
			return nil, false
		}
	}
	if indent == end {
		return nil, true
	}
	root := q.block(end)
	return root, !q.gaveUp && q.indent() == end && root.Kind != yaml.ScalarNode
}

func (q *quick) giveUp() *yaml.Node {
	q.gaveUp, q.at = true, len(q.text)
	return &yaml.Node{}
}

// peek is a line break past the end.
func (q *quick) peek(ahead int) byte {
	if q.at+ahead >= len(q.text) {
		return '\n'
	}
	return q.text[q.at+ahead]
}

func (q *quick) blankAt(ahead int) bool { return q.peek(ahead) == ' ' || q.peek(ahead) == '\n' }

func (q *quick) atDash() bool { return q.peek(0) == '-' && q.blankAt(1) }

func (q *quick) indent() int {
	if q.at >= len(q.text) {
		return end
	}
	return q.at - q.lineStart
}

func (q *quick) restOfLineIsBlank() bool {
	for q.peek(0) == ' ' {
		q.at++
	}
	return q.peek(0) == '\n' || q.peek(0) == '#' && q.text[q.at-1] == ' '
}

func (q *quick) restOfLine() string {
	line, _, _ := strings.Cut(q.text[q.at:], "\n")
	return line
}

// nextContent passes blanks and comments, and returns the indentation of what follows.
func (q *quick) nextContent() int {
	for q.at < len(q.text) {
		switch q.text[q.at] {
		case ' ':
			q.at++
		case '#':
			q.at += len(q.restOfLine())
		case '\n':
			q.at++
			q.line, q.lineStart = q.line+1, q.at
		default:
			return q.indent()
		}
	}
	return end
}

func (q *quick) node(kind yaml.Kind) *yaml.Node {
	q.nodes = append(q.nodes, yaml.Node{Kind: kind, Line: q.line, Column: q.at - q.lineStart + 1})
	return &q.nodes[len(q.nodes)-1]
}

// open starts a collection, and attach gives it the nodes that were added since.
func (q *quick) open() int {
	if q.depth++; q.depth > MaxDepth {
		q.giveUp()
	}
	return len(q.unattached)
}

func (q *quick) add(node *yaml.Node) { q.unattached = append(q.unattached, node) }

func (q *quick) attach(parent *yaml.Node, first int) *yaml.Node {
	start := len(q.children)
	q.children = append(q.children, q.unattached[first:]...)
	parent.Content, q.unattached = q.children[start:], q.unattached[:first]
	q.depth--
	return parent
}

// block parses whatever starts here, inside a collection at parent's indentation, and stops at the content after it.
func (q *quick) block(parent int) *yaml.Node {
	indent := q.indent()
	if q.atDash() {
		return q.sequence(indent)
	}
	if c := q.peek(0); c == '{' || c == '[' || c == '|' {
		return q.inline(parent)
	}
	first := q.scalar(false)
	if q.peek(0) != ':' {
		return q.endLine(first)
	}
	mapping, start := q.node(yaml.MappingNode), q.open()
	mapping.Column = first.Column
	for key := first; ; key = q.scalar(false) {
		if q.peek(0) != ':' || !q.blankAt(1) || !q.simpleKey(key) {
			return q.giveUp()
		}
		q.add(key)
		q.at++
		switch {
		case !q.restOfLineIsBlank():
			q.add(q.inline(indent))
		case q.nextContent() > indent || q.indent() == indent && q.atDash():
			q.add(q.block(indent))
		default:
			q.add(q.node(yaml.ScalarNode))
		}
		if q.indent() > indent {
			return q.giveUp()
		}
		if q.indent() < indent || q.atDash() {
			return q.attach(mapping, start)
		}
	}
}

// simpleKey is false for a merge, and for a key longer than YAML allows.
func (q *quick) simpleKey(key *yaml.Node) bool {
	return key.Value != "<<" && q.at-q.lineStart-key.Column < 1000
}

func (q *quick) sequence(indent int) *yaml.Node {
	sequence, start := q.node(yaml.SequenceNode), q.open()
	for q.indent() == indent && q.atDash() {
		q.at++
		if !q.restOfLineIsBlank() || q.nextContent() > indent {
			q.add(q.block(indent))
		} else {
			q.add(q.node(yaml.ScalarNode))
		}
	}
	if q.indent() > indent {
		return q.giveUp()
	}
	return q.attach(sequence, start)
}

func (q *quick) inline(parent int) *yaml.Node {
	if q.peek(0) == '|' {
		return q.literal(parent)
	}
	return q.endLine(q.flow(false))
}

func (q *quick) endLine(node *yaml.Node) *yaml.Node {
	if q.gaveUp || !q.restOfLineIsBlank() {
		return q.giveUp()
	}
	q.nextContent()
	return node
}

// flow parses a scalar or a collection in brackets. Only a document that is one, as in JSON, may break its lines.
func (q *quick) flow(nested bool) *yaml.Node {
	kind, closer := yaml.SequenceNode, byte(']')
	switch q.peek(0) {
	case '{':
		kind, closer = yaml.MappingNode, '}'
	case '[':
	default:
		return q.scalar(nested)
	}
	collection, start := q.node(kind), q.open()
	q.at++
	for more := q.flowSpace() != closer; more && !q.gaveUp; {
		if kind == yaml.MappingNode {
			key := q.scalar(true)
			if q.peek(0) != ':' || !q.simpleKey(key) {
				return q.giveUp()
			}
			q.add(key)
			q.at++
			q.flowSpace()
		}
		q.add(q.flow(true))
		if more = q.flowSpace() == ','; more {
			q.at++
			q.flowSpace()
		}
	}
	if q.peek(0) != closer {
		return q.giveUp()
	}
	q.at++
	return q.attach(collection, start)
}

func (q *quick) flowSpace() byte {
	for ; q.at < len(q.text); q.at++ {
		c := q.text[q.at]
		if c == '\n' && q.wholeIsFlow {
			q.line, q.lineStart = q.line+1, q.at+1
		} else if c != ' ' && c != '\t' {
			break
		}
	}
	return q.peek(0)
}
