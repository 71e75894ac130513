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

// A factory declares a controller's flags and returns the controller.
// The controller's functions are called after the flags are parsed, and only if it is enabled.
type factory func(*pflag.FlagSet) controller.Controller

var factories = map[string]factory{}

// register makes a controller available to --controllers. Each controller calls it from init, in its own file.
func register(name string, f factory) { factories[name] = f }

// registry holds every controller by name.
type registry map[string]controller.Controller

func newRegistry(flags *pflag.FlagSet) registry {
	all := registry{}
	for name, newController := range factories {
		all[name] = newController(flags)
	}
	return all
}

func (r registry) names() []string { return slices.Sorted(maps.Keys(r)) }

// choose returns the controllers that --controllers names.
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
