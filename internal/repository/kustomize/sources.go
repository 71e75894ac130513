package kustomize

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state/manifest"
	"github.com/kubeplumb/plumb/internal/yamldoc"
)

// sources finds the file that a field of a built object came from: its base, or the patch that changed it.
type sources struct {
	*inputs
	folder string

	mu sync.Mutex
	// documents caches the parsed files.
	documents map[string][]yamldoc.Value
}

const originAnnotation = "config.kubernetes.io/origin"

var originPath = regexp.MustCompile(`(?m)^(?:path|configuredIn): ['"]?(.*?)['"]?$`)

func (s *sources) origin(built yamldoc.Value, _ string) manifest.Locator {
	path := s.kustomizations[0].path
	if match := originPath.FindStringSubmatch(built.Get("metadata").Get("annotations").Get(originAnnotation).Text()); match != nil {
		path = filepath.Join(s.folder, match[1])
	}
	base := findBase(s.parsed(path), built)
	return func(field string) finding.Location {
		if !base.Exists() {
			return finding.Location{File: s.Display(path), Line: 1, Column: 1}
		}
		steps := manifest.Steps(field)
		if len(steps) > 0 {
			if location, found := s.locate(path, base, built, steps); found {
				return location
			}
		}
		return manifest.LocationOf(s.Display(path), manifest.At(base, field))
	}
}

// locate looks for a field in the base, where a patch may have moved it in a list, and then in the patches.
func (s *sources) locate(path string, base, built yamldoc.Value, steps []string) (finding.Location, bool) {
	value := built
	for _, step := range steps {
		_, value = manifest.Child(value, step)
	}
	unchanged := func(written yamldoc.Value) bool { return same(written, value) }
	if key := search(base, steps, unchanged); key.Exists() {
		return manifest.LocationOf(s.Display(path), key), true
	}
	for _, k := range s.kustomizations {
		for _, patch := range patchesOf(k) {
			if location, found := s.inPatch(k, patch, base, built, steps); found {
				return location, true
			}
		}
	}
	return finding.Location{}, false
}

func (s *sources) parsed(path string) []yamldoc.Value {
	s.mu.Lock()
	defer s.mu.Unlock()
	documents, known := s.documents[path]
	if !known {
		content, _ := s.ReadFile(path)
		// The top kustomization was edited for the build.
		if root := s.kustomizations[0]; path == root.path {
			content = root.content
		}
		documents, _ = parse(string(content))
		s.documents[path] = documents
	}
	return documents
}

func nameOf(object yamldoc.Value) string { return object.Get("metadata").Get("name").Text() }

// findBase returns the document of the built object's kind whose name is the longest part of its name, which may have a prefix.
func findBase(documents []yamldoc.Value, built yamldoc.Value) (base yamldoc.Value) {
	best := -1
	for _, document := range documents {
		if document.Get("kind").Text() != built.Get("kind").Text() {
			continue
		}
		score := 0
		if strings.Contains(nameOf(built), nameOf(document)) {
			score = 2 * len(nameOf(document))
		}
		if document.Get("metadata").Get("namespace").Text() == built.Get("metadata").Get("namespace").Text() {
			score++
		}
		if score > best {
			base, best = document, score
		}
	}
	return base
}

// same reports whether a built value is the written one, but for the names and namespaces that kustomize rewrites.
func same(written, built yamldoc.Value) bool {
	for key, value := range built.Fields() {
		other := written.Get(key.Text())
		// Objects get prefixes and suffixes. Ports have names too, and keep them.
		renamed := key.Text() == "name" && other.Exists() && strings.Contains(value.Text(), other.Text())
		if key.Text() != "namespace" && !renamed && !same(other, value) {
			return false
		}
	}
	count := 0
	for i, item := range built.Items() {
		count++
		if !same(written.Item(i), item) {
			return false
		}
	}
	return written.Exists() && !written.Item(count).Exists() && written.Text() == built.Text()
}

// search returns the key of a field whose value is accepted. In a list it tries the field's own index first, then the others.
func search(parent yamldoc.Value, steps []string, accept func(yamldoc.Value) bool) yamldoc.Value {
	try := func(key, value yamldoc.Value) yamldoc.Value {
		switch {
		case value.Exists() && len(steps) > 1:
			return search(value, steps[1:], accept)
		case value.Exists() && accept(value):
			return key
		}
		return yamldoc.Value{}
	}
	found := try(manifest.Child(parent, steps[0]))
	for i, item := range parent.Items() {
		if !found.Exists() && strconv.Itoa(i) != steps[0] {
			found = try(item, item)
		}
	}
	return found
}

// patch is an entry in one of a kustomization's three lists of patches.
type patch struct {
	types.Patch
	// field is where the kustomization has the entry.
	field string
}

// patchesOf returns a kustomization's patches, with the last to be applied first.
func patchesOf(k *kustomization) (all []patch) {
	//nolint:staticcheck // Repositories still use this deprecated field.
	for i, entry := range k.PatchesStrategicMerge {
		one := types.Patch{Path: string(entry)}
		if strings.Contains(one.Path, "\n") {
			one = types.Patch{Patch: string(entry)}
		}
		all = append(all, patch{one, "patchesStrategicMerge[" + strconv.Itoa(i) + "]"})
	}
	for i, entry := range k.Patches {
		all = append(all, patch{entry, "patches[" + strconv.Itoa(i) + "]"})
	}
	//nolint:staticcheck // Repositories still use this deprecated field.
	for i, entry := range k.PatchesJson6902 {
		all = append(all, patch{entry, "patchesJson6902[" + strconv.Itoa(i) + "]"})
	}
	slices.Reverse(all)
	return all
}

// inPatch returns where a patch writes a field of an object. For an inline patch, that is its entry in the kustomization.
func (s *sources) inPatch(k *kustomization, p patch, base, built yamldoc.Value, steps []string) (finding.Location, bool) {
	path := filepath.Join(filepath.Dir(k.path), p.Path)
	documents, _ := parse(p.Patch.Patch)
	if p.Path != "" {
		documents = s.parsed(path)
	}
	for _, document := range documents {
		at := writes(document, steps)
		if !at.Exists() || !targets(p, document, base, built) {
			continue
		}
		if p.Path != "" {
			return manifest.LocationOf(s.Display(path), at), true
		}
		for _, written := range s.parsed(k.path) {
			return manifest.LocationOf(s.Display(k.path), manifest.At(written, p.field)), true
		}
	}
	return finding.Location{}, false
}

// targets reports whether a patch is for an object, by its target or else by its own kind and name.
func targets(p patch, document, base, built yamldoc.Value) bool {
	kind, name := document.Get("kind").Text(), regexp.QuoteMeta(nameOf(document))
	if p.Target != nil {
		kind, name = p.Target.Kind, p.Target.Name
	}
	matches := func(pattern, value string) bool {
		matched, _ := regexp.MatchString("^(?:"+cmp.Or(pattern, ".*")+")$", value)
		return matched
	}
	return matches(kind, built.Get("kind").Text()) && (matches(name, nameOf(base)) || matches(name, nameOf(built)))
}

// writes returns the operation of a JSON patch, or the key of a merge patch, that writes a field. It is zero if none does.
func writes(document yamldoc.Value, steps []string) yamldoc.Value {
	for _, operation := range document.Items() {
		pointer := strings.Split(strings.TrimPrefix(operation.Get("path").Text(), "/"), "/")
		shared := min(len(pointer), len(steps))
		if slices.EqualFunc(pointer[:shared], steps[:shared], func(p, step string) bool { return p == step || p == "-" }) {
			return operation
		}
	}
	return search(document, steps, func(yamldoc.Value) bool { return true })
}
