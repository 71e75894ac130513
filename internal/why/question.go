package why

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// Question is what the user asked about. Exactly one field is set.
type Question struct {
	objects   []string
	namespace string
	service   string
	clues     clues
}

// Parse reads the arguments as objects, or else as the words of an error.
func Parse(args []string) (Question, error) {
	words := strings.Join(args, " ")
	fields := strings.Fields(words)
	if len(fields) == 0 {
		return parseError(words)
	}
	kind, name, slashed := strings.Cut(fields[0], "/")
	if !slashed && len(fields) == 2 {
		name = fields[1]
	}
	alone := len(fields) == 1 || !slashed && len(fields) == 2
	_, unknown := refs.KindSpeltAs(kind)
	switch isNamespace, isService := kind == "ns" || state.Namespaces.SpeltAs(kind), kind == "svc" || state.Services.SpeltAs(kind); {
	case (isNamespace || isService || unknown == nil) && alone && name == "":
		return Question{}, fmt.Errorf("name one, as in %s/NAME", kind)
	case (isNamespace || isService) && alone && !kube.Nameable(resource.Scope{Name: name}):
		return Question{}, fmt.Errorf("%q is not KIND/NAME; give a namespace with -n", words)
	case isNamespace && alone:
		return Question{namespace: name}, nil
	case isService && alone:
		return Question{service: name}, nil
	case unknown == nil && (alone || !slices.ContainsFunc(fields, isNotObject)):
		_, err := engine.ParsePicks(fields, "", "")
		return Question{objects: fields}, err
	case len(fields) == 1 && slashed:
		return Question{}, fmt.Errorf("%w, or namespace or service", unknown)
	case len(fields) == 1 && strings.Count(kind, ".") >= 2 && len(validation.IsDNS1123Subdomain(kind)) == 0:
		return Question{clues: clues{{about: admission, name: kind}}}, nil
	}
	return parseError(words)
}

func isNotObject(word string) bool {
	kind, _, slashed := strings.Cut(word, "/")
	_, unknown := refs.KindSpeltAs(kind)
	return !slashed || unknown != nil
}

// parseError finds the references that an error message, or a whole log, speaks of.
func parseError(message string) (Question, error) {
	if strings.TrimSpace(message) == "" {
		return Question{}, errors.New("nothing to explain: give KIND/NAME or an error; to pipe one, add 2>&1 to the command that prints it")
	}
	found := readClues(message)
	if len(found) == 0 {
		return Question{}, fmt.Errorf("%q speaks of no webhook, conversion or aggregated API; give KIND/NAME, or run plumb check -A", text.Clip(message))
	}
	return Question{clues: found}, nil
}
