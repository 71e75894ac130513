package docs

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubeplumb/plumb/internal/lab"
)

func TestEveryBlockIsChecked(t *testing.T) {
	t.Parallel()
	for _, b := range readManual(t).blocks {
		t.Run(b.String(), func(t *testing.T) {
			t.Parallel()
			switch {
			case b.language == "console":
				checkSession(t, b)
			case b.language == "go":
				checkGo(t, b)
			case b.language == "yaml":
				checkYAML(t, b)
			case b.language == "sh", b.language == "" && strings.HasPrefix(b.text, "plumb ") && !strings.Contains(b.text, "\n"):
				// Commands, or a synopsis: see commands_test.go.
			default:
				t.Error("no test checks this block: make it console, sh, go or yaml")
			}
		})
	}
}

func checkSession(t *testing.T, b block) {
	var varying []string
	if words, marked := strings.CutPrefix(b.above, "<!-- varies:"); marked {
		varying = strings.Fields(strings.TrimSuffix(words, "-->"))
	}
	exchanges := strings.Split("\n"+b.text, "\n$ ")
	if exchanges[0] != "" {
		t.Fatal(`a console block starts with "$ "`)
	}
	for _, exchange := range exchanges[1:] {
		command, shown, _ := strings.Cut(exchange, "\n")
		compare := func(ctx context.Context) error {
			if printed, _ := shell(ctx, command).CombinedOutput(); !shows(shown, string(printed), varying...) {
				return fmt.Errorf("%s: the page shows\n%s\n\nbut it prints\n%s", command, shown, printed)
			}
			return nil
		}
		if strings.HasPrefix(command, "kubectl get ") {
			// It shows the controller's work, which takes a moment.
			must(t, lab.Eventually(t.Context(), compare))
		} else {
			must(t, compare(t.Context()))
		}
	}
}

var addressOrTime = regexp.MustCompile(`\d+\.\d+\.\d+\.\d+|\d{4}-\d\d-\d\d\s+\d\d:\d\d`)

// shows compares word by word, since a page wraps as a terminal would. Addresses, times and the varying words may differ, and … stands for anything.
func shows(shown, printed string, varying ...string) bool {
	words := func(text string) []string { return strings.Fields(addressOrTime.ReplaceAllString(text, "VARIES")) }
	pattern := "^"
	for _, word := range words(shown) {
		switch {
		case word == "…":
			pattern += `(\S+ )+`
		case slices.Contains(varying, word):
			pattern += `\S+ `
		default:
			pattern += regexp.QuoteMeta(word) + " "
		}
	}
	return regexp.MustCompile(pattern + "$").MatchString(strings.Join(append(words(printed), ""), " "))
}

func TestOnlyWhatIsMarkedMayDiffer(t *testing.T) {
	const printed = "pod a at 10.0.0.1:443\nis 5s old\n"
	for shown, want := range map[string]bool{
		"pod a at 10.9.9.9:443 is\n  5s old": true,
		"pod a …\nis 2m old":                 true,
		"pod a at 10.0.0.1:80 is 5s old":     false,
		"pod b …":                            false,
		"pod a at":                           false,
		"is 5s old":                          false,
		"":                                   false,
	} {
		if shows(shown, printed, "2m") != want {
			t.Errorf("%q: want %t", shown, want)
		}
	}
}

// checkYAML parses a fragment, and has the API server judge a whole object.
func checkYAML(t *testing.T, b block) {
	_, err := yaml.YAMLToJSONStrict([]byte(b.text))
	must(t, err)
	if strings.HasPrefix(b.text, "apiVersion:") {
		cmd := shell(t.Context(), "kubectl create --dry-run=server -f -")
		cmd.Stdin = strings.NewReader(b.text)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
	}
}

// surroundings say, for a Go block that starts with the key, in which package it compiles, and what a file there has around it.
var surroundings = map[string]struct{ pkg, file string }{
	"report, err := plumb.Check(": {".", `package plumb_test
		import ("context"; "time"; "k8s.io/client-go/rest"; "github.com/kubeplumb/plumb")
		func _(ctx context.Context, config *rest.Config) { BLOCK; _, _ = report, err }`},
	"err := controllers.Add(": {"controllers", `package controllers_test
		import ("context"; "sigs.k8s.io/controller-runtime/pkg/manager"; "github.com/kubeplumb/plumb/controllers")
		func _(ctx context.Context, mgr manager.Manager) { BLOCK; _ = err }`},
	"app := cluster.NewApp(": {"test/e2e", `package e2e
		import ("testing"; "github.com/kubeplumb/plumb/internal/lab")
		func _(t *testing.T) { ctx := t.Context(); BLOCK; _ = report }`},
	"traefik := web.NewTraefik(": {"internal/lab/web", `package web_test
		import ("testing"; "github.com/kubeplumb/plumb/internal/lab"; "github.com/kubeplumb/plumb/internal/lab/web")
		func _(t *testing.T, cluster *lab.Lab, must func(*testing.T, error)) { ctx := t.Context(); BLOCK
		}`},
	"{\n\tname: ": {"internal/lab/scenario", `package scenario
		import "github.com/kubeplumb/plumb/finding"
		var _ = []row{BLOCK}`},
	"func init() { register(": {"test/bench", `package main
		import "context"
		BLOCK`},
}

func checkGo(t *testing.T, b block) {
	for start, around := range surroundings {
		if !strings.HasPrefix(b.text, start) {
			continue
		}
		file, overlay := filepath.Join(t.TempDir(), "block.go"), filepath.Join(t.TempDir(), "overlay.json")
		replaced, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{filepath.Join(around.pkg, "docs_block_test.go"): file}})
		must(t, err)
		must(t, os.WriteFile(overlay, replaced, 0o600))
		must(t, os.WriteFile(file, []byte(strings.Replace(around.file, "BLOCK", b.text, 1)), 0o600))
		// This compiles the package with its tests, and links nothing.
		cmd := exec.CommandContext(t.Context(), "go", "list", "-export", "-test", "-overlay", overlay, "./"+around.pkg)
		cmd.Dir = root
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
		return
	}
	t.Error("no test compiles this block: add it to surroundings")
}
