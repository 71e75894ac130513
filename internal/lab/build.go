package lab

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"time"
)

// Tools returns the directory, in the user's cache, that holds the programs of
// a module's tool lines. It first builds those that are missing, which takes
// the network. Any change to the module's files gives another directory.
func Tools(ctx context.Context, module string, progress io.Writer) (string, error) {
	text, err := output(exec.CommandContext(ctx, "go", "-C", module, "mod", "edit", "-json"))
	if err != nil {
		return "", err
	}
	var goMod struct{ Tool []struct{ Path string } }
	if err := json.Unmarshal([]byte(text), &goMod); err != nil {
		return "", err
	}
	b, err := newBuild(module)
	if err != nil {
		return "", err
	}
	for _, tool := range goMod.Tool {
		b.packages[path.Base(tool.Path)] = tool.Path
	}
	return b.ensure(ctx, progress)
}

// buildWebApp returns the path of the program in cmd/webapp.
func buildWebApp(ctx context.Context) (string, error) {
	source, err := sourceDir(ctx)
	if err != nil {
		return "", err
	}
	b, err := newBuild(filepath.Join(source, "cmd", "webapp"))
	if err != nil {
		return "", err
	}
	b.packages["webapp"] = "."
	dir, err := b.ensure(ctx, os.Stderr)
	return filepath.Join(dir, "webapp"), err
}

// newBuild returns a build with no programs yet, whose directory depends on every file under dir.
func newBuild(dir string) (build, error) {
	sum, files := sha256.New(), os.DirFS(dir)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		sum.Write(content)
		return err
	})
	name := filepath.Base(dir)
	return build{what: name, module: dir, cache: fmt.Sprintf("%s-%.6x", name, sum.Sum(nil)), packages: map[string]string{}}, err
}

// build is a set of programs that are built once, from one module.
type build struct {
	what, module string
	// cache names their directory, and must change when they do.
	cache string
	// packages are the main packages, by the names of their programs.
	packages map[string]string
	ldflags  string
}

// ensure builds the programs that are missing, and returns their directory.
func (b build) ensure(ctx context.Context, progress io.Writer) (string, error) {
	names := slices.Sorted(maps.Keys(b.packages))
	dir, err := cacheDir(b.cache)
	if err != nil || len(missingFrom(dir, names)) == 0 {
		return dir, err
	}
	say := func(format string, args ...any) { _, _ = fmt.Fprintf(progress, "lab: "+format+"\n", args...) }
	say("building into %s, once: %s", dir, b.what)
	guard, err := os.Create(filepath.Join(dir, ".lock"))
	if err != nil {
		return "", err
	}
	defer func() { _ = guard.Close() }()
	if err := lock(guard); err != nil {
		return "", err
	}
	missing := missingFrom(dir, names) // whoever held the lock may have built them
	for i, name := range missing {
		say("[%d/%d] %s", i+1, len(missing), name)
		started := time.Now()
		done := make(chan error, 1)
		go func() { done <- b.compile(ctx, name, dir, progress) }()
		for building := true; building; {
			select {
			case err = <-done:
				building = false
			case <-time.After(30 * time.Second):
				say("[%d/%d] %s, %s so far", i+1, len(missing), name, time.Since(started).Round(time.Second))
			}
		}
		if err != nil {
			return "", fmt.Errorf("building %s: %w", name, err)
		}
	}
	return dir, nil
}

func (b build) compile(ctx context.Context, name, dir string, progress io.Writer) error {
	partial := filepath.Join(dir, "."+name+".partial")
	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags", "-s -w"+b.ldflags, "-o", partial, b.packages[name])
	cmd.Dir, cmd.Stderr = b.module, progress
	if err := cmd.Run(); err != nil {
		return err
	}
	return os.Rename(partial, filepath.Join(dir, name))
}

func missingFrom(dir string, names []string) (missing []string) {
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			missing = append(missing, name)
		}
	}
	return missing
}
