package kustomize

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/yaml"

	"github.com/kubeplumb/plumb/internal/state/manifest"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/yamldoc"
)

// Builder builds the kustomizations of one repository. All paths are absolute, and have no symbolic links.
type Builder struct {
	// Top is the folder that holds the repository.
	Top string
	// Ignores reports whether git ignores a path.
	Ignores func(path string, isFolder bool) bool
	// Display rewrites the paths in a text as the user would write them.
	Display func(string) string
}

// Build returns the manifests of the kustomization in a folder, with the places that they came from.
func (b Builder) Build(folder string) (manifest.Text, error) {
	in := &inputs{FileSystem: filesys.MakeFsOnDisk(), Builder: b, files: map[string][]byte{}, visited: map[visit]bool{}}
	content, err := in.build(folder)
	if unverified, is := errors.AsType[*manifest.UnverifiedError](err); is {
		return manifest.Text{}, &manifest.UnverifiedError{Why: b.Display(unverified.Why), Creators: in.creators()}
	}
	if err != nil {
		return manifest.Text{}, errors.New(b.Display(err.Error()))
	}
	sources := &sources{inputs: in, folder: folder, documents: map[string][]yamldoc.Value{}}
	return manifest.Text{Name: b.Display(folder) + ", as built", Content: string(content), Origin: sources.origin}, nil
}

// creators says which Services a kustomization that cannot be built may have: those named after it, or after its charts.
func (in *inputs) creators() (all []manifest.Creator) {
	if len(in.kustomizations) == 0 {
		return nil
	}
	top := in.kustomizations[0]
	for _, k := range in.kustomizations {
		for _, chart := range k.HelmCharts {
			all = append(all, manifest.ChartCreator(chart.Name, chart.ReleaseName, cmp.Or(top.Namespace, k.Namespace, chart.Namespace)))
		}
	}
	return append(all, manifest.KustomizationCreator(filepath.Base(filepath.Dir(top.path)), top.Namespace))
}

// schemaLock guards the library's OpenAPI schema, which is a global that a kustomization may replace.
var schemaLock sync.RWMutex

func (in *inputs) build(folder string) (content []byte, err error) {
	defer func() {
		// The library panics at some bad input, such as a schema that does not parse.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s: kustomize: %s", folder, text.Clip(fmt.Sprint(cause)))
		}
	}()
	if err := in.addFolder(folder, ""); err != nil {
		return nil, err
	}
	// The library expands aliases without a limit.
	if err := in.parseResources(func(content []byte) bool { return bytes.Contains(content, []byte(" &")) }); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(in.kustomizations, func(k *kustomization) bool { return len(k.OpenAPI) > 0 }) {
		schemaLock.Lock()
		defer schemaLock.Unlock()
		openapi.ResetOpenAPI()
		defer openapi.ResetOpenAPI()
	} else {
		schemaLock.RLock()
		defer schemaLock.RUnlock()
		// The library loads the schema on first use, and meanwhile lets other goroutines read it.
		openapi.Schema()
	}
	if root := in.kustomizations[0]; root.CheckEmpty() != nil {
		return nil, nil
	}
	if err := in.askForOrigins(); err != nil {
		return nil, err
	}
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone
	built, err := krusty.MakeKustomizer(options).Run(in, folder)
	if err != nil {
		return nil, in.explain(folder, err)
	}
	return built.AsYaml()
}

// askForOrigins edits the top kustomization, in memory, so that each object names its file in an annotation.
func (in *inputs) askForOrigins() (err error) {
	root := in.kustomizations[0]
	edited := root.Kustomization
	edited.BuildMetadata = append(slices.Clone(edited.BuildMetadata), types.OriginAnnotations)
	in.files[root.path], err = yaml.Marshal(edited)
	return err
}

// parseResources returns the first error, with its line, in the chosen resource files.
func (in *inputs) parseResources(chosen func(content []byte) bool) error {
	for _, k := range in.kustomizations {
		for _, name := range k.Resources {
			path := filepath.Join(filepath.Dir(k.path), name)
			content, _ := in.ReadFile(path)
			if !chosen(content) {
				continue
			}
			_, err := parse(string(content))
			if syntax, is := errors.AsType[*yamldoc.Error](err); is && syntax.Template {
				return manifest.Unverified("%s is a template.", path)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
	}
	return nil
}

// quotedContent matches where the library's errors quote a patch or an object, which may be a Secret.
var quotedContent = regexp.MustCompile("(?s) with config: `.*`|( from )?\\[patch: .*|[{\n].*")

// explain returns the cause of a failed build. The library's error starts with every step that led there.
func (in *inputs) explain(folder string, failure error) error {
	if err := in.parseResources(func([]byte) bool { return true }); err != nil {
		return err
	}
	message := failure.Error()
	for _, step := range []string{"recursed accumulation of path", "recursed merging from path"} {
		if at := strings.LastIndex(message, step); at >= 0 {
			message = message[at+len(step):]
		}
	}
	message = quotedContent.ReplaceAllString(message, "")
	return fmt.Errorf("%s: kustomize: %s", folder, text.Clip(strings.TrimSpace(in.Display(message))))
}

// parse returns all the documents of a file, with the items of each List in its place.
func parse(content string) (all []yamldoc.Value, _ error) {
	for piece := range yamldoc.Split(content) {
		documents, err := new(yamldoc.Parser).Parse(piece)
		if err != nil {
			return nil, err
		}
		for _, document := range documents {
			all = append(all, document)
			for _, item := range document.Get("items").Items() {
				all = append(all, item)
			}
		}
	}
	return all, nil
}
