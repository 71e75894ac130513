package docs

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubeplumb/plumb/finding"
)

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	t.Parallel()
	m := readManual(t)
	anchors, punctuation := map[string]bool{}, regexp.MustCompile(`[^\w -]`)
	for _, heading := range matches(t, `^#+ (.*)`, m.prose) {
		anchors[heading.page+"#"+strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading.text), ""), " ", "-")] = true
	}
	linked := map[string]bool{}
	for _, link := range matches(t, `\]\(([^):]+)\)`, m.prose) {
		file, anchor, _ := strings.Cut(link.text, "#")
		target := link.page
		if file != "" {
			target = path.Join(path.Dir(link.page), file)
		}
		if _, err := os.Stat(filepath.Join(root, target)); err != nil || anchor != "" && !anchors[target+"#"+anchor] {
			t.Errorf("%s: %s leads nowhere", link, link.text)
		}
		linked[target] = linked[target] || link.page == "README.md"
	}
	for _, line := range m.prose {
		if line.line == 1 && strings.HasPrefix(line.page, "docs/") && !linked[line.page] {
			t.Errorf("the README does not lead to %s", line.page)
		}
	}
}

func TestEveryPathExists(t *testing.T) {
	t.Parallel()
	for _, name := range matches(t, `(?:^|\s)(?:\./)?((?:cmd|deploy|docs|examples|finding|internal|test)/[\w/-]*(?:\.[a-z]+)?)`, readManual(t).code()) {
		if _, err := os.Stat(filepath.Join(root, name.text)); err != nil {
			t.Errorf("%s: there is no %s", name, name.text)
		}
	}
}

func TestEveryHelmValueExists(t *testing.T) {
	t.Parallel()
	m := readManual(t)
	var values map[string]any
	must(t, yaml.Unmarshal([]byte(read(t, "deploy/chart/values.yaml")), &values))
	expect := func(at passage, name string) {
		level := values
		for key := range strings.SplitSeq(name, ".") {
			value, set := level[key]
			if level, _ = value.(map[string]any); !set {
				t.Errorf("%s: the chart has no value %s", at, name)
				return
			}
		}
	}
	for _, name := range matches(t, `(?:--set '?|,)([\w.]+)=`, matches(t, `(helm .*deploy/chart.*)`, m.code())) {
		expect(name, name.text)
	}
	parent := ""
	table := slices.DeleteFunc(m.column(`^value$`), func(c passage) bool { return c.page != "docs/controller.md" })
	for _, name := range matches(t, codeSpan.String(), table) {
		// `a.b`, `.c` is short for a.b and a.c.
		if strings.HasPrefix(name.text, ".") {
			name.text = parent + name.text
		}
		parent, _, _ = strings.Cut(name.text, ".")
		expect(name, name.text)
	}
	for _, name := range matches(t, codeSpan.String(), m.column("^chart value, under `neg`$")) {
		expect(name, "neg."+name.text)
	}
}

// wordsInCode returns the identifiers, and the words of the strings, in the Go files that keep accepts. Comments do not count.
func wordsInCode(t *testing.T, keep func(path string) bool) map[string]bool {
	words, word := map[string]bool{}, regexp.MustCompile(`\w+`)
	must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case entry != nil && entry.IsDir() && slices.Contains([]string{"bin", ".git", "test/docs"}, name):
			return fs.SkipDir
		case err != nil || path.Ext(name) != ".go" || !keep(name):
			return err
		}
		source := []byte(read(t, name))
		var tokens scanner.Scanner
		tokens.Init(token.NewFileSet().AddFile(entry.Name(), -1, len(source)), source, nil, 0)
		for _, kind, text := tokens.Scan(); kind != token.EOF; _, kind, text = tokens.Scan() {
			for _, found := range word.FindAllString(text, -1) {
				words[found] = true
			}
		}
		return nil
	}))
	return words
}

func inProduct(path string) bool {
	return !strings.HasSuffix(path, "_test.go") && !strings.HasPrefix(path, "test/") && !strings.HasPrefix(path, "internal/lab/")
}

func TestEveryReasonAndMetricExists(t *testing.T) {
	t.Parallel()
	m, product := readManual(t), wordsInCode(t, inProduct)
	names := slices.Concat(
		matches(t, `\b([A-Z]+[a-z]+[A-Z]\w+)`, m.column(`^(reason|result|warning on the Service)$`)),
		matches(t, `\b(plumb_[a-z_]*[a-z])\b`, m.code()))
	for _, short := range matches(t, "`(\\w+)[`{]", m.column("^metric, after `plumb_neg_`$")) {
		names = append(names, short.with("plumb_neg_"+short.text))
	}
	for _, name := range names {
		if !product[name.text] {
			t.Errorf("%s: the product has no %s", name, name.text)
		}
	}
	for _, reason := range matches(t, "(?:Broken|Degraded|AtRisk|Unverified|Idle)[,:] `?([A-Z]+[a-z]+[A-Z]\\w+)", m.prose) {
		if _, known := finding.Lookup(reason.text); !known && reason.text != string(finding.AtRisk) {
			t.Errorf("%s: the catalogue has no %s", reason, reason.text)
		}
	}
}

// Those are options, errors, conditions, tests and variables of the environment.
func TestEveryOtherNameIsInTheCode(t *testing.T) {
	t.Parallel()
	// Other people's libraries and programs read these.
	others := []string{"GOOGLE_APPLICATION_CREDENTIALS", "HTTPS_PROXY", "RESOURCE_NAME", "PostSync", "BeforeHookCreation"}
	// The changelog names this alert for those who upgrade.
	others = append(others, "PlumbIngressesBroken")
	code := wordsInCode(t, func(string) bool { return true })
	notGo := read(t, "Makefile") + read(t, "deploy/chart/monitoring/alerts.yaml")
	for _, name := range matches(t, `\b([A-Z][a-z]+[A-Z]\w+|[A-Z]+_[A-Z_]+)\b`, readManual(t).code()) {
		if !code[name.text] && !strings.Contains(notGo, name.text) && !slices.Contains(others, name.text) {
			t.Errorf("%s: the code has no %s", name, name.text)
		}
	}
}

func TestTheDocsHaveTheChartsVersion(t *testing.T) {
	t.Parallel()
	var chart struct{ Version, AppVersion string }
	must(t, yaml.Unmarshal([]byte(read(t, "deploy/chart/Chart.yaml")), &chart))
	for _, version := range matches(t, `plumb(?:-controller:|_|@v)(\d+\.\d+\.\d+)`, readManual(t).code()) {
		if version.text != chart.AppVersion || version.text != chart.Version {
			t.Errorf("%s: %s, but the chart has %+v", version, version.text, chart)
		}
	}
}
