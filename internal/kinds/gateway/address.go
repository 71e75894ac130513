package gateway

import (
	"slices"

	"github.com/kubeplumb/plumb/internal/trace"
)

// addressOf returns the address of the first Gateway that has one and has accepted the route.
func addressOf(p *trace.Pass) string {
	for _, to := range slices.Concat(routeOf(p.Referrer).parents, unnamedParents(p.Referrer)) {
		a := attach(p, to)
		if !to.isGateway() || !a.accepted() {
			continue
		}
		// A parent that fails has its own result.
		a, _ = a.withOwners()
		for _, owner := range a.owners {
			if owner.address != "" {
				return owner.address
			}
		}
	}
	return ""
}
