// Package repository finds the releases in files and folders, builds each, and combines their results.
//
// A release is what is applied together: a kustomization that no other includes, a chart, or loose files.
// Nothing here uses the network or runs a repository's code.
package repository

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/repository/helm"
	"github.com/kubeplumb/plumb/internal/repository/kustomize"
	"github.com/kubeplumb/plumb/internal/state/manifest"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/yamldoc"
)

// The limits of one run of helm.
const (
	helmTimeout   = time.Minute
	maxHelmOutput = 64 << 20
)

// Input says what to read.
type Input struct {
	manifest.Options
	// Paths are files, folders, and "-" for Stdin.
	Paths []string
	Stdin io.Reader
	// ReadTimeout, if set, is how long to wait for more data from Stdin or from a path that is a pipe.
	ReadTimeout time.Duration
	// Kustomizations are folders to build, whether or not another includes them.
	Kustomizations []string
	// Values are files of values for every chart.
	Values []string
	// Exclude are globs, relative to each folder in Paths.
	Exclude []string
}

// String names the input in messages.
func (in Input) String() string {
	names := slices.Concat(in.Paths, in.Kustomizations)
	if at := slices.Index(names, "-"); at >= 0 {
		names[at] = finding.Stdin
	}
	return text.Or(names)
}

// release is one thing to check.
type release struct {
	name string
	// folder is the real path of the folder that holds it.
	folder string
	form   form
	build  func(context.Context) (*manifest.Files, error)
}

type form int

const (
	looseFiles form = iota
	kustomization
	chart
	// serviceTemplate is a file that has a Service and is yet to be rendered.
	serviceTemplate
)

// finder collects the releases of an input.
type finder struct {
	Input
	// plain takes charts and kustomizations for ordinary files.
	plain  bool
	parser *manifest.Parser
	// nearby finds the templates of Helm's output in files and on standard input.
	nearby *helm.Templates

	files          []*file
	kustomizations []located
	charts         []located
	// visited has the real path of each file and folder that was found, so that links neither loop nor repeat.
	visited map[string]bool
	// skipped counts the files in folders that are no manifests.
	skipped int
}

func newFinder(ctx context.Context, input Input, plain bool) (*finder, error) {
	for _, glob := range input.Exclude {
		if !doublestar.ValidatePattern(filepath.ToSlash(glob)) {
			return nil, fmt.Errorf("cannot exclude %q: it is not a valid glob", glob)
		}
	}
	f := &finder{Input: input, plain: plain, visited: map[string]bool{}}
	f.parser, f.nearby = manifest.NewParser(input.Options), helm.TemplatesNearby(ctx)
	for _, path := range input.Paths {
		if err := f.addPath(path); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// releases returns every release. Loose files are parsed now, and the others when they are built.
func (f *finder) releases(ctx context.Context) ([]*release, error) {
	for _, path := range f.Kustomizations {
		if err := f.addKustomization(path); err != nil {
			return nil, err
		}
	}
	charts, err := f.chartReleases(ctx)
	if err != nil {
		return nil, err
	}
	kustomizations, used := f.kustomizationReleases()
	f.files = slices.DeleteFunc(f.files, func(file *file) bool { return !file.named && used[file.real] })
	if err := f.parseFiles(ctx); err != nil {
		return nil, err
	}
	return slices.Concat(kustomizations, charts, f.looseReleases()), nil
}

func (f *finder) addKustomization(path string) error {
	root, err := newRoot(path)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return kustomize.IsFile(entry.Name()) }) {
		return fmt.Errorf("%s has no kustomization.yaml", path)
	}
	f.kustomizations = append(f.kustomizations, located{root: root, path: root.path, real: root.real, named: true})
	return nil
}

// kustomizationReleases also returns the real path of every file and folder that a kustomization uses.
func (f *finder) kustomizationReleases() (releases []*release, used map[string]bool) {
	graph := kustomize.NewGraph()
	for _, k := range f.kustomizations {
		graph.Add(k.real)
	}
	built := map[string]bool{}
	for _, k := range f.kustomizations {
		isPart := graph.Used[k.real] || graph.Components[k.real]
		if built[k.real] || (isPart && !k.named) {
			continue
		}
		built[k.real] = true
		builder := kustomize.Builder{Top: k.root.top, Ignores: k.root.ignored.Ignores, Display: k.root.display}
		build := func(ctx context.Context) (*manifest.Files, error) {
			output, err := builder.Build(k.real)
			if err != nil {
				return nil, err
			}
			return f.parseOutput(ctx, output)
		}
		releases = append(releases, &release{name: k.path, folder: k.real, form: kustomization, build: build})
	}
	return releases, graph.Used
}

func (f *finder) chartReleases(ctx context.Context) (releases []*release, _ error) {
	if len(f.Values) > 0 && len(f.charts) == 0 {
		return nil, errors.New("values were given, but there is no Helm chart in " + f.String())
	}
	renderer := helm.Renderer{Namespace: f.Namespace, Timeout: helmTimeout, MaxOutput: maxHelmOutput}
	for _, path := range f.Values {
		values, err := manifest.ReadFile(ctx, path, f.ReadTimeout)
		if err != nil {
			return nil, err
		}
		renderer.Values = append(renderer.Values, values)
	}
	for _, c := range f.charts {
		build := func(ctx context.Context) (*manifest.Files, error) { return f.renderChart(ctx, renderer, c.path) }
		releases = append(releases, &release{name: c.path, folder: c.real, form: chart, build: build})
	}
	return releases, nil
}

func (f *finder) renderChart(ctx context.Context, renderer helm.Renderer, folder string) (*manifest.Files, error) {
	metadata, err := helm.ReadChart(ctx, folder)
	if err != nil {
		return nil, err
	}
	if metadata.Type == "library" {
		return &manifest.Files{}, nil
	}
	content, err := renderer.Render(ctx, folder, metadata)
	if unverified, is := errors.AsType[*manifest.UnverifiedError](err); is {
		for _, c := range append(metadata.Dependencies, metadata) {
			unverified.Creators = append(unverified.Creators, manifest.ChartCreator(c.Name, "", ""))
		}
	}
	if err != nil {
		return nil, err
	}
	output := manifest.Text{Name: folder + ", as rendered", Content: content, Origin: helm.TemplatesOf(folder, metadata).Origin}
	files, err := f.parseOutput(ctx, output)
	if err != nil {
		return nil, err
	}
	files.DefaultValues = len(renderer.Values) == 0
	return files, nil
}

// parseOutput parses what kustomize or helm built.
func (f *finder) parseOutput(ctx context.Context, output manifest.Text) (*manifest.Files, error) {
	files, err := f.parser.Parse(ctx, output)
	if syntax, is := errors.AsType[*yamldoc.Error](err); is && syntax.Template {
		return nil, manifest.Unverified("Its output is still a template.")
	}
	if err != nil {
		return nil, err
	}
	return manifest.Join(files), nil
}
