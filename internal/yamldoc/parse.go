package yamldoc

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits of one document.
const (
	// MaxDepth is how deep collections may nest.
	MaxDepth = 200
	// MaxDocument is the most bytes that a document, or an item of a large List, may have, before or after its aliases are expanded.
	MaxDocument = 8 << 20
)

// Error is a fault at a line of a file.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Parser parses one piece after another. Its zero value is ready.
type Parser struct {
	quick quick
	json  []byte
}

// Parse returns a piece's documents, which are valid until the next call.
func (p *Parser) Parse(piece Piece) ([]Value, error) {
	if len(piece.Text) > MaxDocument {
		return nil, &Error{piece.Line + 1, fmt.Sprintf("the document is larger than %d MiB", MaxDocument>>20)}
	}
	if (strings.Contains(piece.Text, `\/`) || strings.Contains(piece.Text, `\u`)) && json.Valid([]byte(piece.Text)) {
		piece.Text = escape.ReplaceAllStringFunc(piece.Text, forYAML)
	}
	if root, ok := p.quick.parse(piece.Text); ok {
		if root == nil {
			return nil, nil
		}
		return []Value{{root, &piece, p}}, nil
	}
	var documents []Value
	for decoder := yaml.NewDecoder(strings.NewReader(piece.Text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, syntaxError(piece, err)
		}
		root := Value{document.Content[0], &piece, p}
		budget := MaxDocument
		if err := root.withinLimits(root.node, 0, &budget); err != nil {
			return nil, err
		}
		documents = append(documents, root)
	}
}

var escape = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\.`)

// forYAML spells out the two JSON escapes that YAML lacks: a slash, and a surrogate pair.
func forYAML(escaped string) string {
	var plain string
	if escaped != `\/` && len(escaped) == 2 || json.Unmarshal([]byte(`"`+escaped+`"`), &plain) != nil {
		return escaped
	}
	return plain
}

const templateMessage = "this is an unrendered template; render it first, as with helm template"

var libraryError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// templateAction is one that starts a line or a value, and so is not text inside a string.
var templateAction = regexp.MustCompile(`(?m)^(?:[ -]*|[^#\n"']*: )\{[{%]`)

func syntaxError(piece Piece, err error) error {
	if at := templateAction.FindStringIndex(piece.Text); at != nil && !inBlockScalar(piece.Text[:at[0]]) {
		return &Error{piece.Line + 1 + strings.Count(piece.Text[:at[1]], "\n"), templateMessage}
	}
	parts := libraryError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	message := "this is not valid YAML: " + parts[2]
	// The library gives the start of what it was reading, which may be far above the fault.
	if tab := tabIndent.FindStringIndex(piece.Text); tab != nil && (strings.Contains(parts[2], "any token") || strings.Contains(parts[2], "tab")) {
		line, message = 1+strings.Count(piece.Text[:tab[1]], "\n"), "this is not valid YAML: it cannot be indented with tabs"
	} else if strings.HasPrefix(parts[2], "did not find expected") && !strings.ContainsAny(parts[2], "]}") {
		line = firstBadLine(piece.Text, line, err)
	}
	return &Error{piece.Line + max(1, line), message}
}

var tabIndent = regexp.MustCompile(`(?m)^ *\t`)

// firstBadLine finds the fewest lines that give the same error.
func firstBadLine(text string, from int, whole error) int {
	lines := strings.SplitAfter(text, "\n")
	from = min(from, len(lines))
	return from + sort.Search(len(lines)-from, func(more int) bool {
		err := yaml.Unmarshal([]byte(strings.Join(lines[:from+more], "")), &yaml.Node{})
		return err != nil && err.Error() == whole.Error()
	})
}

func inBlockScalar(before string) bool {
	return strings.Contains(before, ": |") || strings.Contains(before, ": >")
}

// withinLimits walks the document as if its aliases were expanded, and stops as soon as that is too much.
func (v Value) withinLimits(node *yaml.Node, depth int, budget *int) error {
	fault := func(format string, args ...any) error {
		return &Error{v.piece.Line + node.Line, fmt.Sprintf(format, args...)}
	}
	if *budget -= len(node.Value) + 1; *budget < 0 {
		return fault("its aliases make the document larger than %d MiB", MaxDocument>>20)
	}
	if depth > MaxDepth {
		return fault("the document nests more than %d deep", MaxDepth)
	}
	if node.Alias != nil {
		return v.withinLimits(node.Alias, depth+1, budget)
	}
	for i, child := range node.Content {
		// {{ x }} parses, as a mapping whose key is a mapping.
		if node.Kind == yaml.MappingNode && i%2 == 0 && child.Kind == yaml.MappingNode && child.Style == yaml.FlowStyle {
			return &Error{v.piece.Line + child.Line, templateMessage}
		}
		if err := v.withinLimits(child, depth+1, budget); err != nil {
			return err
		}
	}
	return nil
}
