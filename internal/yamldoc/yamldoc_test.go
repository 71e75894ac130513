package yamldoc

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	appsv1 "k8s.io/api/apps/v1"
	kubeyaml "sigs.k8s.io/yaml"
)

// plain documents are those that the fast parser must take.
var plain = []string{
	"--- # comment\napiVersion: v1\nkind: Service # why\nmetadata:\n  name: a-b\n  labels: {app: web, \"tier\": 'x y'}\n\n" +
		"spec:\n  ports:\n  - port: 80\n    name: \"h\\n\\u00e9\"\n  -\n    port: 0x10\n  empty:\n  list: [a, [b], {}]\n",
	"a:\n  - - 1\n    - 2.50\n  - yes\n  - --flag=a:b#c\n  -\n  - 010\n  - 1e3\n  - 100m\n  - 2020-01-01\nb: http://x/y\n",
	"data:\n  file: |\n    one\n\n      two\n    # three\n\n  next: |-\n    x\n# comment\nend: ~\n",
	"{\n\t\"a\": [\n\t\t1,\n\t\ttrue\n\t],\n\t\"b\": {\"c\":null}\n}\n",
	"  - a: 1\n    b: 2\n",
}

var unusual = []string{
	"base: &b {x: 1, y: 2}\nother:\n  <<: *b\n  y: 3\n", "a: >\n  folded\n  text\n", "a: one\n  two\n",
	"a: !!str 1\n", "a: 'it''s'\n", "a: é\n",
	"a: b: c\n", "a:\n\tb: 1\n", "a: [1, 2\n", "- a\nb: 1\n", "a: 1\n b: 2\n", "a: {{ x }}\n", "a: 1\n...\n",
}

// shape is a node's content and its keys' positions, in a form that can be compared.
func shape(node *yaml.Node) string {
	if node.Kind == yaml.ScalarNode {
		return fmt.Sprintf("%q/%t", node.Value, node.Style == 0)
	}
	text := fmt.Sprintf("%d@%d:%d(", node.Kind, node.Line, node.Column)
	for i, child := range node.Content {
		if text += shape(child) + " "; node.Kind == yaml.MappingNode && i%2 == 0 {
			text += fmt.Sprintf("@%d:%d ", child.Line, child.Column)
		}
	}
	return text + ")"
}

func FuzzFastParserAgreesWithTheLibrary(f *testing.F) {
	for _, text := range append(plain, unusual...) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { agrees(t, text) })
}

// agrees reports whether the fast parser took the text.
func agrees(t *testing.T, text string) bool {
	got, ok := new(fastParser).parse(text)
	if !ok || got == nil {
		return false
	}
	var want yaml.Node
	if err := yaml.Unmarshal([]byte(text), &want); err != nil {
		t.Fatalf("took %q, of which the library says: %v", text, err)
	}
	if shape(got) != shape(want.Content[0]) {
		t.Fatalf("%q:\n got %s\nwant %s", text, shape(got), shape(want.Content[0]))
	}
	return true
}

func TestFastParserAgreesWithTheLibraryOnShuffledSyntax(t *testing.T) {
	tokens := []string{
		"a: ", "a: ", "b:", "\n", "\n", "\n  ", "\n  ", "\n    ", "\n ", " ", "- ", "- ", "-", "x", "x y", "1", ":", "#", " # c",
		"|", "|-", "|\n  t\n", "{", "}", "[", "]",
		",", ", ", `"q"`, `"k":`, "'s'", `"\n"`, "\t", "---", "...", "?", "{a: 1}", "[1]",
	}
	random, taken := rand.New(rand.NewPCG(1, 1)), 0
	for range 200000 {
		var text strings.Builder
		text.WriteString([]string{"a:", "- ", "{", ""}[random.IntN(4)])
		for range 1 + random.IntN(9) {
			text.WriteString(tokens[random.IntN(len(tokens))])
		}
		if agrees(t, text.String()) {
			taken++
		}
	}
	if taken < 5000 {
		t.Errorf("only %d texts were compared", taken)
	}
}

func FuzzAnyFileParsesOrNamesALine(f *testing.F) {
	f.Add(strings.Join(plain, "---\n"))
	for _, text := range append(plain, unusual...) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := documentsOf(text); err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Fatal(err)
		}
	})
}

// documentsOf returns each document of a file as JSON, after its position.
func documentsOf(file string) (documents []string, _ error) {
	var parser Parser
	for piece := range Split(file) {
		values, err := parser.Parse(piece)
		if err != nil {
			return nil, err
		}
		for _, value := range values {
			line, column := value.Position()
			documents = append(documents, fmt.Sprintf("%d:%d %s", line, column, appendJSON(nil, value)))
		}
	}
	return documents, nil
}

func TestValuesAreThoseThatKubectlSends(t *testing.T) {
	for i, text := range append(plain, unusual[:6]...) {
		if _, ok := new(fastParser).parse(text); ok != (i < len(plain)) {
			t.Errorf("the fast parser took %q: %t", text, ok)
		}
		documents, err := documentsOf(strings.ReplaceAll(text, "y:", "z:"))
		if err != nil {
			t.Fatal(err)
		}
		_, encoded, _ := strings.Cut(documents[0], " ")
		var got, want any
		if err := json.Unmarshal([]byte(encoded), &got); err != nil {
			t.Fatal(err)
		}
		if err := kubeyaml.Unmarshal([]byte(strings.ReplaceAll(text, "y:", "z:")), &want); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q:\n got %v\nwant %v (%v)", text, got, want, err)
		}
	}
}

func TestSplitKeepsPositions(t *testing.T) {
	const items = largeList / 8
	yamlList := "kind: List\nitems:\n" + strings.Repeat("- a: 1\n  b: 2\n", items)
	jsonList := "{\"items\": [\n" + strings.Repeat("  {\"a\": [{}]},\n", items) + "  {}], \"kind\": \"List\"}"
	for name, c := range map[string]struct {
		file  string
		count int
		last  string
	}{
		"documents":    {"a: 1\r\n---\r\n# only a comment\r\n---\r\n---x: 2\r\n", 2, `5:1 {"---x":2}`},
		"directive":    {"a: 1\n...\n%YAML 1.1\n---\nb: 2\n", 2, `5:1 {"b":2}`},
		"JSON escapes": {`{"a": "\/ \\/ \ud83d\ude00"}`, 1, `1:1 {"a":"/ \\/ 😀"}`},
		"JSON stream":  {"{\"a\": \"}\"}\n {\"b\": 2}\n", 2, `2:2 {"b":2}`},
		"YAML List":    {yamlList, items + 1, fmt.Sprintf(`%d:1 [{"a":1,"b":2}]`, 2*items+1)},
		"JSON List":    {jsonList, items + 1, fmt.Sprintf(`%d:3 {}`, items+2)},
	} {
		documents, err := documentsOf(c.file)
		if err != nil || len(documents) != c.count || documents[len(documents)-1] != c.last {
			t.Errorf("%s: %d documents, ending in %q, %v", name, len(documents), documents[max(0, len(documents)-1):], err)
		}
	}
}

func TestBadFilesNameLineAndCause(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		laughs += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for file, want := range map[string]string{
		"a: 1\n---\nb: 1\nc: d: e\n":                    "line 4: this is not valid YAML",
		"a: 1\n---\nb: {{ .Values.b }}\n":               "line 3: this is an unrendered template",
		"a: 1\n{{- if .Values.b }}\nb: 1\n{{- end }}\n": "line 2: this is an unrendered template",
		"a:\n  b: {}\n  c: {}\n  d: {}\n e: {}\nf: 1\n": "line 5: this is not valid YAML",
		"a:\n\tb: 1\n":            "tabs",
		"{\"a\": 1}\n{\"b\": [\n": "not valid YAML",
		strings.Repeat("[", 500) + strings.Repeat("]", 500): "nests more than",
		"a: &a [*a]\n":                           "nests more than",
		laughs:                                   "aliases",
		"a: " + strings.Repeat("x", MaxDocument): "larger than",
	} {
		if _, err := documentsOf(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", file, err, want)
		}
	}
}

func TestDecodeNamesTheInvalidField(t *testing.T) {
	const pod = "spec:\n  template:\n    spec:\n      containers:\n      - name: a\n"
	for file, want := range map[string]string{
		pod + "      - resources:\n          limits: {cpu: $CPU}\n": "line 7: " +
			"spec.template.spec.containers[1].resources.limits.cpu does not parse",
		"metadata:\n  labels:\n    version: 1.0\n": "line 3: metadata.labels.version does not parse: " +
			`it should be of type string, so put it in quotes (it is "1.0")`,
		pod + "        ports: {containerPort: 80}\n": "line 6: spec.template.spec.containers[0].ports does not parse",
	} {
		values, err := new(Parser).Parse(Piece{Text: file})
		if err != nil {
			t.Fatal(err)
		}
		_, err = Decode(values[0], func() *appsv1.Deployment { return &appsv1.Deployment{} })
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
