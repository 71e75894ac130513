// Package manifest reads files into a release: objects with the API server's
// defaults, and the pods that their workloads would make.
package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/blocking"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
	"github.com/kubeplumb/plumb/internal/yamldoc"
)

// MaxFile is the most bytes that one file, or standard input, may have.
const MaxFile = 256 << 20

// batchSize is how many bytes of documents a worker takes at a time.
const batchSize = 128 << 10

// Input says what to read.
type Input struct {
	// Kinds are the kinds of referrer to look for.
	Kinds trace.Kinds
	// Paths are files, folders, and "-" for Stdin.
	Paths []string
	Stdin io.Reader
	// ReadTimeout, if set, is how long to wait for more data from Stdin or from a path that is a pipe.
	ReadTimeout time.Duration
	// Namespace is that of objects which name none. Guessed is set when nobody chose it.
	Namespace string
	Guessed   bool
	// ReferrersOnly passes over every other kind.
	ReferrersOnly bool
}

// Files is what the input holds.
type Files struct {
	state.Release
	// Notes say what was passed over or converted.
	Notes []string
}

// batch is some documents of one file, and what they hold.
type batch struct {
	file   string
	pieces []yamldoc.Piece
	// lenient is set for a file that may well be something else than a manifest.
	lenient bool

	state.Release
	notes   []string
	defined []definition
	objects int
	err     error
}

type reader struct {
	Input
	ctx     context.Context
	kinds   kindTable
	workers errgroup.Group
	batches []*batch
	// inFolders counts the files that folders held.
	inFolders map[string]bool
	// patched is set when a kustomization says that some of the files are patches.
	patched bool
}

// Read parses the input's documents side by side. Of several errors it returns the first in the input.
func Read(ctx context.Context, input Input) (*Files, error) {
	r := &reader{Input: input, ctx: ctx, kinds: knownKinds(input.Kinds), inFolders: map[string]bool{}}
	r.workers.SetLimit(runtime.GOMAXPROCS(0))
	var err error
	for _, path := range input.Paths {
		if err = r.readPath(path); err != nil {
			break
		}
	}
	_ = r.workers.Wait()

	files, objects := &Files{}, 0
	for _, b := range r.batches {
		if b.err != nil {
			return nil, fmt.Errorf("%s: %w", b.file, b.err)
		}
		files.Add(&b.Release)
		files.Notes = append(files.Notes, b.notes...)
		if objects += b.objects; b.objects > 0 {
			delete(r.inFolders, b.file)
		}
	}
	switch twice := r.definedTwice(); {
	case err != nil:
		return nil, err
	case twice != "" && r.patched:
		return nil, fmt.Errorf("%s, beside a kustomization with patches; check the output of kubectl kustomize instead", twice)
	case twice != "":
		files.Notes = append(files.Notes, text.Printable(twice+". The last counts."))
	}
	switch {
	case objects == 0:
		return nil, fmt.Errorf("no Kubernetes objects in %s", input)
	case len(r.inFolders) > 0:
		files.Notes = append(files.Notes, "Passed over "+text.Count(len(r.inFolders), "file")+" without Kubernetes objects.")
	}
	return files, nil
}

func (r *reader) readPath(path string) error {
	if path == "-" {
		if r.Stdin == nil {
			return errors.New("no standard input was given")
		}
		return r.read(finding.Stdin, blocking.NewReader(r.ctx, "standard input", r.ReadTimeout, r.Stdin), 0)
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return r.open(path)
	}
	return fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch file := filepath.Join(path, name); {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !entry.IsDir():
			r.inFolders[file] = true
			// A name that starts with a dot is an editor's or an archiver's, and a pipe could block.
			manifest := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))) && !strings.HasPrefix(entry.Name(), ".")
			if manifest && entry.Type()&^fs.ModeSymlink == 0 {
				return r.open(file)
			}
		}
		return nil
	})
}

func (r *reader) open(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return r.openPipe(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err = file.Stat()
	if err != nil {
		return err
	}
	return r.read(path, file, info.Size())
}

// openPipe reads a FIFO or a device. Opening one blocks until it has a writer, and reading it until the writer sends data.
func (r *reader) openPipe(path string) error {
	what := "input from " + path
	file, err := blocking.Call(r.ctx, what, r.ReadTimeout, func() (*os.File, error) { return os.Open(path) })
	if err != nil {
		return err
	}
	defer file.Close()
	return r.read(path, blocking.NewReader(r.ctx, what, r.ReadTimeout, file), 0)
}

func (r *reader) read(name string, from io.Reader, size int64) error {
	var content strings.Builder
	if size <= MaxFile {
		content.Grow(int(size))
		limited := &io.LimitedReader{R: from, N: MaxFile + 1}
		if _, err := io.Copy(&content, transform.NewReader(limited, unicode.BOMOverride(transform.Nop))); err != nil {
			return withFileName(name, err)
		}
		size = MaxFile + 1 - limited.N
	}
	if size > MaxFile {
		return fmt.Errorf("%s is larger than %d MiB", name, MaxFile>>20)
	}

	r.patched = r.patched || strings.HasPrefix(strings.ToLower(filepath.Base(name)), "kustomization.") && strings.Contains(content.String(), "patches")
	lenient := r.inFolders[name] && strings.EqualFold(filepath.Ext(name), ".json") && !strings.Contains(content.String(), "apiVersion")
	next, size := &batch{file: name, lenient: lenient}, int64(0)
	for piece := range yamldoc.Split(content.String()) {
		next.pieces = append(next.pieces, piece)
		if size += int64(len(piece.Text)); size >= batchSize {
			r.start(next)
			next, size = &batch{file: name, lenient: lenient}, 0
		}
	}
	r.start(next)
	return r.ctx.Err()
}

// withFileName adds the file's name to an error that does not have it yet.
func withFileName(name string, err error) error {
	if _, named := errors.AsType[*blocking.Error](err); named {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}

func (r *reader) start(b *batch) {
	r.batches = append(r.batches, b)
	r.workers.Go(func() error {
		var parser yamldoc.Parser
		for _, piece := range b.pieces {
			documents, err := parser.Parse(piece)
			if b.lenient {
				err = nil
			}
			for _, document := range documents {
				err = cmp.Or(err, r.add(b, document, typeMeta{}))
			}
			if b.err = cmp.Or(r.ctx.Err(), err); b.err != nil {
				break
			}
		}
		// Letting go of the pieces lets go of the file.
		b.pieces = nil
		return nil
	})
}

// String names the input in messages.
func (in Input) String() string {
	names := slices.Clone(in.Paths)
	if at := slices.Index(names, "-"); at >= 0 {
		names[at] = finding.Stdin
	}
	return text.Or(names)
}
