//go:build interop

// Package interop runs plumb against other people's programs, as pods of one lab. See docs/interop.md.
package interop

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

var (
	rounds      = flag.Int("rounds", 2, "how many times each backend is installed from nothing under a wait")
	objectsOnly = flag.Bool("objects-only", false, "wait for Traefik without --request-ingress, to see how often that is too early")
)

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
	traefik, err := exec.LookPath("traefik")
	if err != nil {
		log.Fatalf("these tests need Traefik 3.7 on the PATH (conda-forge has it): %v", err)
	}
	for _, p := range []project{certManagerProject, metricsServerProject} {
		if sources[p], err = p.download(); err != nil {
			log.Fatal(err)
		}
	}
	lab.Suite{
		Commands: []string{"plumb", "plumb-controller", "./operator", "./site"},
		Tools:    []string{certManagerProject.tools, metricsServerProject.tools},
		Helm:     true,
		SetUp: func(ctx context.Context, started *lab.Lab) error {
			cluster = started
			return runWorkloads(ctx, traefik)
		},
	}.Run(m)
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

func runWorkloads(ctx context.Context, traefik string) error {
	certManager, err := lab.Tools(ctx, certManagerProject.tools, io.Discard)
	if err != nil {
		return err
	}
	metricsServer, err := lab.Tools(ctx, metricsServerProject.tools, io.Discard)
	if err != nil {
		return err
	}
	return cluster.RunWorkloads(ctx, lab.Images{
		"cert-manager-webhook":    filepath.Join(certManager, "webhook"),
		"cert-manager-cainjector": filepath.Join(certManager, "cainjector"),
		"metrics-server":          filepath.Join(metricsServer, "metrics-server"),
		"traefik":                 traefik,
		"operator":                lab.Command("operator"),
		"site":                    lab.Command("site"),
		"plumb-controller":        lab.Command("plumb-controller"),
	})
}
