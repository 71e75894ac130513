//go:build install

package install

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func newConsumer(t *testing.T, env ...string) place {
	other := place{dir: t.TempDir(), env: append(env, "GOWORK=off")}
	must(t, os.CopyFS(other.dir, os.DirFS("testdata/consumer")))
	other.run(t, 0, "go", "mod", "init", "example.com/consumer")
	return other
}

func (p place) expectConsumerRuns(t *testing.T, version string) {
	t.Helper()
	p.run(t, 0, "go", "build", "-mod=mod", "-ldflags=-s -w", "-o", "consumer", ".")
	agent := userAgent(func(url string) {
		expectIn(t, p.run(t, 0, "./consumer", filepath.Join(checkout, "examples/manifests"), url), "Ingress shop SelectorMatchesNoPods\n")
	})
	if agent != "plumb/"+version {
		t.Errorf("the User-Agent is %q", agent)
	}
}

// The compiler refuses a program that names a type which is internal or not exported.
func TestAnotherModuleCanNameEveryPublicType(t *testing.T) {
	named := publicTypes(t)
	var imports, variables strings.Builder
	for i, name := range named {
		fmt.Fprintf(&imports, "import p%d %q\n", i, name.Pkg().Path())
		fmt.Fprintf(&variables, "var _ p%d.%s\n", i, name.Name())
	}
	expectIn(t, variables.String(), ".WaitOptions\n", ".Trace\n", ".APIServiceSet\n", ".Config\n")

	other := newConsumer(t)
	must(t, os.WriteFile(filepath.Join(other.dir, "types.go"), []byte("package main\n"+imports.String()+variables.String()), 0o644))
	must(t, os.WriteFile(filepath.Join(other.dir, "go.sum"), read(t, checkout, "go.sum"), 0o644))
	other.run(t, 0, "go", "mod", "edit", "-require="+module+"@v0.0.0", "-replace="+module+"="+checkout)
	other.expectConsumerRuns(t, "devel")
}

// publicTypes returns every named type that a caller meets in the exported declarations of the packages that it may import.
func publicTypes(t *testing.T) (named []*types.TypeName) {
	exports := map[string]string{}
	for line := range strings.Lines(place{dir: checkout}.run(t, 0, "go", "list", "-export", "-f", "{{.ImportPath}} {{.Export}}", ".", "./finding/...", "./api/...")) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[path] = file
	}
	load := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })

	seen := map[types.Type]bool{}
	var visit func(types.Type)
	exported := func(object types.Object) {
		if object.Exported() {
			visit(object.Type())
		}
	}
	visit = func(typ types.Type) {
		if seen[typ] {
			return
		}
		seen[typ] = true
		switch typ := types.Unalias(typ).(type) {
		case *types.Named:
			if typ.Obj().Pkg() == nil {
				return
			}
			if named = append(named, typ.Obj()); strings.HasPrefix(typ.Obj().Pkg().Path(), module) {
				visit(typ.Underlying())
				for method := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
					exported(method.Obj())
				}
			}
		case *types.Struct:
			for field := range typ.Fields() {
				exported(field)
			}
		case *types.Interface:
			for method := range typ.Methods() {
				exported(method)
			}
		case *types.Signature:
			visit(typ.Params())
			visit(typ.Results())
		case *types.Tuple:
			for variable := range typ.Variables() {
				visit(variable.Type())
			}
		case *types.Map:
			visit(typ.Key())
			visit(typ.Elem())
		case interface{ Elem() types.Type }:
			visit(typ.Elem())
		}
	}
	for path := range exports {
		pkg, err := load.Import(path)
		must(t, err)
		for _, name := range pkg.Scope().Names() {
			exported(pkg.Scope().Lookup(name))
		}
	}
	return named
}
