package docs

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kubeplumb/plumb/internal/lab"
)

var (
	shellWord = regexp.MustCompile(`#.*|\d?>&\d|&&|[|;<>]|(?:'[^']*'|"[^"]*"|[^\s|;<>'"])+`)
	flagName  = regexp.MustCompile(`^\[?(--[a-z][a-z-]*|-[a-zA-Z])(?:$|[=\]])`)
)

// invocations splits a line into its commands, and those into words. kubectl's plugin and bin/plumb count as plumb.
func invocations(line string) (commands [][]string) {
	var words []string
	for _, word := range append(shellWord.FindAllString(line, -1), ";") {
		if !strings.ContainsAny(word[:1], "#&|;<>") && !strings.Contains(word, ">&") {
			words = append(words, strings.Trim(word, `'"`))
			continue
		}
		if len(words) > 1 && words[0] == "kubectl" && words[1] == "plumb" {
			words = words[1:]
		}
		if len(words) > 0 {
			words[0] = strings.TrimPrefix(words[0], "bin/")
			commands = append(commands, words)
		}
		words = nil
	}
	return commands
}

// complaint is what one of our programs says on standard error, with no cluster, no files and no input.
func complaint(t *testing.T, words ...string) string {
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), lab.Command(words[0]), words[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = t.TempDir(), []string{"KUBECONFIG=" + os.DevNull}, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return stderr.String()
}

func TestPlumbTakesEveryCommandLine(t *testing.T) {
	t.Parallel()
	// plumb names a slip on the command line before it misses any of these.
	lacksOnlyInput := regexp.MustCompile(`^$|no kubeconfig|context ".*" does not exist|no such file|no Kubernetes objects in |nothing to explain`)
	count := 0
	for _, line := range readManual(t).commands {
		for _, words := range invocations(line.text) {
			if words[0] != "plumb" {
				continue
			}
			count++
			if said := complaint(t, words...); !lacksOnlyInput.MatchString(said) {
				t.Errorf("%s: %q: %s", line, words, said)
			}
		}
	}
	if count == 0 {
		t.Error("no command line was found")
	}
}

// othersFlags are flags of other programs that the docs name by themselves.
var othersFlags = []string{"--enable-aggregator-routing", "--no-hooks", "--privileged"}

func TestEveryCommandAndFlagExists(t *testing.T) {
	t.Parallel()
	known := map[string]bool{}
	knows := func(words ...string) bool {
		key := strings.Join(words, " ")
		if _, asked := known[key]; !asked {
			known[key] = !strings.Contains(complaint(t, words...), "unknown")
		}
		return known[key]
	}
	// With --help first, nothing runs.
	takes := func(command []string, flag string) bool {
		return knows(append(slices.Clone(command), "--help", flag)...)
	}
	withFlags := [][]string{{"plumb", "check"}, {"plumb", "wait"}, {"plumb-controller"}, {"plumb"}}

	for _, code := range readManual(t).code() {
		for _, words := range invocations(code.text) {
			candidates := withFlags
			switch ours := words[0] == "plumb" || words[0] == "plumb-controller"; {
			case ours && len(words) > 1 && !strings.HasPrefix(words[1], "-"):
				if candidates = [][]string{words[:2]}; !knows(words[:2]...) {
					t.Errorf("%s: %s has no command %s", code, words[0], words[1])
				}
			case ours:
				candidates = [][]string{words[:1]}
			case slices.Contains([]string{"check", "wait", "why", "impact"}, words[0]):
				candidates = [][]string{{"plumb", words[0]}}
			case !flagName.MatchString(words[0]):
				continue
			}
			for _, word := range words {
				flag := flagName.FindStringSubmatch(word)
				if flag != nil && !slices.Contains(othersFlags, flag[1]) && !slices.ContainsFunc(candidates, func(command []string) bool { return takes(command, flag[1]) }) {
					t.Errorf("%s: %s is no flag of %q", code, flag[1], candidates)
				}
			}
		}
	}
	if takes([]string{"plumb", "check"}, "--timeout") || knows("plumb-controller", "clean") || !known["plumb wait --help --timeout"] {
		t.Error("what exists is not told from what does not")
	}
}

func TestEveryMakeTargetAndVariableExists(t *testing.T) {
	t.Parallel()
	makefile := read(t, "Makefile")
	for _, call := range matches(t, `(?:^|&&)\s*(make .*)`, readManual(t).code()) {
		for _, word := range invocations(call.text)[0][1:] {
			pattern := `(?m)^` + regexp.QuoteMeta(word) + `:`
			if variable, _, assigns := strings.Cut(word, "="); assigns {
				pattern = `\$[($](value )?` + variable + `\b`
			}
			if !strings.HasPrefix(word, "-") && !regexp.MustCompile(pattern).MatchString(makefile) {
				t.Errorf("%s: the Makefile has no %s", call, word)
			}
		}
	}
}
