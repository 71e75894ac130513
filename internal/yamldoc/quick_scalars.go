package yamldoc

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

func (q *quick) scalar(inFlow bool) *yaml.Node {
	node := q.node(yaml.ScalarNode)
	switch first := q.peek(0); {
	case first == '"' || first == '\'':
		return q.quoted(node, first)
	case strings.IndexByte("?:,[]{}#&*!|>%@`\n\t", first) >= 0, q.atDash(),
		q.indent() == 0 && (strings.HasPrefix(q.text[q.at:], "---") || strings.HasPrefix(q.text[q.at:], "...")):
		return q.giveUp()
	}
	start := q.at
	for ; ; q.at++ {
		switch c := q.peek(0); {
		case c > ':' && !inFlow:
			continue
		case c == '\n', c == ':' && q.blankAt(1), c == ' ' && q.peek(1) == '#', inFlow && (c == ',' || c == ']' || c == '}'):
		case c == '\t', inFlow && (c == ':' || c == '?' || c == '[' || c == '{'):
			return q.giveUp()
		default:
			continue
		}
		node.Value = strings.TrimRight(q.text[start:q.at], " ")
		return node
	}
}

func (q *quick) quoted(node *yaml.Node, quote byte) *yaml.Node {
	start, escaped := q.at, false
	for q.at++; q.peek(0) != quote; q.at++ {
		switch c := q.peek(0); {
		case c == '\n' || c == '\t':
			return q.giveUp()
		case c == '\\' && quote == '"':
			// These escapes mean the same in Go as in YAML.
			if q.at, escaped = q.at+1, true; strings.IndexByte(`"\ntru`, q.peek(0)) < 0 {
				return q.giveUp()
			}
		}
	}
	q.at++
	node.Style, node.Value = yaml.SingleQuotedStyle, q.text[start+1:q.at-1]
	if escaped {
		var err error
		if node.Value, err = strconv.Unquote(q.text[start:q.at]); err != nil {
			return q.giveUp()
		}
	}
	return node
}

func (q *quick) literal(parent int) *yaml.Node {
	node, header := q.node(yaml.ScalarNode), q.restOfLine()
	body := q.text[min(q.at+len(header)+1, len(q.text)):]
	indent := len(body) - len(strings.TrimLeft(body, " "))
	if header != "|" && header != "|-" || parent == end || indent <= parent || indent == len(body) || body[indent] == '\n' {
		return q.giveUp()
	}
	q.at += len(header)
	var value strings.Builder
	for line := range strings.Lines(body) {
		content := strings.TrimLeft(line, " ")
		if margin := len(line) - len(content); margin >= indent {
			content = line[indent:]
		} else if content != "\n" {
			break
		}
		if !strings.HasSuffix(line, "\n") {
			return q.giveUp()
		}
		value.WriteString(content)
		q.at, q.line = q.at+len(line), q.line+1
	}
	node.Style, node.Value = yaml.LiteralStyle, strings.TrimRight(value.String(), "\n")
	if header == "|" {
		node.Value += "\n"
	}
	q.nextContent()
	return node
}
