// Command image packs a static plumb-controller into a container image, with
// no daemon and no base image. The same binary always gives the same digest.
package main

import (
	"archive/tar"
	"bytes"
	"debug/buildinfo"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

func main() {
	binary := flag.String("binary", "", "the program, built for Linux with CGO_ENABLED=0")
	tag := flag.String("tag", "", "the image's name")
	output := flag.String("output", "", "the archive to write")
	push := flag.Bool("push", false, "also push the image, with the credentials that Docker or Podman would use")
	flag.Parse()
	if err := run(*binary, *tag, *output, *push); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(binary, tagName, output string, push bool) error {
	tag, err := name.NewTag(tagName)
	if err != nil {
		return err
	}
	image, err := pack(binary)
	if err != nil {
		return err
	}
	if err := tarball.WriteToFile(output, tag, image); err != nil {
		return err
	}
	if push {
		if err := remote.Write(tag, image, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
			return err
		}
	}
	digest, err := image.Digest()
	fmt.Printf("%s@%s\n", tagName, digest)
	return err
}

func pack(binary string) (v1.Image, error) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	if settings["GOOS"] != "linux" || settings["CGO_ENABLED"] != "0" {
		return nil, errors.New("the image has no C library: build with GOOS=linux CGO_ENABLED=0")
	}
	layer, err := files(binary)
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: settings["GOARCH"], RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/plumb-controller"}, User: "65532:65532",
			Labels: map[string]string{"org.opencontainers.image.source": "https://github.com/kubeplumb/plumb", "org.opencontainers.image.licenses": "Apache-2.0"},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

// files are the program and the public CAs, which it needs for a cloud's API and for an empty caBundle.
func files(binary string) (v1.Layer, error) {
	program, err := os.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	var roots []byte
	for root := range bundle.Roots() {
		// A PEM file cannot say that a CA is trusted only in part.
		if root.Constraint == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	add := func(path string, mode int64, content []byte) error {
		if err := writer.WriteHeader(&tar.Header{Name: path, Mode: mode, Size: int64(len(content))}); err != nil {
			return err
		}
		_, err := writer.Write(content)
		return err
	}
	err = errors.Join(
		add("etc/", 0o755, nil), add("etc/ssl/", 0o755, nil), add("etc/ssl/certs/", 0o755, nil),
		add("etc/ssl/certs/ca-certificates.crt", 0o644, roots), add("plumb-controller", 0o755, program), writer.Close())
	if err != nil {
		return nil, err
	}
	return tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil })
}
