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

// addBuiltins adds cobra's help and completion. Left alone, they would answer a slip with their help and exit 0.
func addBuiltins(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	subcommand(root, "help").Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 0 && subcommand(root, args[0]) == root {
			return knownCommand(root, args)
		}
		return nil
	}
	completion := needsNoCluster(subcommand(root, "completion"))
	completion.Args, completion.RunE = knownCommand, root.RunE
}

// subcommand returns root itself for a name that it does not have.
func subcommand(root *cobra.Command, name string) *cobra.Command {
	found, _, _ := root.Find([]string{name})
	return found
}

// knownCommand is the Args of a command that only has others under it: any argument is a name that none of them has.
func knownCommand(cmd *cobra.Command, args []string) error {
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

func flagError(cmd *cobra.Command, err error) error {
	// The flags of a mistyped command are unknown too, but they are not the slip.
	if !cmd.HasParent() {
		if err := knownCommand(cmd, cmd.Flags().Args()); err != nil {
			return err
		}
	}
	advice := seeHelp(cmd)
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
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

// suggest asks whether one of the names was meant: those that hold the word, or are a typo away.
func suggest(word string, names []string, otherwise string) string {
	word = strings.ToLower(word)
	near := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		name = strings.ToLower(name)
		holds := len(word) > 3 && strings.Contains(name, word)
		return !holds && levenshtein.ComputeDistance(word, name) > min(2, len(word)/2)
	})
	if len(near) == 0 {
		return otherwise
	}
	return "did you mean " + text.Or(near) + "?"
}

// orAFile replaces an error in the options where the first argument is no kind, but a file that lacks its -f.
func orAFile(err error, args []string) error {
	if (plumb.Options{Objects: args}).Validate() != nil {
		if _, missing := os.Stat(args[0]); missing == nil {
			return fmt.Errorf("%q is a file or folder; give it with -f", args[0])
		}
	}
	return err
}
