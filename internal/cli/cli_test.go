package cli

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// run is the command line in this process, for what needs neither a cluster nor a terminal.
func run(t *testing.T, as invocation, arguments string) (string, error) {
	var out strings.Builder
	root := newRoot()
	root.SetOut(&out)
	root.SetArgs(strings.Fields(arguments))
	as.adapt(root, strings.Fields(arguments))
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func TestATypoGetsASuggestion(t *testing.T) {
	for arguments, want := range map[string]string{
		"chek":                        `unknown command "chek"; did you mean check?`,
		"chek -A":                     `unknown command "chek"; did you mean check?`,
		"help wiat":                   `unknown command "wiat"; did you mean wait?`,
		"completion bsh":              `unknown command "bsh"; did you mean bash or zsh?`,
		"status":                      `unknown command "status"; see 'plumb --help'`,
		"check --prob none":           "unknown flag: --prob; did you mean --probe?",
		"check --nothing":             "unknown flag: --nothing; see 'plumb check --help'",
		"check cli.go":                `"cli.go" is a file or folder; give it with -f`,
		"wait ../cli":                 `"../cli" is a file or folder; give it with -f`,
		"check --all-contexts -f x":   "-f is for one cluster or none, not for --all-contexts",
		"explain untrusted":           `unknown reason "untrusted"; did you mean CertificateUntrusted?`,
		"explain ServiceNotFuond":     `unknown reason "ServiceNotFuond"; did you mean ServiceNotFound?`,
		"explain NotTLS PathNotFound": "explain takes one reason; see 'plumb explain --help'",
		"version x":                   "version takes no argument; see 'plumb version --help'",
		"impact":                      "name the object to remove, such as service/api, namespace/shop, node/a or deployment/api",
	} {
		if _, err := run(t, standalone, arguments); err == nil || err.Error() != want {
			t.Errorf("plumb %s: got %v, want %s", arguments, err, want)
		}
	}
}

func TestAPluginsHelpNamesOnlyThePlugin(t *testing.T) {
	for _, command := range []string{"", "check", "wait", "why", "impact", "explain"} {
		help, err := run(t, invocationOf("/bin/kubectl-plumb.exe"), "help "+command)
		_, usage, _ := strings.Cut(help, "Usage:")
		asPlugin := strings.Count(usage, "kubectl plumb ")
		mentions := strings.Count(usage, " plumb ") + strings.Count(usage, `"plumb `)
		if err != nil || asPlugin < 3 || asPlugin != mentions || strings.Contains(help, "kubectl kubectl") {
			t.Errorf("help %s: %v\n%s", command, err, help)
		}
	}
}

func TestOnlyACommandThatUsesAClusterOffersItsFlags(t *testing.T) {
	for command, want := range map[string]bool{"check": true, "impact": true, "explain": false, "version": false, "completion bash": false} {
		if help, err := run(t, standalone, command+" --help"); err != nil || strings.Contains(help, "--kubeconfig") != want {
			t.Errorf("%s: %v\n%s", command, err, help)
		}
	}
}

func TestTheCompleterAnswersKubectl(t *testing.T) {
	if out, err := run(t, invocationOf("kubectl_complete-plumb"), "why na"); err != nil || !slices.Contains(strings.Fields(out), "namespace") {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestAShortTerminalCountsWhatItCannotShow(t *testing.T) {
	entries := []string{"waiting", "  a", "  b\n    fix", "  c"}
	for height, want := range map[int]string{
		5: "waiting|  a|  b|    fix|  c",
		4: "waiting|  a|  b|  and 2 more",
		2: "waiting|  and 3 more",
		1: "waiting; and 3 more",
	} {
		if got := strings.Join(fitRows(entries, 40, height), "|"); got != want {
			t.Errorf("%d rows: got %q, want %q", height, got, want)
		}
		for width := range 20 {
			rows := fitRows(entries, width, height)
			if len(rows) > height || slices.ContainsFunc(rows, func(row string) bool { return utf8.RuneCountInString(row) > width }) {
				t.Errorf("%q do not fit in %d by %d", rows, width, height)
			}
		}
	}
}

func TestWhyReadsALogThatPowerShellSaved(t *testing.T) {
	log, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("failed calling\r\nwebhook \"a.example.com\": EOF\r\n")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := readQuestionFromLog(strings.NewReader(log)); err != nil {
		t.Error(err)
	}
}
