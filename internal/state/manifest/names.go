// Package manifest reads objects from files.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kubeplumb/plumb/internal/refs"
)

// MaxFile is the most bytes that one file, or standard input, may have.
const MaxFile = 256 << 20

// Name identifies a referring object in a file. Namespace is empty where the file gives none.
type Name struct {
	Kind            *refs.Kind
	Namespace, Name string
}

// Referrers returns the referring objects in files, in folders' .yaml, .yml and .json files, and in stdin for "-".
func Referrers(paths []string, stdin io.Reader) ([]Name, error) {
	var r reader
	for _, path := range paths {
		var err error
		if path == "-" {
			err = r.read("standard input", stdin)
		} else {
			err = r.walk(path)
		}
		if err != nil {
			return nil, err
		}
	}
	return r.names, nil
}

type reader struct{ names []Name }

func (r *reader) walk(root string) error {
	info, err := os.Stat(root)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return r.open(root)
	}
	return fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) {
			return err
		}
		return r.open(filepath.Join(root, path))
	})
}

func (r *reader) open(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return r.read(path, file)
}

func (r *reader) read(source string, from io.Reader) error {
	limited := &io.LimitedReader{R: from, N: MaxFile + 1}
	decoder := yaml.NewDecoder(transform.NewReader(limited, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if err == nil {
			err = r.add(document.Content[0], 0)
		}
		switch {
		case limited.N == 0:
			return fmt.Errorf("%s is larger than %d MiB", source, MaxFile>>20)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("%s: %s", source, strings.TrimPrefix(err.Error(), "yaml: "))
		}
	}
}

// maxListDepth is how deep Lists may hold Lists.
const maxListDepth = 8

func (r *reader) add(node *yaml.Node, depth int) error {
	if node.Kind != yaml.MappingNode {
		return nil
	}
	var head struct {
		APIVersion string `yaml:"apiVersion"`
		Kind       string
		Metadata   yaml.Node
		Spec       yaml.Node
		Items      yaml.Node
	}
	if err := node.Decode(&head); err != nil {
		return err
	}
	if strings.HasSuffix(head.Kind, "List") && head.Items.Kind == yaml.SequenceNode {
		if depth == maxListDepth {
			return fmt.Errorf("line %d: Lists are nested more than %d deep", node.Line, maxListDepth)
		}
		for _, item := range head.Items.Content {
			if err := r.add(item, depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	kind := kindOf(head.APIVersion, head.Kind)
	if kind == nil {
		return nil
	}
	var metadata struct{ Namespace, Name string }
	if err := head.Metadata.Decode(&metadata); err != nil || metadata.Name == "" || strings.Contains(metadata.Name+metadata.Namespace, "{{") {
		return fmt.Errorf("line %d: the %s has no plain metadata.name and namespace; is this an unrendered template?", node.Line, head.Kind)
	}
	if kind == refs.Conversions {
		var spec struct{ Conversion struct{ Strategy string } }
		if err := head.Spec.Decode(&spec); err != nil || spec.Conversion.Strategy != "Webhook" {
			return err
		}
	}
	r.names = append(r.names, Name{kind, metadata.Namespace, metadata.Name})
	return nil
}

// kindOf is nil for a kind that refers to no Service, such as another project's that is also called Ingress.
func kindOf(apiVersion, name string) *refs.Kind {
	group, _, _ := strings.Cut(apiVersion, "/")
	for _, kind := range refs.Kinds() {
		if kind.Kind == name && (kind.Group == group || kind == refs.Ingresses && group == "extensions") {
			return kind
		}
	}
	return nil
}
