//go:build interop

// Package interop runs plumb against other people's programs, as pods of a real node. See docs/interop.md.
package interop

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
	"github.com/kubeplumb/plumb/internal/lab/web"
)

var (
	rounds = flag.Int("rounds", 2, "how many times each backend is installed from nothing under a wait")
)

// root is that of the repository.
const root = "../.."

// project is a program that is built from its Go module, which also has its manifests.
type project struct{ tools, module string }

var (
	certManagerProject   = project{"tools/cert-manager", "github.com/cert-manager/cert-manager"}
	metricsServerProject = project{"tools/metrics-server", "sigs.k8s.io/metrics-server"}

	cluster *lab.Lab
	// sources are the projects' directories in the module cache.
	sources = map[project]string{}
)

var (
	must       = labtest.Must
	eventually = labtest.Eventually
	contains   = labtest.Contains
)

func TestMain(m *testing.M) {
	// The tests spend most of their time waiting for the backends.
	_ = flag.Set("test.parallel", "8")
	if err := prepare(); err != nil {
		log.Fatal(err)
	}
	lab.Suite{
		Commands: []string{"plumb", "./operator"},
		Tools:    []string{certManagerProject.tools, metricsServerProject.tools},
		Helm:     true,
		RealNode: true,
		SetUp: func(ctx context.Context, started *lab.Lab) error {
			cluster = started
			return loadImages(ctx)
		},
	}.Run(m)
}

// prepare finds the projects' manifests, and builds plumb's image as a user would.
func prepare() error {
	for _, p := range []project{certManagerProject, metricsServerProject} {
		dir, err := p.download()
		if err != nil {
			return err
		}
		sources[p] = dir
	}
	if lab.Inside() {
		return nil
	}
	if text, err := exec.Command("make", "-C", root, "image", "PUSH=false").CombinedOutput(); err != nil {
		return fmt.Errorf("make image: %w\n%s", err, text)
	}
	return nil
}

func (p project) download() (dir string, _ error) {
	text, err := exec.Command("go", "-C", p.tools, "mod", "download", "-json", p.module).Output()
	if err != nil {
		return "", fmt.Errorf("downloading %s: %w\n%s", p.module, err, text)
	}
	var module struct{ Dir string }
	err = json.Unmarshal(text, &module)
	return module.Dir, err
}

func loadImages(ctx context.Context) error {
	certManager, err := lab.Tools(ctx, certManagerProject.tools, io.Discard)
	if err != nil {
		return err
	}
	metricsServer, err := lab.Tools(ctx, metricsServerProject.tools, io.Discard)
	if err != nil {
		return err
	}
	for name, program := range map[string]string{
		"cert-manager-webhook":    filepath.Join(certManager, "webhook"),
		"cert-manager-cainjector": filepath.Join(certManager, "cainjector"),
		"metrics-server":          filepath.Join(metricsServer, "metrics-server"),
		"operator":                lab.Command("operator"),
		"plumb":                   lab.Command("plumb"),
	} {
		if err := cluster.LoadImage(ctx, image(name), program); err != nil {
			return err
		}
	}
	archive, err := os.Open(filepath.Join(root, "bin", "plumb-controller.tar"))
	if err != nil {
		return err
	}
	defer archive.Close()
	return errors.Join(cluster.ImportImages(ctx, archive), web.PrepareTraefik(ctx, cluster))
}

const imageRegistry, imageTag = "lab.example.com", "lab"

func image(name string) string { return imageRegistry + "/" + name + ":" + imageTag }
