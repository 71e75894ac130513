package lab

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Suite is a package of tests that share one lab.
type Suite struct {
	// Commands are those that the tests run: a name under cmd/, or a relative
	// directory such as ./operator. [Command] finds them.
	Commands []string
	// Tools are directories of modules whose tools the tests run. [Tools] finds them.
	Tools []string
	// Helm says that the tests need helm on the PATH.
	Helm bool
	// RealNode says that a kubelet runs the pods. See [EnterWithRealNode].
	RealNode bool
	// SetUp runs in the started lab, before the first test.
	SetUp func(context.Context, *Lab) error
	// NoLeftovers fails the suite if its tests leave objects behind that other tests would see: see [Lab.SharedObjects].
	NoLeftovers bool
}

// Run builds the commands, starts a lab and runs the tests in it. Call it from TestMain.
// With -short it runs nothing, so that go test -short ./... needs no lab.
func (s Suite) Run(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		fmt.Println("This suite needs the lab, and is left out by -short.")
		return
	}
	if err := s.run(context.Background(), m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (s Suite) run(ctx context.Context, m *testing.M) error {
	if _, err := exec.LookPath("helm"); s.Helm && err != nil {
		return fmt.Errorf("these tests need helm on the PATH (make helm builds it into bin/tools): %w", err)
	}
	if !Inside() {
		for _, name := range s.Commands {
			if err := buildCommand(ctx, name); err != nil {
				return err
			}
		}
		for _, module := range s.Tools {
			if _, err := Tools(ctx, module, os.Stderr); err != nil {
				return err
			}
		}
	}
	enter := Enter
	if s.RealNode {
		enter = EnterWithRealNode
	}
	if err := enter(ctx); err != nil {
		return err
	}
	cluster, err := Start(ctx, ByClusterIP)
	if err != nil {
		return err
	}
	defer cluster.Close()
	return s.runTests(ctx, m, cluster)
}

func (s Suite) runTests(ctx context.Context, m *testing.M, cluster *Lab) error {
	if err := s.SetUp(ctx, cluster); err != nil {
		return err
	}
	if !s.NoLeftovers {
		m.Run()
		return nil
	}
	before, err := cluster.SharedObjects(ctx)
	if err != nil {
		return err
	}
	m.Run()
	return cluster.RemoveLeftovers(ctx, before)
}

// Command returns the path of a command that the running [Suite] has built.
// Suites run side by side, so each has a directory, named for its own.
func Command(name string) string {
	suite := must(os.Getwd())
	return filepath.Join(suite, "..", "..", "bin", "test", filepath.Base(suite), name)
}

func buildCommand(ctx context.Context, name string) error {
	pkg := name
	if !strings.HasPrefix(name, "./") {
		pkg = "github.com/kubeplumb/plumb/cmd/" + name
	}
	args := []string{"build", "-o", Command(name)}
	if name == "plumb-controller" {
		args = append(args, "-tags=grpcnotrace") // as the Makefile builds it
	}
	if _, err := output(exec.CommandContext(ctx, "go", append(args, pkg)...)); err != nil {
		return fmt.Errorf("building %s: %w", name, err)
	}
	return nil
}
