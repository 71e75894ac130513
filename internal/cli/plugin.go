package cli

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
)

// role is what the name of plumb's file makes of it.
type role int

const (
	standalone role = iota
	// plugin is kubectl-plumb, which kubectl runs for "kubectl plumb".
	plugin
	// completer is kubectl_complete-plumb, which kubectl asks to complete the plugin's arguments.
	completer
)

var invoked = roleOf(os.Args[0])

func roleOf(program string) role {
	switch name := strings.ToLower(filepath.Base(program)); {
	case strings.HasPrefix(name, "kubectl-"):
		return plugin
	case strings.HasPrefix(name, "kubectl_complete-"):
		return completer
	}
	return standalone
}

// adapt makes the commands and their help fit the role.
func (r role) adapt(root *cobra.Command, args []string) {
	if r == standalone {
		return
	}
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl plumb"}
	// Its scripts are for a command named plumb. kubectl's own complete a plugin.
	subcommand(root, "completion").Hidden = true
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		cmd.Example = r.spell(cmd.Example)
	}
	if r == completer {
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, args...))
		// kubectl passes it on to the terminal.
		root.SetErr(io.Discard)
	}
}

// spell writes the commands that words suggest as the user would type them: a plugin may have no plumb beside it.
func (r role) spell(words string) string {
	if r == standalone {
		return words
	}
	return regexp.MustCompile(`(?:kubectl )?\bplumb (check|wait|why|impact|explain)\b`).ReplaceAllString(words, "kubectl plumb $1")
}
