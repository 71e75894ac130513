package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/kubeplumb/plumb/internal/kinds"
)

const release = `# A comment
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

const inRelease = "Ingress web/shop [shop:http at 10:3], APIService /v1.example.com [:0 at 19:3], Ingress here/typed []"

func summary(t *testing.T, path, stdin string) (string, []string, error) {
	t.Helper()
	files, err := Read(t.Context(), Input{Kinds: kinds.All(), Paths: []string{path}, Stdin: strings.NewReader(stdin), Namespace: "here"})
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
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(release, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"clean": release, "CRLF": strings.ReplaceAll(release, "\n", "\r\n"), "byte-order mark": "\ufeff" + release, "UTF-16": utf16,
		"no final line break": strings.TrimSpace(release), "trailing blanks": strings.ReplaceAll(release, "\n", " \n"),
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
			if got != inRelease || err != nil {
				t.Fatalf("%s from %s: got %q, %v", name, path, got, err)
			}
			if counted := slices.Contains(notes, "Passed over 4 files without Kubernetes objects."); counted != (path == dir) || !strings.Contains(notes[0], "Current clusters refuse") {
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
		ingress + "metadata: {name: a}\napiVersion: v1\nkind: Service\n":             "line 6: a second kind",
		ingress + "metadata: {name: a}\nspec:\n  defaultBackend: {serviceName: a}\n": "line 6: spec.defaultBackend names no backend",
		"apiVersion: v1\nkind: service\nmetadata: {name: a}\n":                       "is spelt Service",
		"a: 1\nb: [\n": "stdin: line 2",
		ingress + "metadata:\n  name: {{ .Release.Name }}\n":                                  "line 5: this is an unrendered template",
		ingress + "metadata: {name: a}\nspec:\n  defaultBackend: {service: {name: '${S}'}}\n": `line 6: the value "${S}" is an unrendered template`,
		ingress + "metadata: {}\n":             "line 2: the Ingress has no metadata.name",
		"kind: Service\nmetadata: {name: a}\n": "line 1: the object needs both an apiVersion and a kind",
	} {
		if _, _, err := summary(t, "-", content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

func TestAFilePastTheLimitIsRefusedUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge.yaml")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(path, MaxFile+1); err != nil {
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
	write("kustomization.yaml", "resources: [base.yaml]\npatches: [{path: patch.yaml}]\n")
	if _, _, err := summary(t, dir, ""); err == nil || !strings.Contains(err.Error(), "kubectl kustomize") {
		t.Errorf("got %v", err)
	}
}
