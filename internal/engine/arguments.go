package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/trace"
)

// ParseSelection reads arguments as kubectl does: KIND, KIND,KIND, KIND/NAME, or KIND NAME...
// No arguments mean every kind. An empty namespace means all.
func ParseSelection(kinds trace.Kinds, args []string, namespace, labelSelector string) (Selection, error) {
	s := Selection{Kinds: kinds}
	if _, err := labels.Parse(labelSelector); err != nil {
		return s, fmt.Errorf("label selector %q: %w", labelSelector, err)
	}
	if namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0 {
		return s, fmt.Errorf("%q is not a namespace's name", namespace)
	}
	scope := resource.Scope{Namespace: namespace, Selector: labelSelector}
	if len(args) == 0 {
		for _, kind := range kinds.Watchable() {
			s.add(ObjectSelector{Kind: kind, Scope: scope, Implied: true})
		}
	}
	for _, arg := range joinKindAndNames(kinds, args) {
		if err := s.addArgument(arg, scope); err != nil {
			return s, err
		}
	}
	return s, nil
}

func (s *Selection) addArgument(arg string, scope resource.Scope) error {
	spellings, name, named := strings.Cut(arg, "/")
	if named && (name == "" || !kube.Nameable(resource.Scope{Name: name})) {
		return fmt.Errorf("%q is not KIND/NAME", arg)
	}
	if named && scope.Selector != "" {
		return errors.New("give either names or a label selector, not both")
	}
	scope.Name = name
	for spelling := range strings.SplitSeq(spellings, ",") {
		kind, err := s.Kinds.SpeltAs(spelling)
		if err != nil {
			return err
		}
		s.add(ObjectSelector{Kind: kind, Scope: scope})
	}
	return nil
}

func (s *Selection) add(selector ObjectSelector) {
	if !selector.Kind.Namespaced {
		selector.Namespace = ""
	}
	if !slices.Contains(s.Selectors, selector) {
		s.Selectors = append(s.Selectors, selector)
	}
}

// joinKindAndNames rewrites KIND NAME... as KIND/NAME... It leaves a list of kinds alone.
func joinKindAndNames(kinds trace.Kinds, args []string) []string {
	if len(args) < 2 || slices.ContainsFunc(args, func(arg string) bool { return strings.ContainsAny(arg, "/,") }) {
		return args
	}
	isName := func(arg string) bool {
		_, err := kinds.SpeltAs(arg)
		return err != nil
	}
	if !slices.ContainsFunc(args[1:], isName) {
		return args
	}
	joined := make([]string, len(args)-1)
	for i, name := range args[1:] {
		joined[i] = args[0] + "/" + name
	}
	return joined
}
