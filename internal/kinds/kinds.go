// Package kinds lists the kinds of referrer that plumb checks. Each is a package below this one.
//
// To add a kind, add its package and a line to [All], and run make generate. CONTRIBUTING.md has the recipe.
package kinds

import (
	"github.com/kubeplumb/plumb/internal/kinds/apicall"
	"github.com/kubeplumb/plumb/internal/kinds/gateway"
	"github.com/kubeplumb/plumb/internal/kinds/ingress"
	"github.com/kubeplumb/plumb/internal/kinds/neg"
	"github.com/kubeplumb/plumb/internal/kinds/openshift"
	"github.com/kubeplumb/plumb/internal/trace"
)

// All returns every kind. Those that a user can name are in the order of their names.
func All() trace.Kinds {
	return trace.Kinds{
		apicall.APIServices,
		apicall.Conversions,
		gateway.GRPCRoutes,
		gateway.HTTPRoutes,
		ingress.Kind,
		apicall.MutatingWebhooks,
		openshift.Routes,
		gateway.TCPRoutes,
		gateway.TLSRoutes,
		gateway.UDPRoutes,
		apicall.ValidatingWebhooks,
		neg.Kind,
	}
}
