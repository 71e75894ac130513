package refs

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/parser"
)

// conditionInputs says which parts of a request a match condition reads.
type conditionInputs struct {
	// object is how much of the object must be known.
	object Known
	user   bool
	// unknowable is set for what plumb cannot predict: the authorizer, a name that does not exist yet, or the request as a whole.
	unknowable bool
}

// inputsOf finds each use of a variable in a CEL expression's syntax tree. One that does not parse is unknowable.
func inputsOf(expression string) conditionInputs {
	// Macros stay unexpanded. A loop variable that hides a real one can then only overstate what is read.
	celParser, err := parser.NewParser(parser.EnableOptionalSyntax(true))
	if err != nil {
		return conditionInputs{unknowable: true}
	}
	tree, problems := celParser.Parse(common.NewTextSource(expression))
	if len(problems.GetErrors()) > 0 {
		return conditionInputs{unknowable: true}
	}
	var inputs conditionInputs
	for _, variable := range ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.IdentKind)) {
		inputs.add(variable)
	}
	return inputs
}

// add records one use of a variable.
func (in *conditionInputs) add(variable ast.NavigableExpr) {
	path := fieldPath(variable)
	// A leading dot only says that the name is a global one.
	switch strings.TrimPrefix(variable.AsIdent(), ".") {
	case "authorizer":
		in.unknowable = true
	case "request":
		if len(path) == 0 || path[0] == "name" {
			in.unknowable = true
		} else if path[0] == "userInfo" {
			in.user = true
		}
	case "object", "oldObject":
		if !comparedWithNull(variable) {
			in.object = max(in.object, neededFor(path))
		}
	}
}

// neededFor returns how much of an object must be known to read one of its fields.
func neededFor(path []string) Known {
	under := func(prefix ...string) bool {
		return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
	}
	switch {
	case under("apiVersion"), under("kind"), under("metadata", "namespace"):
		return KnownNamespace
	case under("metadata", "labels"):
		return KnownLabels
	}
	return KnownWhole
}

// fieldPath returns the fields that are selected from an expression, one after another, as far as they are constant.
func fieldPath(from ast.NavigableExpr) []string {
	parent, hasParent := from.Parent()
	if !hasParent {
		return nil
	}
	field, selects := selectedField(parent, from)
	if !selects {
		return nil
	}
	return append([]string{field}, fieldPath(parent)...)
}

// selectedField reads operand.field, operand.?field, operand["field"] and operand[?"field"].
func selectedField(selection, operand ast.Expr) (field string, selects bool) {
	if selection.Kind() == ast.SelectKind {
		return selection.AsSelect().FieldName(), true
	}
	args := argumentsOf(selection, operators.OptSelect, operators.Index, operators.OptIndex)
	if len(args) != 2 || args[0].ID() != operand.ID() {
		return "", false
	}
	name, isConstant := args[1].AsLiteral().(types.String)
	return string(name), isConstant
}

// comparedWithNull reports whether a use of a variable only asks if it is set.
func comparedWithNull(variable ast.NavigableExpr) bool {
	parent, hasParent := variable.Parent()
	if !hasParent {
		return false
	}
	return slices.ContainsFunc(argumentsOf(parent, operators.Equals, operators.NotEquals), func(arg ast.Expr) bool {
		_, isNull := arg.AsLiteral().(types.Null)
		return isNull
	})
}

// argumentsOf returns the arguments of a call to one of the operators, or nil for any other expression.
func argumentsOf(expression ast.Expr, names ...string) []ast.Expr {
	if expression.Kind() != ast.CallKind || !slices.Contains(names, expression.AsCall().FunctionName()) {
		return nil
	}
	return expression.AsCall().Args()
}
