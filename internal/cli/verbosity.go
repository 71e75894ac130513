package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2/textlogger"

	"github.com/kubeplumb/plumb/internal/verbose"
)

// verbosity is the value of -v.
var verbosity int

// addVerbosity adds -v to every command.
func addVerbosity(root *cobra.Command) {
	root.PersistentFlags().IntVarP(&verbosity, "v", "v", 0, "Log level: from 4 on, every request and probe is logged to standard error")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if verbosity < 0 {
			return errors.New("-v takes a level of 0 or more")
		}
		logger := textlogger.NewLogger(textlogger.NewConfig(textlogger.Verbosity(min(verbosity, verbose.Level))))
		cmd.SetContext(verbose.NewContext(cmd.Context(), logger))
		return nil
	}
}

// isLog reports whether the log goes to a file. Progress that is redrawn there would erase it.
func isLog(file *os.File) bool { return file == os.Stderr && verbosity >= verbose.Level }
