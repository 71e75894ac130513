package repository

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubeplumb/plumb/internal/state/manifest"
)

// looseReleases groups the files that belong to no chart or kustomization.
// They are one release, but for folders that define the same objects, as those of two environments do.
func (f *finder) looseReleases() (releases []*release) {
	apart := map[string]bool{}
	for _, file := range f.files {
		// A malformed file should take no other folder with it. What a kustomization leaves out is not applied with other folders.
		if !file.named && !file.isTemplate && (file.err != nil || file.inKustomization) {
			apart[file.folder()] = true
		}
	}
	var together []*file
	byFolder := map[string][]*file{}
	for _, file := range f.files {
		switch {
		case file.isTemplate:
			releases = append(releases, templateRelease(file))
		case apart[file.folder()]:
			byFolder[file.folder()] = append(byFolder[file.folder()], file)
		default:
			together = append(together, file)
		}
	}
	groups := separate(together, 0)
	for _, folder := range slices.Sorted(maps.Keys(byFolder)) {
		groups = append(groups, byFolder[folder])
	}
	for _, group := range groups {
		if len(group) > 0 {
			build := func(context.Context) (*manifest.Files, error) { return join(group) }
			releases = append(releases, &release{name: nameOf(group), folder: commonFolder(group, (*file).folder), build: build})
		}
	}
	return releases
}

// folder is the absolute path of the folder in which the file was found. For standard input it is the working directory.
func (f *file) folder() string {
	if f.absolute == "" {
		f.absolute, _ = filepath.Abs(filepath.Dir(f.path))
	}
	return f.absolute
}

func templateRelease(file *file) *release {
	r := &release{name: file.path, folder: file.folder(), build: func(context.Context) (*manifest.Files, error) {
		return nil, manifest.Unverified("It is a template, or has variables, that must be expanded before it is YAML.")
	}}
	if file.hasService {
		r.form = serviceTemplate
	}
	return r
}

// separate splits files into groups in which no two folders define the same object.
// The files' folders are the same up to depth. It splits as high in the tree as it can, so that prod/a and prod/b stay together.
func separate(files []*file, depth int) [][]*file {
	if len(colliding(files, (*file).folder)) == 0 {
		return [][]*file{files}
	}
	// branch is the subfolder at this depth, or empty for a file that is directly here.
	branch := func(f *file) string {
		names := strings.Split(f.folder(), string(filepath.Separator))
		return strings.Join(names[min(depth, len(names)):min(depth+1, len(names))], "") + "/"
	}
	branches := map[string][]*file{}
	for _, file := range files {
		branches[branch(file)] = append(branches[branch(file)], file)
	}
	var groups [][]*file
	var rest []*file
	collides := colliding(files, branch)
	for _, name := range slices.Sorted(maps.Keys(branches)) {
		parts := separate(branches[name], depth+1)
		if collides[name] || len(parts) > 1 {
			groups = append(groups, parts...)
		} else {
			rest = append(rest, branches[name]...)
		}
	}
	if len(rest) > 0 {
		groups = append(groups, rest)
	}
	return groups
}

// colliding returns the places that define an object which another place defines too.
func colliding(files []*file, placeOf func(*file) string) map[string]bool {
	collides, first := map[string]bool{}, map[manifest.Identity]string{}
	if len(files) < 2 {
		return collides
	}
	for _, file := range files {
		if file.parsed == nil {
			continue
		}
		place := placeOf(file)
		for _, defined := range file.parsed.Defined {
			other, seen := first[defined.Identity]
			// Apps that are applied together often each declare the namespace that they share.
			if seen && other != place && defined.Kind != "Namespace" {
				collides[place], collides[other] = true, true
			}
			first[defined.Identity] = place
		}
	}
	return collides
}

// nameOf names loose files by their folder, or by the file if the user named only that.
func nameOf(files []*file) string {
	if len(files) == 1 && files[0].named {
		return files[0].path
	}
	return commonFolder(files, func(f *file) string { return filepath.Dir(f.path) })
}

func commonFolder(files []*file, folderOf func(*file) string) string {
	common := folderOf(files[0])
	for _, file := range files {
		for !isUnder(folderOf(file), common) && common != filepath.Dir(common) {
			common = filepath.Dir(common)
		}
	}
	return common
}
