package kustomize

import (
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
)

// Graph says which files and folders kustomizations use. All paths are real.
type Graph struct {
	Used map[string]bool
	// Components has the folders whose kustomization is a part of others, and cannot be built by itself.
	Components map[string]bool

	// open is true for a folder while its inputs are being added, and false after.
	open map[string]bool
}

// NewGraph returns an empty graph.
func NewGraph() *Graph {
	return &Graph{Used: map[string]bool{}, Components: map[string]bool{}, open: map[string]bool{}}
}

// Add adds the kustomization in a folder, and those that it includes. One that does not parse uses nothing.
func (g *Graph) Add(folder string) {
	if _, added := g.open[folder]; added {
		return
	}
	k, err := read(folder)
	if err != nil {
		return
	}
	g.open[folder], g.Components[folder] = true, k.Kind == types.ComponentKind
	for _, input := range slices.Concat(k.inputs(), k.plugins()) {
		path, err := filepath.EvalSymlinks(filepath.Join(folder, input))
		// Of kustomizations that include each other, one stays unused, so that it is built and the cycle is reported.
		if err == nil && !g.open[path] {
			g.Used[path] = true
			g.Add(path)
		}
	}
	g.open[folder] = false
}
