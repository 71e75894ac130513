// Package gitignore says which paths a repository's .gitignore files leave out. It does not run git.
package gitignore

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
)

// Matcher answers for absolute paths. It may be used concurrently.
type Matcher struct {
	top string
	// patterns maps a folder to its []pattern.
	patterns sync.Map
}

type pattern struct {
	glob                string
	negated, folderOnly bool
}

// For returns the matcher for a folder, with the rules from the top of its repository down.
// If those leave out the folder itself, the user still asked for it, so only the rules inside it count.
func For(folder string) *Matcher {
	m := &Matcher{top: Top(folder)}
	if m.Ignores(folder, true) {
		return &Matcher{top: folder}
	}
	return m
}

// Top returns the top of the repository that a folder is in, or else the folder itself.
func Top(folder string) string {
	for dir := folder; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return folder
		}
	}
}

// Ignores reports whether a path, or a folder above it, is left out. The path need not exist.
func (m *Matcher) Ignores(path string, isFolder bool) bool {
	relative, err := filepath.Rel(m.top, path)
	if err != nil || relative == "." || !filepath.IsLocal(relative) {
		return false
	}
	names := strings.Split(filepath.ToSlash(relative), "/")
	for end := 1; end <= len(names); end++ {
		if m.matches(names[:end], isFolder || end < len(names)) {
			return true
		}
	}
	return false
}

// matches applies git's order: the last pattern that matches in the deepest .gitignore decides.
func (m *Matcher) matches(names []string, isFolder bool) bool {
	for depth := len(names) - 1; depth >= 0; depth-- {
		rest := strings.Join(names[depth:], "/")
		for _, p := range slices.Backward(m.patternsIn(filepath.Join(m.top, filepath.Join(names[:depth]...)))) {
			if (isFolder || !p.folderOnly) && doublestar.MatchUnvalidated(p.glob, rest) {
				return !p.negated
			}
		}
	}
	return false
}

func (m *Matcher) patternsIn(folder string) []pattern {
	if known, found := m.patterns.Load(folder); found {
		return known.([]pattern)
	}
	var patterns []pattern
	path := filepath.Join(folder, ".gitignore")
	// Like git, follow no link. It could lead to a pipe.
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
		content, _ := os.ReadFile(path)
		for line := range strings.Lines(strings.TrimPrefix(string(content), "\ufeff")) {
			if p, valid := parse(line); valid {
				patterns = append(patterns, p)
			}
		}
	}
	m.patterns.Store(folder, patterns)
	return patterns
}

// literalBraces escapes what is special to doublestar and not to git.
var literalBraces = strings.NewReplacer("{", `\{`, "}", `\}`)

func parse(line string) (p pattern, valid bool) {
	line = strings.TrimRight(line, "\r\n ")
	if line == "" || line[0] == '#' {
		return p, false
	}
	line, p.negated = strings.CutPrefix(line, "!")
	line, p.folderOnly = strings.CutSuffix(line, "/")
	if !strings.Contains(line, "/") {
		line = "**/" + line
	}
	// To git, a/** is what is inside a, and not a itself.
	if strings.HasSuffix(line, "/**") {
		line += "/*"
	}
	p.glob = literalBraces.Replace(strings.TrimPrefix(line, "/"))
	return p, doublestar.ValidatePattern(p.glob)
}
