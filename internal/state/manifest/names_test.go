package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const release = `# A comment
---
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: &meta
  name: "shop"
  namespace: web
---
apiVersion: networking.internal.knative.dev/v1alpha1
kind: Ingress
metadata: {name: not-ours}
---
apiVersion: v1
kind: List
items:
- {apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.example.com}}
- {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: plain}, spec: {}}
- {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: converted}, spec: {conversion: {strategy: Webhook}}}
`

const inRelease = "Ingress web/shop, APIService /v1.example.com, CustomResourceDefinition /converted"

func namesOf(t *testing.T, path, stdin string) (string, error) {
	t.Helper()
	names, err := Referrers([]string{path}, strings.NewReader(stdin))
	var listed []string
	for _, name := range names {
		listed = append(listed, fmt.Sprintf("%s %s/%s", name.Kind.Kind, name.Namespace, name.Name))
	}
	return strings.Join(listed, ", "), err
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(release)
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"clean": release, "CRLF": strings.ReplaceAll(release, "\n", "\r\n"), "byte-order mark": "\ufeff" + release, "UTF-16": utf16,
	} {
		dir := t.TempDir()
		for file, content := range map[string]string{"release.YAML": content, "notes.txt": "{{"} {
			if err := os.WriteFile(filepath.Join(dir, file), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		for _, path := range []string{"-", dir} {
			if got, err := namesOf(t, path, content); got != inRelease || err != nil {
				t.Errorf("%s from %s: got %q, %v", name, path, got, err)
			}
		}
	}
}

func TestBadInputNamesItsLine(t *testing.T) {
	for content, want := range map[string]string{
		"a: 1\nb: [\n": "standard input: line 2",
		"---\napiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata:\n  name: {{ .Release.Name }}\n": "unrendered template",
	} {
		if _, err := namesOf(t, "-", content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}
