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

// knownCommand refuses a first argument that names no command.
func knownCommand(cmd *cobra.Command, args []string) error {
	var names []string
	for _, known := range cmd.Root().Commands() {
		if !known.Hidden {
			names = append(names, known.Name())
		}
	}
	if len(args) == 0 || slices.Contains(names, args[0]) && cmd.HasParent() {
		return nil
	}
	return fmt.Errorf("unknown command %q; %s", args[0], suggest(args[0], names, seeHelp(cmd.Root())))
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
