package cli

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
)

// invocation is how plumb was started. It follows from the name of the executable.
type invocation int

const (
	standalone invocation = iota
	// plugin is kubectl-plumb, which kubectl runs for "kubectl plumb".
	plugin
	// completer is kubectl_complete-plumb, which kubectl asks to complete the plugin's arguments.
	completer
)

var invoked = invocationOf(os.Args[0])

func invocationOf(program string) invocation {
	name := strings.ToLower(filepath.Base(program))
	switch {
	case strings.HasPrefix(name, "kubectl-"):
		return plugin
	case strings.HasPrefix(name, "kubectl_complete-"):
		return completer
	}
	return standalone
}

// adapt makes the commands and their help match the invocation.
func (r invocation) adapt(root *cobra.Command, args []string) {
	if r == standalone {
		return
	}
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl plumb"}
	// The completion scripts are for a command named plumb. A plugin is completed by kubectl's own scripts.
	subcommand(root, "completion").Hidden = true
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		cmd.Example = r.rewriteProgramName(cmd.Example)
	}
	if r == completer {
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, args...))
		// kubectl would show cobra's debug output on the terminal.
		root.SetErr(io.Discard)
	}
}

// program is how the user runs plumb. A plugin's user may have no plumb command.
func (r invocation) program() []string {
	if r == standalone {
		return []string{"plumb"}
	}
	return []string{"kubectl", "plumb"}
}

// rewriteProgramName turns "plumb check" into "kubectl plumb check" in the plugin's help and errors.
func (r invocation) rewriteProgramName(words string) string {
	if r == standalone {
		return words
	}
	return regexp.MustCompile(`(?:kubectl )?\bplumb (check|wait|why|impact|explain|mcp)\b`).ReplaceAllString(words, "kubectl plumb $1")
}
