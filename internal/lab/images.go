package lab

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

const (
	// WebAppImage has the program in cmd/webapp. Every real node has it.
	WebAppImage = "lab.example.com/webapp:1"
	// pauseImage is the sandbox_image in realnode/containerd.toml.
	pauseImage = "lab.example.com/pause:latest"
)

func (l *Lab) loadOwnImages(ctx context.Context) error {
	return errors.Join(l.LoadImage(ctx, pauseImage, "sleep", "infinity"), l.LoadImage(ctx, WebAppImage, os.Getenv(webAppEnv)))
}

// LoadImage gives the real node an image that has one program of this machine, and the libraries that it needs.
// The program is a path, or a name on the PATH. With args it is the entry point, and it runs as user 65532.
func (l *Lab) LoadImage(ctx context.Context, name, program string, args ...string) error {
	archive, err := imageArchive(ctx, name, program, args)
	if err != nil {
		return fmt.Errorf("making the image %s: %w", name, err)
	}
	return l.ImportImages(ctx, archive)
}

// ImportImages gives the real node the images in an archive, such as that of make image.
func (l *Lab) ImportImages(ctx context.Context, archive io.Reader) error {
	cmd := exec.CommandContext(ctx, "ctr", "--namespace=k8s.io", "images", "import", "-")
	cmd.Stdin = archive
	_, err := output(cmd)
	return err
}

// imageArchive returns what docker save would write. Nothing is compressed, since the archive stays on this machine.
func imageArchive(ctx context.Context, name, program string, args []string) (io.Reader, error) {
	source, err := exec.LookPath(program)
	if err != nil {
		return nil, err
	}
	libraries, err := sharedLibraries(ctx, source)
	if err != nil {
		return nil, err
	}
	entryPoint := path.Join("/usr/bin", filepath.Base(source))
	sources := map[string]string{entryPoint: source}
	for _, library := range libraries {
		sources[library] = library
	}
	files := map[string][]byte{}
	for target, source := range sources {
		files[strings.TrimPrefix(target, "/")], err = os.ReadFile(source)
		if err != nil {
			return nil, err
		}
	}
	layer := tarOf(files)
	config := fmt.Appendf(nil, `{"os": "linux", "architecture": %q, "rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]},
		"config": {"Entrypoint": %s, "Env": ["PATH=/usr/bin"], "User": "65532:65532"}}`,
		runtime.GOARCH, sha256.Sum256(layer), must(json.Marshal(append([]string{entryPoint}, args...))))
	manifest := fmt.Appendf(nil, `[{"Config": "config.json", "RepoTags": [%q], "Layers": ["layer.tar"]}]`, name)
	return bytes.NewReader(tarOf(map[string][]byte{"manifest.json": manifest, "config.json": config, "layer.tar": layer})), nil
}

var libraryPath = regexp.MustCompile(`(/\S+) \(0x`)

// sharedLibraries returns the paths of a program's loader and libraries.
func sharedLibraries(ctx context.Context, program string) ([]string, error) {
	file, err := elf.Open(program)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	section := file.Section(".interp")
	if section == nil {
		return nil, nil
	}
	loader, err := section.Data()
	if err != nil {
		return nil, err
	}
	// ldd leaves the loader out for a position-independent program that needs nothing else.
	paths := []string{strings.TrimRight(string(loader), "\x00")}
	listing, err := output(exec.CommandContext(ctx, "ldd", program))
	for _, match := range libraryPath.FindAllStringSubmatch(listing, -1) {
		paths = append(paths, match[1])
	}
	return paths, err
}

func tarOf(files map[string][]byte) []byte {
	const headers = 1 << 16
	size := headers
	for _, content := range files {
		size += len(content)
	}
	archive := bytes.NewBuffer(make([]byte, 0, size))
	writer := tar.NewWriter(archive)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		err := writer.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))})
		must(name, err)
		must(writer.Write(files[name]))
	}
	return must(archive, writer.Close()).Bytes()
}
