package repository

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/repository/gitignore"
	"github.com/kubeplumb/plumb/internal/repository/helm"
	"github.com/kubeplumb/plumb/internal/repository/kustomize"
)

// root is a folder that the user named.
type root struct {
	// path is as the user wrote it. real is absolute, and has no symbolic links.
	path, real string
	// top is the real path of its repository.
	top     string
	ignored *gitignore.Matcher
}

func newRoot(path string) (*root, error) {
	resolved, err := realPath(path)
	if err != nil {
		return nil, err
	}
	return &root{path: filepath.Clean(path), real: resolved, top: gitignore.Top(resolved), ignored: gitignore.For(resolved)}, nil
}

func realPath(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || filepath.IsAbs(resolved) {
		return resolved, err
	}
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	return filepath.Join(here, resolved), err
}

// display rewrites the real paths in a text so that they start as the root's own path does.
func (r *root) display(text string) string {
	const separator = string(filepath.Separator)
	var pairs []string
	for resolved, written := r.real, r.path; resolved != filepath.Dir(resolved); resolved = filepath.Dir(resolved) {
		if text == resolved {
			return written
		}
		pairs = append(pairs, resolved+separator, strings.TrimPrefix(written+separator, "."+separator), resolved+":", written+":")
		written = filepath.Join(written, "..")
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// located is a file or folder that was found.
type located struct {
	root *root
	// path is for the user. real is absolute, and has no symbolic links.
	path, real string
	// named is set if the user named it.
	named bool
	// inChart and inKustomization say what the folders above it are.
	inChart, inKustomization bool
}

func (f *finder) addPath(path string) error {
	if path == "-" {
		f.files = append(f.files, &file{located: located{path: finding.Stdin, named: true}, isStdin: true})
		return nil
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case !info.IsDir() && kustomize.IsFile(info.Name()) && !f.plain:
		return f.addKustomization(filepath.Dir(path))
	case !info.IsDir():
		// A pipe has no real path.
		resolved, _ := realPath(path)
		f.files, f.visited[resolved] = append(f.files, &file{located: located{path: path, real: resolved, named: true}}), true
		return nil
	}
	root, err := newRoot(path)
	if err != nil {
		return err
	}
	// Links come last, so that what they lead to keeps its own name if it has one here.
	links := []located{{root: root, path: root.path, real: root.real}}
	for i := 0; i < len(links); i++ {
		if err := f.visit(links[i], &links); err != nil {
			return err
		}
	}
	return nil
}

// visit adds a file, or all that a folder holds. It appends symbolic links to links, to be visited later.
func (f *finder) visit(at located, links *[]located) error {
	if f.visited[at.real] {
		return nil
	}
	f.visited[at.real] = true
	info, err := os.Stat(at.real)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		f.addFile(at, info)
		return nil
	}
	entries, err := os.ReadDir(at.path)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return f.leavesOut(at, entry) })
	at, entries = f.addBuilt(at, entries)
	for _, entry := range entries {
		child := at
		child.path, child.real = filepath.Join(at.path, entry.Name()), filepath.Join(at.real, entry.Name())
		if entry.Type()&fs.ModeSymlink != 0 {
			f.addLink(child, links)
		} else if err := f.visit(child, links); err != nil {
			return err
		}
	}
	return nil
}

func (f *finder) addLink(link located, links *[]located) {
	var err error
	link.real, err = filepath.EvalSymlinks(link.real)
	// A link to a folder above the root would bring in everything beside the root.
	if err != nil || isUnder(link.root.real, link.real) {
		f.skipped++
		return
	}
	*links = append(*links, link)
}

func isUnder(path, folder string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// leavesOut reports whether an entry of a folder is hidden, excluded or ignored.
func (f *finder) leavesOut(folder located, entry fs.DirEntry) bool {
	if strings.HasPrefix(entry.Name(), ".") {
		return true
	}
	relative, _ := filepath.Rel(folder.root.path, filepath.Join(folder.path, entry.Name()))
	excludes := func(glob string) bool {
		return doublestar.MatchUnvalidated(filepath.ToSlash(filepath.Clean(glob)), filepath.ToSlash(relative))
	}
	return slices.ContainsFunc(f.Exclude, excludes) || folder.root.ignored.Ignores(filepath.Join(folder.root.real, relative), entry.IsDir())
}

// addBuilt adds a folder that is a chart or a kustomization. It returns the entries that may hold other releases.
func (f *finder) addBuilt(folder located, entries []fs.DirEntry) (located, []fs.DirEntry) {
	if f.plain {
		return folder, entries
	}
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return kustomize.IsFile(entry.Name()) }) {
		f.kustomizations = append(f.kustomizations, folder)
		folder.inKustomization = true
	}
	isChart := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == helm.ChartFile })
	if isChart {
		f.charts = append(f.charts, folder)
		folder.inChart = true
	}
	return folder, slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		ofChart := isChart && slices.Contains([]string{"templates", "charts", "crds"}, entry.Name())
		return ofChart || kustomize.IsFile(entry.Name())
	})
}

func (f *finder) addFile(at located, info fs.FileInfo) {
	isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(at.path)))
	switch {
	case at.inChart:
		// The chart's templates may include it.
	case isManifest && info.Mode().IsRegular():
		f.files = append(f.files, &file{located: at})
	default:
		f.skipped++
	}
}
