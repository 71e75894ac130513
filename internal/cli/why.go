package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/blocking"
	"github.com/kubeplumb/plumb/internal/kinds"
)

// maxLogBytes is how much of the end of a log is searched for errors.
const maxLogBytes = 4 << 20

func newWhy(cluster *clusterFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why KIND/NAME | URL | 'ERROR'",
		Short: "Explain one object, a URL, or the error that you just got, hop by hop",
		Long: `Why finds the reference that an object or an error is about, and prints every hop
with each replica. For a fault it adds recent warning events, a NetworkPolicy
that may be the cause, what the fault is blocking now, and the fix.

A URL is traced through the Ingress or route rule that wins for it, in any namespace.
namespace/NAME says which dead APIService or webhook keeps a namespace Terminating.
service/NAME shows everything that uses a Service. With no argument, or -, the error
is read from standard input. It exits 1 if what it shows is Degraded or Broken.`,
		Example: `  # The error that you just got
  kubectl apply -f app.yaml 2>&1 | plumb why
  plumb why 'failed calling webhook "validate.nginx.ingress.kubernetes.io"'

  # A page that does not load
  plumb why https://shop.example.com/cart

  # One object
  plumb why apiservice/v1beta1.metrics.k8s.io

  # A namespace that is stuck in Terminating, and everything that uses a Service
  plumb why namespace/old-team
  plumb why service/cert-manager-webhook -n cert-manager`,
	}
	var options plumb.Options
	job := newJobFlags(cmd, cluster, &options)
	addSettingsFlag(cmd, cluster, &options.Settings, "")
	cmd.ValidArgsFunction = cobra.FixedCompletions(append(kinds.All().Names(), "namespace", "service"), cobra.ShellCompDirectiveNoFileComp)
	_ = cmd.Flags().MarkHidden("selector")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if options.Selector != "" {
			return errors.New("why takes an object or an error, not a label selector")
		}
		if err := job.prepare(nil, finding.Degraded); err != nil {
			return err
		}
		if strings.EqualFold(job.output, "text") {
			job.write = styleOf(os.Stdout).Why
		}
		if err := options.Validate(); err != nil {
			return err
		}
		question, err := readQuestion(cmd.Context(), args, cluster.inputTimeout("-"))
		if err != nil {
			return err
		}
		config, err := job.connect(cmd.Context())
		if err != nil {
			return err
		}
		done := job.showProgress()
		result, err := plumb.Why(cmd.Context(), config, question, options)
		done()
		return job.finish(result, err)
	}
	return cmd
}

// readQuestion takes the question from the arguments, or else from standard input.
func readQuestion(ctx context.Context, args []string, timeout time.Duration) (plumb.Question, error) {
	if len(args) > 0 && !slices.Equal(args, []string{"-"}) {
		return plumb.ParseQuestion(args...)
	}
	if isTerminal(os.Stdin) {
		fmt.Fprintln(os.Stderr, "Paste the error, and press "+endOfInput+" on a new line.")
	}
	return readQuestionFromLog(blocking.NewReader(ctx, "standard input", timeout, os.Stdin))
}

func readQuestionFromLog(log io.Reader) (plumb.Question, error) {
	// Windows PowerShell saves output as UTF-16.
	log = transform.NewReader(log, unicode.BOMOverride(transform.Nop))
	var tail []byte
	for {
		more, err := io.ReadAll(io.LimitReader(log, maxLogBytes))
		if err != nil {
			return plumb.Question{}, fmt.Errorf("reading the error message: %w", err)
		}
		tail = append(tail, more...)
		tail = tail[max(0, len(tail)-maxLogBytes):]
		if len(more) < maxLogBytes {
			return plumb.ParseQuestion(string(tail))
		}
	}
}
