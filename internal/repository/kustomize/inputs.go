package kustomize

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/kubeplumb/plumb/internal/state/manifest"
	"github.com/kubeplumb/plumb/internal/text"
)

// inputs are the checked files of one build. They are the file system that the library reads.
type inputs struct {
	filesys.FileSystem
	Builder
	// files holds the content of each, by its real path.
	files map[string][]byte
	// kustomizations has each overlay before its bases.
	kustomizations []*kustomization
	visited        map[visit]bool
}

type visit struct {
	folder, pluginsOf string
}

// ReadFile returns only what was checked.
func (in *inputs) ReadFile(path string) ([]byte, error) {
	if content, found := in.files[path]; found {
		return content, nil
	}
	resolved, _ := filepath.EvalSymlinks(path)
	if content, found := in.files[resolved]; found {
		return content, nil
	}
	return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
}

// addFolder checks a kustomization and all that it leads to.
// pluginsOf is set if its resources configure plugins. It is the folder of the kustomization that uses those.
func (in *inputs) addFolder(folder, pluginsOf string) error {
	if in.visited[visit{folder, pluginsOf}] {
		return nil
	}
	in.visited[visit{folder, pluginsOf}] = true
	k, err := read(folder)
	if err != nil {
		return err
	}
	in.files[k.path], in.kustomizations = k.content, append(in.kustomizations, k)
	if len(k.HelmCharts) > 0 {
		return manifest.Unverified("%s has helmCharts, which need kustomize's Helm plugin.", k.path)
	}
	// Any edit to a plugin's configuration could put a URL in it after it was checked.
	onlyLists := types.Kustomization{TypeMeta: k.TypeMeta, Resources: k.Resources}
	if pluginsOf != "" && !reflect.DeepEqual(onlyLists, k.Kustomization) {
		return manifest.Unverified("%s generates the configuration of a plugin.", k.path)
	}
	for _, input := range k.inputs() {
		if err := in.add(folder, input, pluginsOf); err != nil {
			return err
		}
	}
	for _, entry := range k.plugins() {
		if err := in.addPlugins(folder, entry); err != nil {
			return err
		}
	}
	return nil
}

// add checks one file or folder that the kustomization in a folder names.
func (in *inputs) add(folder, input, pluginsOf string) error {
	if err := refuseRemote(input); err != nil {
		return err
	}
	path := filepath.Join(folder, input)
	if filepath.IsAbs(input) {
		path = input
	}
	info, err := os.Stat(path)
	switch {
	case in.Ignores(path, err == nil && info.IsDir()):
		return manifest.Unverified("It needs %s, which git ignores.", text.Clip(path))
	case errors.Is(err, fs.ErrNotExist):
		return manifest.Unverified("It needs %s, which does not exist. A build step may generate it.", text.Clip(path))
	case err != nil:
		return err
	}
	path, err = filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return in.addFolder(path, pluginsOf)
	}
	// Flux lets a kustomization read any file of its repository. kubectl keeps it to its own folder.
	if !contains(folder, path) && !contains(in.Top, path) {
		return manifest.Unverified("It needs the file %s, which is outside the repository.", path)
	}
	in.files[path], err = readRegular(path)
	if err != nil || pluginsOf == "" {
		return err
	}
	return in.addPluginFile(path, pluginsOf)
}

func contains(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// addPlugins checks an entry of generators, transformers or validators.
func (in *inputs) addPlugins(folder, entry string) error {
	inline, err := parseObjects([]byte(entry))
	if err == nil {
		return in.addPluginInputs(folder, inline.Resources())
	}
	return in.add(folder, entry, folder)
}

// addPluginFile checks a file of configurations. Their paths are relative to the kustomization that uses them.
func (in *inputs) addPluginFile(path, pluginsOf string) error {
	configurations, err := parseObjects(in.files[path])
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return in.addPluginInputs(pluginsOf, configurations.Resources())
}

// builtinInputs has every field in which a built-in plugin names a file.
type builtinInputs struct {
	types.KvPairSources
	Path           string                      `json:"path"`
	Paths          []types.PatchStrategicMerge `json:"paths"`
	TargetFilePath string                      `json:"targetFilePath"`
	Replacements   []types.ReplacementField    `json:"replacements"`
}

func (in *inputs) addPluginInputs(folder string, configurations []*resource.Resource) error {
	for _, configuration := range configurations {
		if configuration.GetApiVersion() != konfig.BuiltinPluginApiVersion || configuration.GetKind() == "HelmChartInflationGenerator" {
			return manifest.Unverified("It needs the plugin %s, and plumb runs none.", text.Clip(configuration.GetKind()))
		}
		var named builtinInputs
		content, err := configuration.AsYAML()
		if err == nil {
			err = yaml.Unmarshal(content, &named)
		}
		if err != nil {
			return fmt.Errorf("%s: %s: %w", folder, configuration.GetKind(), err)
		}
		paths := slices.Concat(generatorPaths(named.KvPairSources), strategicMergePaths(named.Paths), []string{named.Path, named.TargetFilePath})
		for _, replacement := range named.Replacements {
			paths = append(paths, replacement.Path)
		}
		for _, path := range slices.DeleteFunc(paths, func(path string) bool { return path == "" }) {
			if err := in.add(folder, path, ""); err != nil {
				return err
			}
		}
	}
	return nil
}
