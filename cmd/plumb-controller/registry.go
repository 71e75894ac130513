package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/pflag"

	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/text"
)

// A plugin declares a controller's flags, and returns the controller, whose
// functions are called only after the flags are parsed and only if it is on.
type plugin func(*pflag.FlagSet) controller.Controller

var plugins = map[string]plugin{}

// register offers a controller to --controllers. Each calls it from a file of its own, in init.
func register(name string, p plugin) { plugins[name] = p }

// registry holds every controller by name.
type registry map[string]controller.Controller

func newRegistry(flags *pflag.FlagSet) registry {
	all := registry{}
	for name, p := range plugins {
		all[name] = p(flags)
	}
	return all
}

func (r registry) names() []string { return slices.Sorted(maps.Keys(r)) }

func (r registry) choose(names []string) ([]controller.Controller, error) {
	if len(names) == 0 {
		return nil, errors.New("--controllers names no controller")
	}
	var chosen []controller.Controller
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		c, known := r[name]
		if !known {
			return nil, fmt.Errorf("unknown controller %q: use %s", name, text.Or(r.names()))
		}
		chosen = append(chosen, c)
	}
	return chosen, nil
}
