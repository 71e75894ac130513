package gitignore

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestItAgreesWithGit(t *testing.T) {
	top := t.TempDir()
	files := map[string]string{
		".gitignore":     "# comment\r\n*.log\r\n!keep.log\n/dist\nbuild/\ndocs/**/draft.yaml\nout/**\n!out/kept\n{a,b}.yaml\n\\#x\nspace.yaml  \n[0-9].yaml\n",
		"app/.gitignore": "!app.log\n/local.yaml\n",
	}
	paths := strings.Fields(`a.log keep.log x/keep.log app/app.log app/b.log dist/a x/dist/a build/keep.log x/build/a y/build docs/draft.yaml
		docs/a/b/draft.yaml x/docs/draft.yaml out/a out/kept a.yaml {a,b}.yaml #x space.yaml 1.yaml app/local.yaml app/x/local.yaml local.yaml`)
	for _, path := range paths {
		files[path] = ""
	}
	for path, content := range files {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(top, path)), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(top, path), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	git := func(args ...string) error {
		return exec.Command("git", append([]string{"-C", top, "-c", "core.excludesFile=" + os.DevNull}, args...)...).Run()
	}
	if err := git("init"); err != nil {
		t.Fatal(err)
	}
	matcher := For(filepath.Join(top, "app"))
	for _, path := range paths {
		if got, want := matcher.Ignores(filepath.Join(top, path), false), git("check-ignore", path) == nil; got != want {
			t.Errorf("%s: ignored is %t, and git says %t", path, got, want)
		}
	}
	if dist := filepath.Join(top, "dist"); For(dist).Ignores(filepath.Join(dist, "a"), false) {
		t.Error("a folder that was asked for by name is ignored")
	}
}
