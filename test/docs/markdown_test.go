package docs

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// passage is some text of a page, and where it starts.
type passage struct {
	page string
	line int
	text string
}

func (p passage) String() string { return fmt.Sprintf("%s:%d", p.page, p.line) }

// with is another text at the same place.
func (p passage) with(text string) passage { return passage{p.page, p.line, text} }

// block is a fenced one.
type block struct {
	passage
	language string
	// above is the line before it, which may be a comment for the tests.
	above string
}

type cell struct {
	passage
	heading string
}

// manual is the pages, taken apart.
type manual struct {
	blocks []block
	// commands are whole lines that a reader may type, and spans the code inside sentences.
	commands, spans []passage
	prose           []passage
	cells           []cell
}

var codeSpan = regexp.MustCompile("`([^`]+)`")

func readManual(t *testing.T) (m manual) {
	pages, err := fs.Glob(os.DirFS(root), "docs/*.md")
	must(t, err)
	for _, page := range append(pages, "README.md", "CONTRIBUTING.md", "CHANGELOG.md") {
		m.add(page, read(t, page))
	}
	return m
}

func (m *manual) add(page, content string) {
	lines := strings.Split(strings.ReplaceAll(content, "\r\n", "\n"), "\n")
	fence := func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "```") }
	var headings []string
	indented := false
	for i := 0; i < len(lines); i++ {
		line, above := passage{page, i + 1, lines[i]}, lines[max(0, i-1)]
		indented = strings.HasPrefix(line.text, "    ") && (indented || above == "")
		switch {
		case fence(line.text):
			body := lines[i+1:]
			if end := slices.IndexFunc(body, fence); end >= 0 {
				body = body[:end]
			}
			m.addBlock(block{line.with(strings.Join(body, "\n")), strings.Trim(line.text, "` "), above})
			i += len(body) + 1
		case indented:
			for ; strings.HasSuffix(line.text, `\`); i++ {
				line.text = strings.TrimSuffix(line.text, `\`) + lines[i+1]
			}
			m.commands = append(m.commands, line)
		default:
			m.prose = append(m.prose, line)
			for _, span := range codeSpan.FindAllStringSubmatch(line.text, -1) {
				m.spans = append(m.spans, line.with(strings.ReplaceAll(span[1], `\|`, "|")))
			}
			headings = m.addRow(line, headings)
		}
	}
}

func (m *manual) addBlock(b block) {
	m.blocks = append(m.blocks, b)
	switch b.language {
	case "sh":
		for line := range strings.Lines(strings.ReplaceAll(b.text, "\\\n", " ")) {
			m.commands = append(m.commands, b.with(line))
		}
	case "":
		m.spans = append(m.spans, b.passage)
	}
}

// addRow returns the headings of the table that the line is in, if any.
func (m *manual) addRow(line passage, headings []string) []string {
	if !strings.HasPrefix(line.text, "|") {
		return nil
	}
	cells := strings.Split(strings.ReplaceAll(line.text, `\|`, ""), "|")
	if headings == nil {
		return cells
	}
	for i, text := range cells[:min(len(cells), len(headings))] {
		m.cells = append(m.cells, cell{line.with(text), strings.TrimSpace(headings[i])})
	}
	return headings
}

// code is the commands and the spans.
func (m manual) code() []passage { return slices.Concat(m.commands, m.spans) }

// matches returns the first group of each match, and fails the test if there is none: a check must have something to check.
func matches(t *testing.T, pattern string, passages []passage) (found []passage) {
	t.Helper()
	expression := regexp.MustCompile(pattern)
	for _, p := range passages {
		for _, match := range expression.FindAllStringSubmatch(p.text, -1) {
			found = append(found, p.with(match[1]))
		}
	}
	if len(found) == 0 {
		t.Errorf("nothing in the docs matches %s", pattern)
	}
	return found
}

// column returns the cells under the headings that match.
func (m manual) column(pattern string) (cells []passage) {
	heading := regexp.MustCompile(pattern)
	for _, c := range m.cells {
		if heading.MatchString(c.heading) {
			cells = append(cells, c.passage)
		}
	}
	return cells
}
