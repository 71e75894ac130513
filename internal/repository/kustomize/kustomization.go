// Package kustomize builds kustomizations with kustomize's library, from local files alone.
//
// The library fetches any input that looks like a URL, runs git for one that looks like a repository, and has no setting
// against either. So every input is listed and checked first, and the library then sees only the files that passed.
package kustomize

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubeplumb/plumb/internal/state/manifest"
	"github.com/kubeplumb/plumb/internal/text"
)

// IsFile reports whether a file of this name makes its folder a kustomization.
func IsFile(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

// kustomization is one kustomization file.
type kustomization struct {
	types.Kustomization
	path    string
	content []byte
}

// read reads the kustomization in a folder.
func read(folder string) (*kustomization, error) {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		k := &kustomization{path: filepath.Join(folder, name)}
		var err error
		k.content, err = readRegular(k.path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if err := k.Unmarshal(k.content); err != nil {
			return k, unparsed(k, err)
		}
		k.FixKustomization()
		return k, nil
	}
	return nil, fmt.Errorf("%s has no kustomization.yaml", folder)
}

// templateAction matches the start of a Go or Jinja template's action.
var templateAction = regexp.MustCompile(`\{[{%]`)

func unparsed(k *kustomization, err error) error {
	if templateAction.Match(k.content) {
		return manifest.Unverified("%s is a template.", k.path)
	}
	return fmt.Errorf("%s: %w", k.path, err)
}

// readRegular refuses a pipe or a device, which could block or never end.
func readRegular(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > manifest.MaxFile:
		return nil, fmt.Errorf("%s is larger than %d MiB", path, manifest.MaxFile>>20)
	}
	return os.ReadFile(path)
}

// inputs returns every file and folder that the kustomization names, as it writes them, other than plugin configurations.
func (k *kustomization) inputs() []string {
	paths := slices.Concat(k.Resources, k.Components, k.Crds, k.Configurations, []string{k.OpenAPI["path"]})
	//nolint:staticcheck // Repositories still use this deprecated field.
	paths = append(paths, strategicMergePaths(k.PatchesStrategicMerge)...)
	//nolint:staticcheck // Repositories still use this deprecated field.
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) {
		paths = append(paths, patch.Path)
	}
	for _, replacement := range k.Replacements {
		paths = append(paths, replacement.Path)
	}
	for _, generator := range k.ConfigMapGenerator {
		paths = append(paths, generatorPaths(generator.KvPairSources)...)
	}
	for _, generator := range k.SecretGenerator {
		paths = append(paths, generatorPaths(generator.KvPairSources)...)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// plugins returns the entries that configure generators, transformers and validators. Each is a path, or YAML.
func (k *kustomization) plugins() []string {
	return slices.Concat(k.Generators, k.Transformers, k.Validators)
}

// parseObjects parses YAML exactly as a build does.
func parseObjects(content []byte) (resmap.ResMap, error) {
	return resmap.NewFactory(provider.NewDepProvider().GetResourceFactory()).NewResMapFromBytes(content)
}

// strategicMergePaths leaves out the entries that are patches themselves.
func strategicMergePaths(entries []types.PatchStrategicMerge) (paths []string) {
	for _, entry := range entries {
		if _, err := provider.NewDepProvider().GetResourceFactory().SliceFromBytes([]byte(entry)); err != nil {
			paths = append(paths, string(entry))
		}
	}
	return paths
}

func generatorPaths(sources types.KvPairSources) []string {
	paths := append(slices.Clone(sources.EnvSources), sources.EnvSource)
	for _, source := range sources.FileSources {
		if _, path, hasKey := strings.Cut(source, "="); hasKey {
			source = path
		}
		paths = append(paths, source)
	}
	return paths
}

// remote matches everything that kustomize would fetch or clone.
var remote = regexp.MustCompile(`(?i)^(git::|https?:|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@|github\.com[/:])`)

// credentials matches the parts of a URL that may hold a token.
var credentials = regexp.MustCompile(`[^/]*@|\?.*`)

func refuseRemote(input string) error {
	if !remote.MatchString(input) {
		return nil
	}
	return manifest.Unverified("It needs %s, and plumb fetches nothing.", text.Clip(credentials.ReplaceAllString(input, "")))
}
