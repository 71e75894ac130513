package main

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/kinds"
	"github.com/kubeplumb/plumb/internal/resource"
)

func kindsPage() []byte {
	page := []byte(`<!-- Generated from internal/kinds by make generate. Do not edit. -->

# Kinds

plumb follows the references of these kinds to their Service, port and endpoints. A kind that the cluster does not serve is skipped.

| kind | API group | what is checked |
|---|---|---|
`)
	for _, kind := range kinds.All() {
		group := "`" + kind.Group + "`"
		if kind.Group == "" {
			group = "core"
		}
		page = fmt.Appendf(page, "| %s | %s | %s |\n", kind.Kind, group, kind.Doc)
	}
	return page
}

// resourcesByGroup returns the kinds that can be watched, and those that their checks need.
func resourcesByGroup() map[string]sets.Set[string] {
	groups := map[string]sets.Set[string]{}
	add := func(kind *resource.Type) {
		groups[kind.Group] = groups[kind.Group].Union(sets.New(kind.Resource))
	}
	for _, kind := range kinds.All().Watchable() {
		add(kind.Type)
		for _, needed := range kind.Needs {
			// Those of the core group may hold anything, and are granted with Secrets.
			if needed.Resource().Group != "" {
				add(needed.Resource())
			}
		}
	}
	return groups
}

func controllerMarkers() []byte {
	file := []byte("// Code generated from internal/kinds by make generate. DO NOT EDIT.\n\npackage health\n\n")
	groups := resourcesByGroup()
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		const format = "// +kubebuilder:rbac:roleName=health,groups=%q,resources=%s,verbs=list;watch\n"
		file = fmt.Appendf(file, format, group, strings.Join(sets.List(groups[group]), ";"))
	}
	return file
}

// userRoles are the roles for people who run plumb, with the verbs that each grants on the kinds.
var userRoles = map[string]string{
	"deploy/rbac/probe-none.yaml":    "get, list",
	"deploy/rbac/probe-connect.yaml": "get, list",
	"deploy/rbac/probe-call.yaml":    "get, list",
	"deploy/rbac/watch.yaml":         "watch",
}

// withKindRules replaces the rules between two comments of a role. The rest of the file is written by hand.
func withKindRules(role []byte, verbs string) ([]byte, error) {
	const start, end = "  # The objects that name Services. make generate writes these rules.\n", "  # What they lead to.\n"
	before, rest, hasStart := bytes.Cut(role, []byte(start))
	_, after, hasEnd := bytes.Cut(rest, []byte(end))
	if !hasStart || !hasEnd {
		return nil, errors.New("a role in deploy/rbac lacks the comments around its generated rules")
	}
	rules := []byte(start)
	groups := resourcesByGroup()
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		const format = "  - apiGroups: [%q]\n    resources: [%s]\n    verbs: [%s]\n"
		rules = fmt.Appendf(rules, format, group, strings.Join(sets.List(groups[group]), ", "), verbs)
	}
	return slices.Concat(before, rules, []byte(end), after), nil
}
