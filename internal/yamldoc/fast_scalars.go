package yamldoc

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// indicators are the characters with which a plain scalar cannot start.
const indicators = "?:,[]{}#&*!|>%@`\n\t"

// scalar parses a plain or quoted scalar on one line. inFlow is set inside brackets or braces.
func (p *fastParser) scalar(inFlow bool) *yaml.Node {
	node := p.node(yaml.ScalarNode)
	first := p.peek(0)
	if first == '"' || first == '\'' {
		return p.quoted(node, first)
	}
	if strings.IndexByte(indicators, first) >= 0 || p.atDash() || p.atDocumentMarker() {
		return p.giveUp()
	}
	for start := p.offset; ; p.offset++ {
		c := p.peek(0)
		switch {
		case c > ':' && !inFlow:
			// Letters are the common case, and none of these characters ends a scalar.
		case p.endsPlainScalar(c, inFlow):
			node.Value = strings.TrimRight(p.text[start:p.offset], " ")
			return node
		case c == '\t', inFlow && strings.IndexByte(":?[{", c) >= 0:
			return p.giveUp()
		}
	}
}

func (p *fastParser) atDocumentMarker() bool {
	if p.indent() != 0 {
		return false
	}
	return strings.HasPrefix(p.text[p.offset:], "---") || strings.HasPrefix(p.text[p.offset:], "...")
}

// endsPlainScalar reports whether c, the byte at the offset, comes after the end of a plain scalar.
func (p *fastParser) endsPlainScalar(c byte, inFlow bool) bool {
	switch c {
	case '\n':
		return true
	case ':':
		return p.blankAt(1)
	case ' ':
		return p.peek(1) == '#'
	case ',', ']', '}':
		return inFlow
	}
	return false
}

func (p *fastParser) quoted(node *yaml.Node, quote byte) *yaml.Node {
	start, escaped := p.offset, false
	for p.offset++; p.peek(0) != quote; p.offset++ {
		switch c := p.peek(0); {
		case c == '\n' || c == '\t':
			return p.giveUp()
		case c == '\\' && quote == '"':
			p.offset++
			escaped = true
			// These escapes mean the same in Go as in YAML.
			if strings.IndexByte(`"\ntru`, p.peek(0)) < 0 {
				return p.giveUp()
			}
		}
	}
	p.offset++
	node.Style, node.Value = yaml.SingleQuotedStyle, p.text[start+1:p.offset-1]
	if escaped {
		var err error
		node.Value, err = strconv.Unquote(p.text[start:p.offset])
		if err != nil {
			return p.giveUp()
		}
	}
	return node
}

// literal parses a block scalar whose header is | or |-.
func (p *fastParser) literal(parent int) *yaml.Node {
	node, header := p.node(yaml.ScalarNode), p.restOfLine()
	body := p.text[min(p.offset+len(header)+1, len(p.text)):]
	indent := len(body) - len(strings.TrimLeft(body, " "))
	supportedHeader := header == "|" || header == "|-"
	nested := parent != endOfText && indent > parent
	startsWithText := indent < len(body) && body[indent] != '\n'
	if !supportedHeader || !nested || !startsWithText {
		return p.giveUp()
	}
	p.offset += len(header)
	var value strings.Builder
	for line := range strings.Lines(body) {
		content := strings.TrimLeft(line, " ")
		if margin := len(line) - len(content); margin >= indent {
			content = line[indent:]
		} else if content != "\n" {
			break
		}
		if !strings.HasSuffix(line, "\n") {
			return p.giveUp()
		}
		value.WriteString(content)
		p.offset, p.line = p.offset+len(line), p.line+1
	}
	node.Style, node.Value = yaml.LiteralStyle, strings.TrimRight(value.String(), "\n")
	if header == "|" {
		node.Value += "\n"
	}
	p.nextContent()
	return node
}
