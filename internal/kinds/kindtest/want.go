package kindtest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	yamlv3 "go.yaml.in/yaml/v3"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/trace"
)

// want is one expected result.
type want struct {
	text string
	// words are the verdict and the other bare words, sorted.
	words           []string
	present, absent []string
}

var wantToken = regexp.MustCompile(`!?"(?:[^"\\]|\\.)*"|;|[^\s;]+`)

func parseWants(t *testing.T, content string) map[int][]want {
	t.Helper()
	wants := map[int][]want{}
	for i, line := range strings.Split(content, "\n") {
		_, comment, found := strings.Cut(line, "# want ")
		if !found {
			continue
		}
		var w want
		for _, token := range append(wantToken.FindAllString(comment, -1), ";") {
			if token == ";" {
				slices.Sort(w.words)
				wants[i+1], w = append(wants[i+1], w), want{}
			} else if err := w.add(token); err != nil {
				t.Fatalf("line %d: %s: %v", i+1, token, err)
			}
		}
	}
	return wants
}

func (w *want) add(token string) error {
	w.text = strings.TrimSpace(w.text + " " + token)
	quoted, negated := strings.CutPrefix(token, "!")
	if !strings.HasPrefix(quoted, `"`) {
		w.words = append(w.words, token)
		return nil
	}
	phrase, err := strconv.Unquote(quoted)
	if negated {
		w.absent = append(w.absent, phrase)
	} else {
		w.present = append(w.present, phrase)
	}
	return err
}

// compare crosses off the expectation that an outcome meets, or fails the test.
func (f *fixture) compare(t *testing.T, outcome trace.Outcome) {
	t.Helper()
	words := f.wordsOf(outcome)
	said := strings.Join([]string{outcome.Message, outcome.Consequence, outcome.Fix, outcome.Address}, " ")
	isSaid := func(phrase string) bool { return strings.Contains(said, phrase) }
	line := lineOf(f.documents[objectKey{outcome.From.Kind.GroupKind(), outcome.From.Key()}], outcome.Field)
	at := slices.IndexFunc(f.wants[line], func(w want) bool {
		allSaid := !slices.ContainsFunc(w.present, func(phrase string) bool { return !isSaid(phrase) })
		return slices.Equal(w.words, slices.Sorted(slices.Values(words))) && allSaid && !slices.ContainsFunc(w.absent, isSaid)
	})
	if at >= 0 {
		f.wants[line] = slices.Delete(f.wants[line], at, at+1)
	} else if outcome.Verdict != finding.Healthy || len(f.wants[line]) > 0 {
		t.Errorf("%s:%d: %s is %s: %s", f.file, line, outcome.Field, strings.Join(words, " "), said)
	}
}

// wordsOf returns the bare words that a comment must have for an outcome.
func (f *fixture) wordsOf(outcome trace.Outcome) []string {
	words := []string{string(outcome.Verdict)}
	if outcome.Reason != "" {
		words = append(words, string(outcome.Reason))
	}
	if outcome.Evidence != finding.Objects {
		words = append(words, string(outcome.Evidence))
	}
	if outcome.Ignored {
		words = append(words, "ignored")
	}
	switch {
	case !f.settings.Wait || !(engine.WaitJob{}).Holds(outcome):
	case engine.NeedsFix(outcome):
		words = append(words, "needs-fix")
	default:
		words = append(words, "holds")
	}
	return words
}

var fieldStep = regexp.MustCompile(`\[[^\]]*\]|[^.\[]+`)

// lineOf follows a field such as spec.rules[0].http as far as the document has it.
func lineOf(node *yamlv3.Node, field string) int {
	line := node.Line
	for _, step := range fieldStep.FindAllString(field, -1) {
		step = strings.Trim(step, "[]")
		var next *yamlv3.Node
		for i, child := range node.Content {
			if node.Kind == yamlv3.SequenceNode && fmt.Sprint(i) == step {
				next, line = child, child.Line
			} else if node.Kind == yamlv3.MappingNode && i%2 == 0 && child.Value == step {
				next, line = node.Content[i+1], child.Line
			}
		}
		if next == nil {
			break
		}
		node = next
	}
	return line
}
