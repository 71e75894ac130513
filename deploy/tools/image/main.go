// Command image packs a static program into a container image, with no daemon and no base image.
// Its arguments are the program's binaries, one for each architecture. The same binaries always give the same digest.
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
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

func main() {
	tag := flag.String("tag", "", "the image's name")
	output := flag.String("output", "", "the archive to write; with several binaries, each gets its architecture before .tar")
	push := flag.Bool("push", false, "also push the image, with the credentials that Docker or Podman would use")
	flag.Parse()
	if err := run(flag.Args(), *tag, *output, *push); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(binaries []string, tagName, output string, push bool) error {
	tag, err := name.NewTag(tagName)
	if err != nil {
		return err
	}
	if len(binaries) == 0 {
		return errors.New("name at least one binary")
	}
	var image v1.Image
	index := mutate.IndexMediaType(empty.Index, types.DockerManifestList)
	for _, binary := range binaries {
		image, err = pack(binary)
		if err != nil {
			return err
		}
		config, err := image.ConfigFile()
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: config.Platform()}})
		archive := output
		if len(binaries) > 1 {
			archive = strings.TrimSuffix(output, ".tar") + "-" + config.Architecture + ".tar"
		}
		if err := tarball.WriteToFile(archive, tag, image); err != nil {
			return err
		}
	}
	if len(binaries) == 1 {
		return publish(tag, image, push)
	}
	return publish(tag, index, push)
}

// manifest is an image, or an index of images.
type manifest interface {
	remote.Taggable
	Digest() (v1.Hash, error)
}

// publish prints the digest that the tag has once it is pushed.
func publish(tag name.Tag, content manifest, push bool) error {
	if push {
		if err := remote.Push(tag, content, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
			return err
		}
	}
	digest, err := content.Digest()
	fmt.Printf("%s@%s\n", tag, digest)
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
			Entrypoint: []string{"/" + filepath.Base(binary)}, User: "65532:65532",
			Labels: map[string]string{
				"org.opencontainers.image.source":   "https://github.com/kubeplumb/plumb",
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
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
		add("etc/ssl/certs/ca-certificates.crt", 0o644, roots), add(filepath.Base(binary), 0o755, program), writer.Close())
	if err != nil {
		return nil, err
	}
	return tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil })
}
