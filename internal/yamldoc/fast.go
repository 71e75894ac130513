package yamldoc

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// fastParser parses the simple YAML and JSON that tools generate, into the same nodes as the YAML library but much faster.
// It gives up on anything else, including every error, and the library then parses the document.
type fastParser struct {
	text string
	// offset is the next byte to read. line is its line number, and lineStart the offset of that line.
	offset, line, lineStart int
	// depth is how many collections are open.
	depth int
	// unsupported is set once the parser has given up.
	unsupported bool
	// isFlowDocument is set if the whole document is in braces, as JSON is.
	isFlowDocument bool
	// nodes and children store all nodes and their Content. They are reused between documents, to avoid allocations.
	nodes    []yaml.Node
	children []*yaml.Node
	// pending holds the children of the collections that are still open.
	pending []*yaml.Node
}

// endOfText is the indentation reported at the end of the text. It is less than any other, so it closes every collection.
const endOfText = -1

// parse returns nodes that the next call overwrites. An empty document is nil.
func (p *fastParser) parse(text string) (_ *yaml.Node, ok bool) {
	*p = fastParser{text: text, line: 1, nodes: p.nodes[:0], children: p.children[:0], pending: p.pending[:0]}
	if strings.HasPrefix(text, "---") {
		p.offset = len("---")
		if !p.restOfLineIsBlank() {
			return nil, false
		}
	}
	indent := p.nextContent()
	p.isFlowDocument = p.peek(0) == '{'
	if !p.hasOnlySupportedBytes() {
		return nil, false
	}
	if indent == endOfText {
		return nil, true
	}
	root := p.block(endOfText)
	return root, !p.unsupported && p.indent() == endOfText && root.Kind != yaml.ScalarNode
}

// hasOnlySupportedBytes accepts printable ASCII and line breaks. It accepts tabs only inside a flow document.
func (p *fastParser) hasOnlySupportedBytes() bool {
	for i, c := range []byte(p.text) {
		switch {
		case ' ' <= c && c <= '~', c == '\n':
		case c == '\t' && p.isFlowDocument && i >= p.offset:
		default:
			return false
		}
	}
	return true
}

// giveUp jumps to the end of the text, which ends every loop, and returns a placeholder.
func (p *fastParser) giveUp() *yaml.Node {
	p.unsupported, p.offset = true, len(p.text)
	return &yaml.Node{}
}

// peek returns a byte ahead of the offset, or a line break past the end of the text.
func (p *fastParser) peek(ahead int) byte {
	if p.offset+ahead >= len(p.text) {
		return '\n'
	}
	return p.text[p.offset+ahead]
}

func (p *fastParser) blankAt(ahead int) bool { return p.peek(ahead) == ' ' || p.peek(ahead) == '\n' }

func (p *fastParser) atDash() bool { return p.peek(0) == '-' && p.blankAt(1) }

func (p *fastParser) indent() int {
	if p.offset >= len(p.text) {
		return endOfText
	}
	return p.offset - p.lineStart
}

// restOfLineIsBlank skips spaces, and reports whether the line then ends or has only a comment.
func (p *fastParser) restOfLineIsBlank() bool {
	for p.peek(0) == ' ' {
		p.offset++
	}
	if p.peek(0) == '#' {
		return p.text[p.offset-1] == ' '
	}
	return p.peek(0) == '\n'
}

func (p *fastParser) restOfLine() string {
	line, _, _ := strings.Cut(p.text[p.offset:], "\n")
	return line
}

// nextContent skips blanks and comments, and returns the indentation of what follows.
func (p *fastParser) nextContent() int {
	for p.offset < len(p.text) {
		switch p.text[p.offset] {
		case ' ':
			p.offset++
		case '#':
			p.offset += len(p.restOfLine())
		case '\n':
			p.offset++
			p.line, p.lineStart = p.line+1, p.offset
		default:
			return p.indent()
		}
	}
	return endOfText
}

func (p *fastParser) node(kind yaml.Kind) *yaml.Node {
	p.nodes = append(p.nodes, yaml.Node{Kind: kind, Line: p.line, Column: p.offset - p.lineStart + 1})
	return &p.nodes[len(p.nodes)-1]
}

// open starts a collection, and attach gives it the nodes that were added since.
func (p *fastParser) open() int {
	p.depth++
	if p.depth > MaxDepth {
		p.giveUp()
	}
	return len(p.pending)
}

func (p *fastParser) add(node *yaml.Node) { p.pending = append(p.pending, node) }

func (p *fastParser) attach(parent *yaml.Node, first int) *yaml.Node {
	start := len(p.children)
	p.children = append(p.children, p.pending[first:]...)
	parent.Content, p.pending = p.children[start:], p.pending[:first]
	p.depth--
	return parent
}

// block parses whatever starts here, inside a collection with parent's indentation, and stops at the next content.
func (p *fastParser) block(parent int) *yaml.Node {
	indent := p.indent()
	if p.atDash() {
		return p.sequence(indent)
	}
	if c := p.peek(0); c == '{' || c == '[' || c == '|' {
		return p.inline(parent)
	}
	first := p.scalar(false)
	if p.peek(0) != ':' {
		return p.endLine(first)
	}
	mapping, start := p.node(yaml.MappingNode), p.open()
	mapping.Column = first.Column
	for key := first; ; key = p.scalar(false) {
		if p.peek(0) != ':' || !p.blankAt(1) || !p.isSimpleKey(key) {
			return p.giveUp()
		}
		p.add(key)
		p.offset++
		switch {
		case !p.restOfLineIsBlank():
			p.add(p.inline(indent))
		case p.nextContent() > indent, p.indent() == indent && p.atDash():
			// A sequence may have the same indentation as its key.
			p.add(p.block(indent))
		default:
			p.add(p.node(yaml.ScalarNode))
		}
		if p.indent() > indent {
			return p.giveUp()
		}
		if p.indent() < indent || p.atDash() {
			return p.attach(mapping, start)
		}
	}
}

// isSimpleKey is false for a merge, and for a key longer than YAML allows.
func (p *fastParser) isSimpleKey(key *yaml.Node) bool {
	return key.Value != "<<" && p.offset-p.lineStart-key.Column < 1000
}

func (p *fastParser) sequence(indent int) *yaml.Node {
	sequence, start := p.node(yaml.SequenceNode), p.open()
	for p.indent() == indent && p.atDash() {
		p.offset++
		if !p.restOfLineIsBlank() || p.nextContent() > indent {
			p.add(p.block(indent))
		} else {
			p.add(p.node(yaml.ScalarNode))
		}
	}
	if p.indent() > indent {
		return p.giveUp()
	}
	return p.attach(sequence, start)
}

// inline parses a value that starts on the current line and is not a block mapping or sequence.
func (p *fastParser) inline(parent int) *yaml.Node {
	if p.peek(0) == '|' {
		return p.literal(parent)
	}
	return p.endLine(p.flow(false))
}

// endLine requires that nothing follows node on its line, and moves to the next content.
func (p *fastParser) endLine(node *yaml.Node) *yaml.Node {
	if p.unsupported || !p.restOfLineIsBlank() {
		return p.giveUp()
	}
	p.nextContent()
	return node
}

// flow parses a scalar or a collection in brackets. Line breaks in it are supported only in a flow document.
func (p *fastParser) flow(nested bool) *yaml.Node {
	kind, closer := yaml.SequenceNode, byte(']')
	switch p.peek(0) {
	case '{':
		kind, closer = yaml.MappingNode, '}'
	case '[':
	default:
		return p.scalar(nested)
	}
	collection, start := p.node(kind), p.open()
	p.offset++
	for more := p.skipFlowSpace() != closer; more && !p.unsupported; {
		if kind == yaml.MappingNode {
			key := p.scalar(true)
			if p.peek(0) != ':' || !p.isSimpleKey(key) {
				return p.giveUp()
			}
			p.add(key)
			p.offset++
			p.skipFlowSpace()
		}
		p.add(p.flow(true))
		more = p.skipFlowSpace() == ','
		if more {
			p.offset++
			p.skipFlowSpace()
		}
	}
	if p.peek(0) != closer {
		return p.giveUp()
	}
	p.offset++
	return p.attach(collection, start)
}

// skipFlowSpace skips the white space between the tokens of a flow collection, and returns the next byte.
func (p *fastParser) skipFlowSpace() byte {
	for ; p.offset < len(p.text); p.offset++ {
		c := p.text[p.offset]
		if c == '\n' && p.isFlowDocument {
			p.line, p.lineStart = p.line+1, p.offset+1
		} else if c != ' ' && c != '\t' {
			break
		}
	}
	return p.peek(0)
}
