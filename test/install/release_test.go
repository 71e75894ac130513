//go:build install

package install

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

const baseURL = "https://mirror.example/plumb"

type platform struct{ OS, Arch string }

var platforms = []platform{{"linux", "amd64"}, {"linux", "arm64"}, {"darwin", "amd64"}, {"darwin", "arm64"}, {"windows", "amd64"}, {"windows", "arm64"}}

// files names the platform's archive, and the program in it.
func (p platform) files(tag string) (archive, program string) {
	archive = fmt.Sprintf("plumb_%s_%s_%s", strings.TrimPrefix(tag, "v"), p.OS, p.Arch)
	if p.OS == "windows" {
		return archive + ".zip", "plumb.exe"
	}
	return archive + ".tar.gz", "plumb"
}

// krewPlatform is what a krew manifest says of one archive.
type krewPlatform struct {
	Selector         struct{ MatchLabels platform }
	URI, SHA256, Bin string
}

func TestARelease(t *testing.T) {
	tag, out := release(t), t.TempDir()
	guardedCache(t)
	place{dir: checkout}.run(t, 0, "make", "release", "RELEASE_DIR="+out, "BASE_URL="+baseURL)
	var manifest struct {
		Spec struct {
			Version   string
			Platforms []krewPlatform
		}
	}
	must(t, yaml.Unmarshal(read(t, out, "plumb.yaml"), &manifest))
	checksums := slices.Collect(strings.Lines(string(read(t, out, "checksums.txt"))))
	if manifest.Spec.Version != tag || len(manifest.Spec.Platforms) != len(platforms) || len(checksums) != len(platforms) {
		t.Errorf("want %s on %d platforms, got %+v and the checksums %q", tag, len(platforms), manifest.Spec, checksums)
	}

	for _, p := range platforms {
		t.Run(p.OS+"-"+p.Arch, func(t *testing.T) {
			archive, program := p.files(tag)
			want := krewPlatform{URI: baseURL + "/" + archive, SHA256: fmt.Sprintf("%x", sha256.Sum256(read(t, out, archive))), Bin: program}
			if want.Selector.MatchLabels = p; !slices.Contains(manifest.Spec.Platforms, want) {
				t.Errorf("the krew manifest lacks %+v", want)
			}
			if line := want.SHA256 + "  " + archive + "\n"; !slices.Contains(checksums, line) {
				t.Errorf("the checksums lack %q", line)
			}
			dir := unpack(t, filepath.Join(out, archive))
			if names, _ := fs.Glob(os.DirFS(dir), "*"); !slices.Equal(names, []string{"LICENSE", program}) || !bytes.Equal(read(t, dir, "LICENSE"), read(t, checkout, "LICENSE")) {
				t.Errorf("the archive holds %q, or another licence", names)
			}
			info, err := buildinfo.ReadFile(filepath.Join(dir, program))
			must(t, err)
			expectIn(t, info.String(), "\nmod\t"+module+"\t"+tag+"\t", "\tGOOS="+p.OS+"\n", "\tGOARCH="+p.Arch+"\n", "\tCGO_ENABLED=0\n")
		})
	}

	own, _ := platform{runtime.GOOS, runtime.GOARCH}.files(tag)
	t.Run("unpacked", func(t *testing.T) { expectInstalled(t, unpack(t, filepath.Join(out, own)), tag) })
	t.Run("krew", func(t *testing.T) {
		root, tools := t.TempDir(), t.TempDir()
		bin := filepath.Join(root, "bin")
		place{dir: tools, env: []string{"GOBIN=" + tools}}.run(t, 0, "go", "install", "sigs.k8s.io/krew/cmd/krew@v0.4.3")
		script := `"$TOOLS/krew" install --manifest="$OUT/plumb.yaml" --archive="$OUT/` + own + `";` + asKubectl
		expectPlugin(t, inLab(t, bin, script, "OUT="+out, "TOOLS="+tools, "KREW_ROOT="+root, "KREW_NO_UPGRADE_CHECK=1"))
		expectVersion(t, filepath.Join(bin, "kubectl-plumb"), tag)
	})
}

func unpack(t *testing.T, archive string) string {
	dir := t.TempDir()
	if filepath.Ext(archive) != ".zip" {
		place{dir: dir}.run(t, 0, "tar", "-xzf", archive)
		return dir
	}
	zipped, err := zip.OpenReader(archive)
	must(t, err)
	defer zipped.Close()
	must(t, os.CopyFS(dir, zipped))
	return dir
}

func TestTheImageHasTheChartsVersion(t *testing.T) {
	tag, here := release(t), place{dir: checkout}
	expectIn(t, here.run(t, 0, "make", "image"), "\nplumb-controller:"+strings.TrimPrefix(tag, "v")+"@sha256:")
	controller := filepath.Join(checkout, "bin/image", runtime.GOARCH, "plumb-controller")
	expectIn(t, here.run(t, 0, controller, "--version"), "plumb-controller version "+tag+" (go")
}
