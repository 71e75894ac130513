//go:build node

// Package node runs plumb on the lab's real node, behind real ingress controllers. See docs/lab.md.
package node

import (
	"context"
	"flag"
	"testing"

	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
	"github.com/kubeplumb/plumb/internal/lab/web"
)

var (
	cluster *lab.Lab
	// traefik is shared. A test that disturbs a controller installs its own.
	traefik *web.Controller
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
		RealNode: true,
		SetUp: func(ctx context.Context, started *lab.Lab) error {
			cluster = started
			traefik = web.NewTraefik(cluster, "traefik")
			return traefik.Install(ctx)
		},
	}.Run(m)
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
