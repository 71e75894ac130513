// Command lab starts the lab for people: it is behind make demo and make lab.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/scenario"
)

func main() {
	root := &cobra.Command{Use: "lab", SilenceUsage: true, SilenceErrors: true}
	root.AddCommand(shellCommand(), &cobra.Command{
		Use: "demo", Short: "Install a dozen apps and run plumb check -A on them", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return demo(cmd.Context()) },
	}, &cobra.Command{
		Use: "programs", Short: "Build etcd and Kubernetes unless they are cached", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := lab.Programs(cmd.Context(), os.Stderr)
			return err
		},
	}, &cobra.Command{
		Use: "docs FILE", Short: "Write the table of scenarios as Markdown", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return os.WriteFile(args[0], scenario.Markdown(), 0o644) },
	})
	err := root.Execute()
	if status, passOn := errors.AsType[exitStatus](err); passOn {
		os.Exit(int(status))
	}
	if err != nil {
		say("%v", err)
		os.Exit(1)
	}
}

// exitStatus is that of the user's own command, which has said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func demo(ctx context.Context) error {
	l, err := stage(ctx, lab.ByClusterIP, scenario.Demo())
	if err != nil {
		return err
	}
	defer l.Close()
	fmt.Fprint(os.Stderr, "\n$ plumb check -A\n")
	status, err := attach(l.Laptop(ctx, "plumb", "check", "-A"))
	if err != nil {
		return err
	}
	if status != 1 {
		return fmt.Errorf("plumb exited %d, not 1, although some of the apps are broken", int(status))
	}
	fmt.Fprintln(os.Stderr)
	say("plumb exited 1, as it should: some of these apps are broken on purpose. Explore them with make lab.")
	return nil
}

func shellCommand() *cobra.Command {
	var pattern, routing string
	cmd := &cobra.Command{
		Use:   "shell [-- COMMAND...]",
		Short: "Open a shell on the laptop, or run one command there",
		RunE: func(cmd *cobra.Command, args []string) error {
			mode := lab.Routing(routing)
			if mode != lab.ByClusterIP && mode != lab.ByEndpoint {
				return fmt.Errorf("the routing is %s or %s, not %q", lab.ByClusterIP, lab.ByEndpoint, routing)
			}
			scenarios, err := choose(pattern)
			if err != nil {
				return err
			}
			return shell(cmd.Context(), mode, scenarios, args)
		},
	}
	cmd.Flags().StringVar(&pattern, "scenarios", "demo", "demo, all, none, or a regular expression for names in docs/scenarios.md")
	cmd.Flags().StringVar(&routing, "routing", string(lab.ByClusterIP), "how the API server reaches Services: cluster-ip or endpoint")
	return cmd
}

func choose(pattern string) ([]scenario.Scenario, error) {
	switch pattern {
	case "none":
		return nil, nil
	case "demo":
		return scenario.Demo(), nil
	case "all":
		pattern = ""
	}
	matching, err := scenario.Matching(pattern)
	if err != nil {
		return nil, err
	}
	batches := scenario.Batches(matching)
	chosen := batches[len(batches)-1]
	for _, batch := range batches[:len(batches)-1] {
		if lab.Inside() { // the choice is made twice, to report a bad one before any build
			say("leaving out %s, which only runs alone", batch[0].Name)
		}
	}
	return chosen, nil
}

func shell(ctx context.Context, routing lab.Routing, scenarios []scenario.Scenario, command []string) error {
	l, err := stage(ctx, routing, scenarios)
	if err != nil {
		return err
	}
	defer l.Close()
	if len(command) == 0 {
		say("this shell reaches only the API server. Try plumb check -A or kubectl get pods -A; exit ends the lab.")
		command = []string{cmp.Or(os.Getenv("SHELL"), "sh")}
	}
	status, err := attach(l.Laptop(ctx, command[0], command[1:]...))
	if err == nil && status != 0 {
		return status
	}
	return err
}

func stage(ctx context.Context, routing lab.Routing, scenarios []scenario.Scenario) (*lab.Lab, error) {
	if err := lab.Enter(ctx); err != nil {
		return nil, err
	}
	started := time.Now()
	say("[1/3] starting etcd, kube-apiserver, kube-controller-manager and kube-proxy")
	l, err := lab.Start(ctx, routing)
	if err != nil {
		return nil, err
	}
	say("[2/3] installing %d apps", len(scenarios))
	apps := scenario.Plan(l, scenarios)
	if err = apps.Install(ctx); err == nil {
		say("[3/3] confirming with real requests which of them work")
		err = apps.Confirm(ctx)
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	say("ready after %s", time.Since(started).Round(time.Second))
	return l, nil
}

// attach runs cmd on this terminal.
func attach(cmd *exec.Cmd) (exitStatus, error) {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, err
	}
	return exitStatus(cmd.ProcessState.ExitCode()), nil
}

func say(format string, args ...any) { fmt.Fprintf(os.Stderr, "lab: "+format+"\n", args...) }
