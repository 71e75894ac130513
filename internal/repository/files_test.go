package repository

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/kubeplumb/plumb/internal/kinds"
	"github.com/kubeplumb/plumb/internal/state/manifest"
)

const sample = `# A comment
---
---
apiVersion: extensions/v1beta1
kind: Ingress
metadata: &meta
  name: "shop"
  namespace: web
spec:
  backend: {serviceName: shop, servicePort: http}
---
apiVersion: networking.internal.knative.dev/v1alpha1
kind: Ingress
metadata: {name: not-ours}
---
apiVersion: v1
kind: List
items:
- {apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.example.com, namespace: ignored}}
- apiVersion: networking.k8s.io/v1
  kind: IngressList
  items: [{metadata: {name: typed}}]
`

const inSample = "Ingress web/shop [shop:http at 10:3], APIService /v1.example.com [:0 at 19:3], Ingress here/typed []"

func summary(t *testing.T, path, stdin string) (string, []string, error) {
	t.Helper()
	files, err := ReadPlain(t.Context(), Input{Options: manifest.Options{Kinds: kinds.All(), Namespace: "here"}, Paths: []string{path}, Stdin: strings.NewReader(stdin)})
	if err != nil {
		return "", nil, err
	}
	var listed []string
	for _, referrer := range files.Referrers {
		var backends []string
		for _, ref := range referrer.References {
			place := referrer.Source.Of(ref.Field)
			backends = append(backends, fmt.Sprintf("%s:%s at %d:%d", ref.Service.Name, ref.Port.String(), place.Line, place.Column))
		}
		listed = append(listed, fmt.Sprintf("%s %s/%s %v", referrer.Kind.Kind, referrer.Namespace, referrer.Name, backends))
	}
	return strings.Join(listed, ", "), files.Notes, nil
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(sample, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"clean": sample, "CRLF": strings.ReplaceAll(sample, "\n", "\r\n"), "byte-order mark": "\ufeff" + sample, "UTF-16": utf16,
		"no final line break": strings.TrimSpace(sample), "trailing blanks": strings.ReplaceAll(sample, "\n", " \n"),
	} {
		dir := t.TempDir()
		for file, content := range map[string]string{
			"release.YAML": content, "notes.txt": "{{", "values.yaml": "replicas: 2", "Chart.yaml": "apiVersion: v2\nname: x", "tsconfig.json": "{,// no",
		} {
			if err := os.WriteFile(filepath.Join(dir, file), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		for _, path := range []string{"-", dir} {
			got, notes, err := summary(t, path, content)
			if got != inSample || err != nil {
				t.Fatalf("%s from %s: got %q, %v", name, path, got, err)
			}
			if !strings.Contains(notes[0], "Current clusters refuse") {
				t.Errorf("%s from %s: notes %q", name, path, notes)
			}
		}
	}
}

func TestBadInputNamesItsLine(t *testing.T) {
	const ingress = "---\napiVersion: networking.k8s.io/v1\nkind: Ingress\n"
	for content, want := range map[string]string{
		"":                            "no Kubernetes objects in stdin",
		"# nothing\n---\nvalues: 1\n": "no Kubernetes objects in stdin",
		ingress + "metadata: {name: a}\napiVersion: v1\nkind: Service\n":                    "line 6: a second kind",
		ingress + "metadata: {name: a}\nspec:\n  defaultBackend: {serviceName: a}\n":        "line 6: spec.defaultBackend names no backend",
		"apiVersion: v1\nkind: service\nmetadata: {name: a}\n":                              "is spelt Service",
		"apiVersion: v1\nkind: list\nitems: []\n":                                           "is spelt List",
		"{apiVersion: v1, kind: List, items: [" + strings.Repeat("{a: b},", 200_000) + "]}": "line 1: the document has more than 100000 comma-separated entries",
		"apiVersion: v1\nkind: Lsit\nitems: []\n":                                           "its kind should be List",
		"a: 1\nb: [\n": "stdin: line 2",
		ingress + "metadata:\n  name: {{ .Release.Name }}\n":                                   "line 5: this is an unrendered template",
		ingress + "metadata: {name: a}\nspec:\n  defaultBackend: {service: {name: '{{S}}'}}\n": `line 6: the value "{{S}}" is an unrendered template`,
		ingress + "metadata: {}\n":             "line 2: the Ingress has no metadata.name",
		"kind: Service\nmetadata: {name: a}\n": "line 1: the object needs both an apiVersion and a kind",
	} {
		if _, _, err := summary(t, "-", content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200q: got %v, want %q", content, err, want)
		}
	}
}

func TestAFilePastTheLimitIsRefusedUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge.yaml")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(path, manifest.MaxFile+1); err != nil {
		t.Fatal(err)
	}
	if _, _, err := summary(t, path, ""); err == nil || !strings.Contains(err.Error(), "larger than 256 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestAnObjectThatIsDefinedTwice(t *testing.T) {
	dir := t.TempDir()
	write := func(name, content string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("base.yaml", "apiVersion: v1\nkind: Service\nmetadata: {name: a}\n")
	write("patch.yaml", "apiVersion: v1\nkind: Service\nmetadata: {name: a}\n")
	if _, notes, err := summary(t, dir, ""); err != nil || len(notes) != 1 || !strings.Contains(notes[0], "Service a is defined at") {
		t.Errorf("got %q, %v", notes, err)
	}
}

func TestALargeTypedListIsReadAnItemAtATime(t *testing.T) {
	const items = 9000
	padding := strings.Repeat("x", 1000)
	item := `{"metadata": {"name": "a", "annotations": {"a": "` + padding + `"}}}`
	for name, content := range map[string]string{
		"JSON": `{"kind": "IngressList", "apiVersion": "networking.k8s.io/v1", "items": [` + strings.Repeat(item+",\n", items-1) + item + "]}",
		"YAML": "apiVersion: networking.k8s.io/v1\nitems:\n" + strings.Repeat("- "+item+"\n", items) + "kind: IngressList\nmetadata: {}\n",
	} {
		if got, _, err := summary(t, "-", content); err != nil || strings.Count(got, "Ingress here/a") != items {
			t.Errorf("%s: %.100s, %v", name, got, err)
		}
	}
}
