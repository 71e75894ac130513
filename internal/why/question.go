package why

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// Question is what the user asked about. Exactly one field is set.
type Question struct {
	objects   []string
	namespace string
	service   string
	mentions  mentions
	url       *url.URL
}

// Parse reads the arguments as objects or a URL, or else as the words of an error.
func Parse(kinds trace.Kinds, args []string) (Question, error) {
	words := strings.Join(args, " ")
	fields := strings.Fields(words)
	if len(fields) == 0 {
		return parseError(words)
	}
	if len(fields) == 1 && isURL(fields[0]) {
		target, err := parseURL(fields[0])
		return Question{url: target}, err
	}
	return parseObjects(kinds, fields, words)
}

// parseObjects falls back on reading the words as an error.
func parseObjects(kinds trace.Kinds, fields []string, words string) (Question, error) {
	kind, name, slashed := strings.Cut(fields[0], "/")
	if !slashed && len(fields) == 2 {
		name = fields[1]
	}
	oneObject := len(fields) == 1 || (!slashed && len(fields) == 2)
	isNamespace, isService := kind == "ns" || state.Namespaces.SpeltAs(kind), kind == "svc" || state.Services.SpeltAs(kind)
	_, unknownKind := kinds.SpeltAs(kind)
	knownKind := isNamespace || isService || unknownKind == nil
	switch {
	case knownKind && oneObject && name == "":
		return Question{}, fmt.Errorf("name one, as in %s/NAME", kind)
	case unknownKind == nil && (oneObject || allObjects(kinds, fields)):
		_, err := engine.ParseSelection(kinds, fields, "", "")
		return Question{objects: fields}, err
	case knownKind && oneObject && !kube.Nameable(resource.Scope{Name: name}):
		return Question{}, fmt.Errorf("%q is not KIND/NAME; give a namespace with -n", words)
	case isNamespace && oneObject:
		return Question{namespace: name}, nil
	case isService && oneObject:
		return Question{service: name}, nil
	case len(fields) == 1 && slashed:
		return Question{}, fmt.Errorf("%w, or namespace or service", unknownKind)
	case len(fields) == 1 && isWebhookName(kind):
		return Question{mentions: mentions{{about: admission, name: kind}}}, nil
	}
	return parseError(words)
}

// allObjects reports whether every word is KIND/NAME.
func allObjects(kinds trace.Kinds, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool {
		kind, _, slashed := strings.Cut(word, "/")
		_, unknown := kinds.SpeltAs(kind)
		return !slashed || unknown != nil
	})
}

func isWebhookName(word string) bool {
	return strings.Count(word, ".") >= 2 && len(validation.IsDNS1123Subdomain(word)) == 0
}

// parseError finds the references that an error message, or a whole log, speaks of.
func parseError(message string) (Question, error) {
	if strings.TrimSpace(message) == "" {
		return Question{}, errors.New("nothing to explain: give KIND/NAME or an error; to pipe one, add 2>&1 to the command that prints it")
	}
	found := readMentions(message)
	if len(found) == 0 {
		const format = "%q speaks of no webhook, conversion or aggregated API; give KIND/NAME, or run plumb check -A"
		return Question{}, fmt.Errorf(format, text.Clip(message))
	}
	return Question{mentions: found}, nil
}
