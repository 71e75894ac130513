package kindtest

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"testing"
	"text/template"

	yamlv3 "go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// Namespace is that of the namespaced objects in a fixture that give none.
const Namespace = "shop"

// Settings is a document of kind Settings, which says how plumb is run.
type Settings struct {
	Kind string `json:"kind"`
	// Probe is the probe level. It defaults to call.
	Probe probe.Level `json:"probe"`
	// Wait checks as plumb wait does.
	Wait bool `json:"wait"`
	// Forbidden lists the resources that the user may not read.
	Forbidden []string `json:"forbidden"`
}

func (s Settings) forbids(kind *resource.Type) bool {
	return slices.Contains(s.Forbidden, kind.Resource)
}

type objectKey struct {
	kind schema.GroupKind
	types.NamespacedName
}

type fixture struct {
	file     string
	settings Settings
	objects  map[schema.GroupKind][]resource.Object
	// documents has the YAML of each object, for the lines of its fields.
	documents map[objectKey]*yamlv3.Node
	backends  map[types.NamespacedName]*Backend
	// wants holds, by line, the expectations that no result has met yet.
	wants map[int][]want
}

func load(t *testing.T, kinds trace.Kinds, file string) *fixture {
	t.Helper()
	var content bytes.Buffer
	parsed, err := template.New(filepath.Base(file)).Delims("<<", ">>").Funcs(certificates).ParseFiles(file)
	if err == nil {
		err = parsed.Execute(&content, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{
		file: file, settings: Settings{Probe: probe.Call}, wants: parseWants(t, content.String()),
		objects:   map[schema.GroupKind][]resource.Object{},
		documents: map[objectKey]*yamlv3.Node{},
		backends:  map[types.NamespacedName]*Backend{},
	}
	known, decoder := kinds.Schema().Types(), yamlv3.NewDecoder(&content)
	for _, kind := range state.NewStore(kinds.Schema()).Types() {
		if kind.NotInFiles {
			known[kind.GroupKind()] = kind
		}
	}
	for {
		var document yamlv3.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return f
		}
		if err == nil {
			err = f.add(known, document.Content[0])
		}
		if err != nil {
			t.Fatalf("%s:%d: %v", file, document.Line, err)
		}
	}
}

func (f *fixture) add(known map[schema.GroupKind]*resource.Type, document *yamlv3.Node) error {
	text, err := yamlv3.Marshal(document)
	if err != nil {
		return err
	}
	var meta metav1.TypeMeta
	if err := yaml.Unmarshal(text, &meta); err != nil {
		return err
	}
	switch meta.Kind {
	case "Settings":
		return yaml.UnmarshalStrict(text, &f.settings)
	case "Backend":
		return f.addBackend(text)
	}
	kind := findKind(known, meta)
	if kind == nil {
		return errors.New("unknown kind " + meta.Kind)
	}
	object := kind.New()
	if err := yaml.UnmarshalStrict(text, object); err != nil {
		return err
	}
	if kind.Namespaced && object.GetNamespace() == "" {
		object.SetNamespace(Namespace)
	}
	f.put(kind.GroupKind(), object)
	f.documents[objectKey{kind.GroupKind(), resource.NameOf(object)}] = document
	return nil
}

// findKind goes by the kind's name alone, so that a fixture can leave out the apiVersion where no other kind has that name.
func findKind(known map[schema.GroupKind]*resource.Type, meta metav1.TypeMeta) *resource.Type {
	if exact := known[meta.GroupVersionKind().GroupKind()]; exact != nil {
		return exact
	}
	for _, kind := range known {
		if kind.Kind == meta.Kind {
			return kind
		}
	}
	return nil
}

func (f *fixture) put(kind schema.GroupKind, object resource.Object) {
	// An object from a cluster has a UID.
	object.SetUID(types.UID(kind.Kind + "/" + object.GetName()))
	f.objects[kind] = append(f.objects[kind], object)
}
