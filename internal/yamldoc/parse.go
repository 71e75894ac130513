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
	// MaxDocument is the size limit in bytes of a document, or of an item in a large List. It also applies after aliases are expanded.
	MaxDocument = 8 << 20
	// maxCommas bounds the entries in brackets. Flow style packs them so densely that their nodes take 100 times the size of the text.
	maxCommas = 100_000
)

// Error is an error at a line of a file.
type Error struct {
	Line    int
	Message string
	// Template is set where the text is a template that has yet to be rendered.
	Template bool
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Parser parses one piece after another. Its zero value is ready.
type Parser struct {
	fast fastParser
	json []byte
}

// Parse returns a piece's documents, which are valid until the next call.
func (p *Parser) Parse(piece Piece) ([]Value, error) {
	if len(piece.Text) > MaxDocument {
		return nil, &Error{Line: piece.Line + 1, Message: fmt.Sprintf("the document is larger than %d MiB", MaxDocument>>20)}
	}
	if len(piece.Text) > largeList && strings.Count(piece.Text, ",") > maxCommas {
		const format = "the document has more than %d comma-separated entries; split it, or make it a List in JSON or block style"
		return nil, &Error{Line: piece.Line + 1, Message: fmt.Sprintf(format, maxCommas)}
	}
	hasJSONEscapes := strings.Contains(piece.Text, `\/`) || strings.Contains(piece.Text, `\u`)
	if hasJSONEscapes && json.Valid([]byte(piece.Text)) {
		piece.Text = escape.ReplaceAllStringFunc(piece.Text, unescapeForYAML)
	}
	if root, ok := p.fast.parse(piece.Text); ok {
		if root == nil {
			return nil, nil
		}
		return []Value{{root, &piece, p}}, nil
	}
	var documents []Value
	decoder := yaml.NewDecoder(strings.NewReader(piece.Text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, syntaxError(piece, err)
		}
		root := Value{document.Content[0], &piece, p}
		budget := MaxDocument
		if err := root.checkLimits(root.node, 0, &budget); err != nil {
			return nil, err
		}
		documents = append(documents, root)
	}
}

var escape = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\.`)

// unescapeForYAML replaces the two JSON escapes that YAML lacks, a slash and a surrogate pair, with their characters.
func unescapeForYAML(escaped string) string {
	if len(escaped) == 2 && escaped != `\/` {
		return escaped
	}
	var plain string
	if json.Unmarshal([]byte(`"`+escaped+`"`), &plain) != nil {
		return escaped
	}
	return plain
}

const templateMessage = "this is an unrendered template; render it first, as with helm template"

var libraryError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// templateAction matches {{ or {% at the start of a line or a value, where it is not text inside a string.
var templateAction = regexp.MustCompile(`(?m)^(?:[ -]*|[^#\n"']*: )\{[{%]`)

// syntaxError improves the library's error: it finds the real line, and recognizes templates and tabs.
func syntaxError(piece Piece, err error) error {
	if at := templateAction.FindStringIndex(piece.Text); at != nil && !inBlockScalar(piece.Text[:at[0]]) {
		return &Error{Line: piece.Line + 1 + strings.Count(piece.Text[:at[1]], "\n"), Message: templateMessage, Template: true}
	}
	parts := libraryError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	message := "this is not valid YAML: " + parts[2]
	// The library gives the start of what it was reading, which may be far above the mistake.
	tab := tabIndent.FindStringIndex(piece.Text)
	mayBeAboutTab := strings.Contains(parts[2], "any token") || strings.Contains(parts[2], "tab")
	if tab != nil && mayBeAboutTab {
		line, message = 1+strings.Count(piece.Text[:tab[1]], "\n"), "this is not valid YAML: it cannot be indented with tabs"
	} else if strings.HasPrefix(parts[2], "did not find expected") && !strings.ContainsAny(parts[2], "]}") {
		line = firstBadLine(piece.Text, line, err)
	}
	return &Error{Line: piece.Line + max(1, line), Message: message}
}

var tabIndent = regexp.MustCompile(`(?m)^ *\t`)

// firstBadLine returns the last line of the shortest prefix of text that gives the same error as the whole.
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

// checkLimits walks the document as if its aliases were expanded, and fails as soon as it is too large or too deep.
func (v Value) checkLimits(node *yaml.Node, depth int, budget *int) error {
	errorf := func(format string, args ...any) error {
		return &Error{Line: v.piece.Line + node.Line, Message: fmt.Sprintf(format, args...)}
	}
	*budget -= len(node.Value) + 1
	if *budget < 0 {
		return errorf("its aliases make the document larger than %d MiB", MaxDocument>>20)
	}
	if depth > MaxDepth {
		return errorf("the document nests more than %d deep", MaxDepth)
	}
	if node.Alias != nil {
		return v.checkLimits(node.Alias, depth+1, budget)
	}
	for i, child := range node.Content {
		// {{ x }} parses, as a mapping whose key is a mapping.
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		if isKey && child.Kind == yaml.MappingNode && child.Style == yaml.FlowStyle {
			return &Error{Line: v.piece.Line + child.Line, Message: templateMessage, Template: true}
		}
		if err := v.checkLimits(child, depth+1, budget); err != nil {
			return err
		}
	}
	return nil
}
