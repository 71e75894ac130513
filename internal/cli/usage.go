package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/internal/text"
)

// addBuiltins adds cobra's help and completion. By default they would print their help and exit 0 after a typo.
func addBuiltins(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	subcommand(root, "help").Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 0 && subcommand(root, args[0]) == root {
			return rejectUnknownCommand(root, args)
		}
		return nil
	}
	completion := needsNoCluster(subcommand(root, "completion"))
	completion.Args, completion.RunE = rejectUnknownCommand, root.RunE
}

// subcommand finds a command by name. It returns root itself if there is none.
func subcommand(root *cobra.Command, name string) *cobra.Command {
	found, _, _ := root.Find([]string{name})
	return found
}

// rejectUnknownCommand validates the arguments of a command that only has subcommands. Any argument is an unknown subcommand.
func rejectUnknownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, known := range cmd.Commands() {
		if !known.Hidden {
			names = append(names, known.Name())
		}
	}
	return fmt.Errorf("unknown command %q; %s", args[0], suggest(args[0], names, seeHelp(cmd)))
}

// flagError adds a suggestion to an error about a flag.
func flagError(cmd *cobra.Command, err error) error {
	// The flags of a mistyped command are unknown too, but the command is the mistake to report.
	if !cmd.HasParent() {
		if err := rejectUnknownCommand(cmd, cmd.Flags().Args()); err != nil {
			return err
		}
	}
	advice := seeHelp(cmd)
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if ok && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden {
				names = append(names, "--"+flag.Name)
			}
		})
		advice = suggest("--"+unknown.GetSpecifiedName(), names, advice)
	}
	return fmt.Errorf("%w; %s", err, advice)
}

func seeHelp(cmd *cobra.Command) string { return "see '" + cmd.CommandPath() + " --help'" }

func atMost(n int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > n {
			return fmt.Errorf("%s takes %s; %s", cmd.Name(), what, seeHelp(cmd))
		}
		return nil
	}
}

// suggest returns "did you mean" with the names that contain the word or are close to it. If there are none, it returns otherwise.
func suggest(word string, names []string, otherwise string) string {
	word = strings.ToLower(word)
	near := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		name = strings.ToLower(name)
		contains := len(word) > 3 && strings.Contains(name, word)
		return !contains && levenshtein.ComputeDistance(word, name) > min(2, len(word)/2)
	})
	if len(near) == 0 {
		return otherwise
	}
	return "did you mean " + text.Or(near) + "?"
}

// suggestFileFlag replaces a validation error if the first argument is not a kind, but a file that was given without -f.
func suggestFileFlag(err error, args []string) error {
	if (plumb.Options{Objects: args}).Validate() != nil {
		if _, statErr := os.Stat(args[0]); statErr == nil {
			return fmt.Errorf("%q is a file or folder; give it with -f", args[0])
		}
	}
	return err
}
