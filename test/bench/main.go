// Command bench measures plumb in the lab and prints each figure beside its
// target. A missed target is part of the report; a wrong answer is an error.
//
// To add a benchmark, add a file that calls register. See docs/performance.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeplumb/plumb/internal/lab"
)

type benchmark struct {
	about string
	enter func(context.Context) error
	run   func(context.Context, *bench) error
}

var benchmarks = map[string]benchmark{}

func register(name, about string, run func(context.Context, *bench) error) {
	benchmarks[name] = benchmark{about, lab.Enter, run}
}

// registerOnRealNode is for a benchmark whose pods run in containers.
func registerOnRealNode(name, about string, run func(context.Context, *bench) error) {
	benchmarks[name] = benchmark{about, lab.EnterWithRealNode, run}
}

// bench is one benchmark's empty cluster, and its instruments.
type bench struct {
	*lab.Lab
	name string
	// bin holds this program, plumb and the measuring programs.
	bin string
}

func main() {
	only := flag.String("only", "", "run the benchmarks whose names match this regular expression")
	one := flag.String("one", "", "run the benchmark of this name in this process")
	flag.Parse()
	self, err := os.Executable()
	switch {
	case err != nil:
	case *one != "":
		err = runOne(context.Background(), *one, filepath.Dir(self))
	default:
		err = runMatching(*only, self)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// runMatching gives each benchmark a process, and so a lab, of its own.
func runMatching(pattern, self string) error {
	only, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	all := slices.Sorted(maps.Keys(benchmarks))
	chosen := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !only.MatchString(name) })
	if len(chosen) == 0 {
		return fmt.Errorf("%q matches none of %s", pattern, strings.Join(all, ", "))
	}
	var errs []error
	for _, name := range chosen {
		fmt.Printf("\n%s: %s\n", name, benchmarks[name].about)
		cmd := exec.Command(self, "-one", name)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		if err := cmd.Run(); err != nil {
			errs = append(errs, fmt.Errorf("%s failed: %w", name, err))
		}
	}
	return errors.Join(errs...)
}

func runOne(ctx context.Context, name, bin string) error {
	chosen, known := benchmarks[name]
	if !known {
		return fmt.Errorf("no benchmark is named %q", name)
	}
	if err := chosen.enter(ctx); err != nil {
		return err
	}
	b := &bench{name: name, bin: bin}
	b.progress("starting the lab")
	var err error
	if b.Lab, err = lab.Start(ctx, lab.ByClusterIP); err != nil {
		return err
	}
	defer b.Close()
	return chosen.run(ctx, b)
}
