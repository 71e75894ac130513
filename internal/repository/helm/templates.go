package helm

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state/manifest"
	"github.com/kubeplumb/plumb/internal/yamldoc"
)

// Templates finds the templates that Helm's output came from. It may be used concurrently.
type Templates struct {
	// folders maps the name of each chart to its folder.
	folders func() map[string]string
	// files maps a "# Source:" path to its *template.
	files sync.Map
}

type template struct {
	path string
	// lines is nil for a template that is not on disk.
	lines []string
}

// TemplatesOf is for the output of one chart.
func TemplatesOf(folder string, chart Chart) *Templates {
	return &Templates{folders: func() map[string]string { return map[string]string{chart.Name: folder} }}
}

// TemplatesNearby is for the output of any chart in the working directory, or up to three levels below it.
func TemplatesNearby(ctx context.Context) *Templates {
	return &Templates{folders: sync.OnceValue(func() map[string]string {
		folders := map[string]string{}
		for depth := 3; depth >= 0; depth-- {
			paths, _ := filepath.Glob(strings.Repeat("*/", depth) + ChartFile)
			for _, path := range paths {
				if chart, err := ReadChart(ctx, filepath.Dir(path)); err == nil {
					folders[chart.Name] = filepath.Dir(path)
				}
			}
		}
		return folders
	})}
}

// Origin is a [manifest.Text] Origin. It names a template that is not on disk as Helm does, at its first line.
func (t *Templates) Origin(object yamldoc.Value, source string) manifest.Locator {
	if source == "" {
		return nil
	}
	found, kind := t.find(source), object.Get("kind").Text()
	return func(field string) finding.Location { return found.locate(kind, field) }
}

// OriginOnDisk is like Origin, for a file that is itself the place to edit unless its templates are at hand.
func (t *Templates) OriginOnDisk(object yamldoc.Value, source string) manifest.Locator {
	if source == "" || t.find(source).lines == nil {
		return nil
	}
	return t.Origin(object, source)
}

func (t *Templates) find(source string) *template {
	if known, found := t.files.Load(source); found {
		return known.(*template)
	}
	found := &template{path: source}
	chart, inside, _ := strings.Cut(source, "/")
	if folder, known := t.folders()[chart]; known && filepath.IsLocal(inside) {
		found.path = filepath.Join(folder, inside)
		if info, err := os.Stat(found.path); err == nil && info.Mode().IsRegular() && info.Size() <= yamldoc.MaxDocument {
			content, _ := os.ReadFile(found.path)
			found.lines = strings.Split(string(content), "\n")
		}
	}
	t.files.Store(source, found)
	return found
}

// locate follows the keys of a field down the template's text. A template is not YAML, and one line may render many items,
// so this is the first line that could have written the field.
func (t *template) locate(kind, field string) finding.Location {
	at := finding.Location{File: t.path, Line: 1, Column: 1}
	at.Line += max(0, slices.IndexFunc(t.lines, func(line string) bool { return strings.TrimSpace(line) == "kind: "+kind }))
	for _, step := range manifest.Steps(field) {
		for i := at.Line - 1; i < len(t.lines); i++ {
			// The space in front lets a key at the start of the line match too.
			if column := strings.Index(" "+strings.ReplaceAll(t.lines[i], "{", " "), " "+step+":"); column >= 0 {
				at.Line, at.Column = i+1, column+1
				break
			}
		}
	}
	return at
}
