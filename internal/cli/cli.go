// Package cli is plumb's command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/kubeplumb/plumb/internal/blocking"
	"github.com/kubeplumb/plumb/internal/text"
)

// The exit codes.
const (
	exitOK    = 0
	exitFault = 1
	exitError = 2
)

// errFault ends a command whose report already says what is wrong.
var errFault = errors.New("a fault was found")

// Main runs the command line, and returns the exit code.
func Main() int {
	// Every failure comes back as an error, so client-go's own log would only repeat it.
	klog.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second interrupt ends the process at once.
	context.AfterFunc(ctx, stop)

	root := newRoot()
	invoked.adapt(root, os.Args[1:])
	err := root.ExecuteContext(ctx)
	if err != nil {
		stopCredentialPlugins()
	}
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errFault):
		return exitFault
	case ctx.Err() != nil:
		err = interruptedError(err, "interrupted before the job was done")
	}
	fmt.Fprintln(os.Stderr, "plumb:", invoked.rewriteProgramName(oneLine(err)))
	return exitError
}

// interruptedError replaces the error of a command that got a signal. It says what plumb was blocked on, if that is known.
func interruptedError(err error, otherwise string) error {
	if blocked, ok := errors.AsType[*blocking.Error](err); ok {
		return &blocking.Error{What: blocked.What, Err: errors.New("interrupted")}
	}
	return errors.New(otherwise)
}

// oneLine returns an error's text as a single line that is safe to print.
func oneLine(err error) string { return text.Printable(strings.Join(strings.Fields(err.Error()), " ")) }

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "plumb",
		Short: "Find out why nothing answers behind a Service",
		Long: `plumb follows what APIServices, admission and conversion webhooks, Ingresses and
Gateway API routes say about Services, down to every replica, and names the root cause.

Exit codes: 0 no fault, 1 a fault was found, 2 plumb could not do the job.`,
		Example: `  plumb check -A
  helm get manifest RELEASE | plumb wait -f -
  kubectl apply -f app.yaml 2>&1 | plumb why
  plumb explain CertificateUntrusted`,
		Args:                  rejectUnknownCommand,
		RunE:                  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		DisableFlagsInUseLine: true,
		SilenceUsage:          true,
		SilenceErrors:         true,
	}
	root.SetFlagErrorFunc(flagError)
	cluster := newClusterFlags(root)
	addVerbosity(root)
	root.AddCommand(newCheck(cluster), newWait(cluster), newWhy(cluster), newImpact(cluster), newMCP(cluster))
	root.AddCommand(needsNoCluster(newExplain()), needsNoCluster(newVersion(root)))
	addBuiltins(root)
	return root
}

// completeFlag sets the shell completions of a flag.
func completeFlag(cmd *cobra.Command, flag string, words ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}
