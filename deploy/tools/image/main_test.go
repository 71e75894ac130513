package main

import (
	"archive/tar"
	"crypto/x509"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func build(t *testing.T, goos string) string {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "main.go"), []byte("package main\nfunc main() {}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("go", "build", "-o", "program", "main.go")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return filepath.Join(dir, "program")
}

func TestImageIsPushedAndRepeatable(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	binary, tag, archive := build(t, "linux"), server.Listener.Addr().String()+"/plumb:test", filepath.Join(t.TempDir(), "image.tar")
	if err := run([]string{binary}, tag, archive, true); err != nil {
		t.Fatal(err)
	}
	pulled := must(remote.Image(must(name.NewTag(tag))))
	if again := must(pack(binary)); must(again.Digest()) != must(pulled.Digest()) {
		t.Error("a second build has another digest")
	}
	config := must(must(tarball.ImageFromPath(archive, nil)).ConfigFile()).Config
	if config.User != "65532:65532" {
		t.Errorf("the user is %q", config.User)
	}
	var program, roots bool
	files := tar.NewReader(mutate.Extract(pulled))
	for file, err := files.Next(); err == nil; file, err = files.Next() {
		program = program || "/"+file.Name == config.Entrypoint[0] && file.Mode&0o005 == 0o005
		roots = roots || file.Name == "etc/ssl/certs/ca-certificates.crt" && x509.NewCertPool().AppendCertsFromPEM(must(io.ReadAll(files)))
	}
	if !program || !roots {
		t.Errorf("has the entry point: %v; has CAs: %v", program, roots)
	}
}

func TestOtherSystemsAreRefused(t *testing.T) {
	if _, err := pack(build(t, "freebsd")); err == nil {
		t.Error("packed a program that is not for Linux")
	}
}

func TestOneTagServesEachArchitecture(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	architectures, tag, dir := []string{"amd64", "arm64"}, server.Listener.Addr().String()+"/plumb:test", t.TempDir()
	var binaries []string
	for _, architecture := range architectures {
		t.Setenv("GOARCH", architecture)
		binaries = append(binaries, build(t, "linux"))
	}
	if err := run(binaries, tag, filepath.Join(dir, "plumb.tar"), true); err != nil {
		t.Fatal(err)
	}
	for _, architecture := range architectures {
		pulled := must(remote.Image(must(name.NewTag(tag)), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: architecture})))
		saved := must(tarball.ImageFromPath(filepath.Join(dir, "plumb-"+architecture+".tar"), nil))
		for _, image := range []v1.Image{pulled, saved} {
			if config := must(image.ConfigFile()); config.Architecture != architecture || config.Config.Entrypoint[0] != "/program" {
				t.Errorf("for %s, got %s and %q", architecture, config.Architecture, config.Config.Entrypoint)
			}
		}
	}
}
