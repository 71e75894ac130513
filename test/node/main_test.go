//go:build node

// Package node runs plumb on the lab's real node, behind real ingress controllers. See docs/lab.md.
package node

import (
	"context"
	"flag"
	"io"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
	"github.com/kubeplumb/plumb/internal/lab/web"
)

const skipperModule = "tools/skipper"

var (
	cluster *lab.Lab
	// traefik and skipper are shared. A test that disturbs a controller installs its own.
	traefik, skipper *web.Controller
)

var (
	must       = labtest.Must
	eventually = labtest.Eventually
)

func TestMain(m *testing.M) {
	// The tests spend most of their time waiting for pods and reloads.
	_ = flag.Set("test.parallel", "8")
	lab.Suite{
		Commands: []string{"plumb"},
		Tools:    []string{skipperModule},
		RealNode: true,
		SetUp:    installControllers,
	}.Run(m)
}

func installControllers(ctx context.Context, started *lab.Lab) error {
	cluster = started
	tools, err := lab.Tools(ctx, skipperModule, io.Discard)
	if err != nil {
		return err
	}
	traefik = web.NewTraefik(cluster, "traefik")
	skipper = web.NewSkipper(cluster, "skipper", filepath.Join(tools, "skipper"))
	var group errgroup.Group
	for _, controller := range []*web.Controller{traefik, skipper} {
		group.Go(func() error { return controller.Install(ctx) })
	}
	return group.Wait()
}

// install returns when the site's pods are ready. The site is removed when the test ends.
func install(t *testing.T, site *web.Site) *web.Site {
	t.Helper()
	labtest.RemoveAfter(t, site)
	must(t, site.Install(t.Context()))
	return site
}

// plumb runs on the laptop, which reaches only the API server.
func plumb(t *testing.T, args ...string) labtest.Result {
	t.Helper()
	return labtest.Run(t, cluster.Laptop(t.Context(), lab.Command("plumb"), args...))
}
