package repository

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kubeplumb/plumb/internal/state/manifest"
	"github.com/kubeplumb/plumb/internal/yamldoc"
)

// file is a file that belongs to no chart or kustomization.
type file struct {
	located
	isStdin bool
	// absolute caches the result of folder.
	absolute string

	// parsed is nil if err is set.
	parsed *manifest.Files
	err    error
	// isTemplate is set for a file that has yet to be rendered, and hasService if it would then have a Service.
	isTemplate, hasService bool
}

// parseFiles parses the files concurrently, and drops those in folders that are no manifests.
// It fails if a file that the user named cannot be read.
func (f *finder) parseFiles(ctx context.Context) error {
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for _, file := range f.files {
		if !file.named {
			workers.Go(func() error {
				f.parseFound(ctx, file)
				return nil
			})
		} else if err := f.parseNamed(ctx, file); err != nil {
			_ = workers.Wait()
			return err
		}
	}
	_ = workers.Wait()
	found := len(f.files)
	f.files = slices.DeleteFunc(f.files, func(file *file) bool { return !file.named && file.err == nil && file.parsed.Objects == 0 })
	f.skipped += found - len(f.files)
	return ctx.Err()
}

func (f *finder) parseNamed(ctx context.Context, file *file) (err error) {
	text := manifest.Text{Name: file.path, Origin: f.nearby.OriginOnDisk}
	if file.isStdin {
		text.Origin = f.nearby.Origin
		text.Content, err = manifest.ReadStdin(ctx, f.Stdin, f.ReadTimeout)
	} else {
		text.Content, err = manifest.ReadFile(ctx, file.path, f.ReadTimeout)
	}
	if err == nil {
		file.parsed, file.err = f.parser.Parse(ctx, text)
	}
	return err
}

var (
	// manifestKey matches a key that every manifest has, at the top of a document, in a list, or in braces.
	manifestKey = regexp.MustCompile(`(?m)(^(- )?|[{,]\s*)["']?(apiVersion|kind)["']?\s*:`)
	serviceKind = regexp.MustCompile(`(?m)^kind:\s*["']?Service["']?\s*$`)
)

// parseFound parses a file that was found in a folder, which may be anything.
func (f *finder) parseFound(ctx context.Context, file *file) {
	content, err := manifest.ReadFile(ctx, file.path, f.ReadTimeout)
	if err != nil {
		file.err = err
		return
	}
	file.parsed = &manifest.Files{}
	if isUnusedPatch(file) || (!strings.Contains(content, "apiVersion") && !strings.Contains(content, "metadata")) {
		return
	}
	parsed, err := f.parser.Parse(ctx, manifest.Text{Name: file.path, Content: content, Origin: f.nearby.OriginOnDisk})
	syntax, isSyntax := errors.AsType[*yamldoc.Error](err)
	switch {
	case err == nil:
		file.parsed = parsed
	case !looksLikeManifest(content):
	case isSyntax && (syntax.Template || manifest.Variable(lineOf(content, syntax.Line)) != ""):
		file.parsed, file.err, file.isTemplate, file.hasService = nil, err, true, serviceKind.MatchString(content)
	default:
		file.parsed, file.err = nil, err
	}
}

// looksLikeManifest tells a manifest that does not parse from another file that does not.
func looksLikeManifest(content string) bool {
	return strings.Contains(content, "metadata") && manifestKey.MatchString(content)
}

// isUnusedPatch reports whether a file is a patch that its kustomization has commented out. It holds only parts of objects.
func isUnusedPatch(file *file) bool {
	nearby := filepath.Base(filepath.Dir(file.path)) + "/" + filepath.Base(file.path)
	return file.inKustomization && strings.Contains(strings.ToLower(nearby), "patch")
}

func lineOf(content string, number int) string {
	for line := range strings.Lines(content) {
		number--
		if number == 0 {
			return line
		}
	}
	return ""
}

// ReadPlain reads files and folders as kubectl apply -f does: all together, and building nothing.
func ReadPlain(ctx context.Context, input Input) (*manifest.Files, error) {
	f, err := newFinder(ctx, input, true)
	if err == nil {
		err = f.parseFiles(ctx)
	}
	if err != nil {
		return nil, err
	}
	files, err := join(f.files)
	if err == nil && files.Objects == 0 {
		return nil, errNoObjects(input)
	}
	return files, err
}

func errNoObjects(input Input) error { return fmt.Errorf("no Kubernetes objects in %s", input) }

// join makes one release of files. Of several errors it returns the first.
func join(files []*file) (*manifest.Files, error) {
	parts := make([]*manifest.Files, len(files))
	for i, file := range files {
		if file.err != nil {
			return nil, file.err
		}
		parts[i], file.parsed = file.parsed, nil
	}
	return manifest.Join(parts...), nil
}
