package trace

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// The findings in this file are for plumb impact, which simulates a removal. The cause is then known, and needs no search.

// CheckSimulatedServiceLoss is nil unless the simulated removal took the Service.
func (p *Pass) CheckSimulatedServiceLoss(name types.NamespacedName) *Finding {
	loss := p.State.Loss(name)
	if loss == nil {
		return nil
	}
	withNamespace := text.If(loss.To.Type != state.Services, ", with its namespace")
	return Broken(finding.ServiceNotFound, "Service %s would be gone%s.", name, withNamespace)
}

// CheckSimulatedEndpointLoss is nil unless the simulated removal took ready endpoints. Call it only if none that remains is ready.
func (p *Pass) CheckSimulatedEndpointLoss(name types.NamespacedName, service *state.Service, remaining []Replica) *Finding {
	loss := p.State.Loss(name)
	if loss == nil || len(loss.Replicas) == 0 {
		return nil
	}
	const format = "Service %s would have no ready endpoint: %s would go with %s."
	f := Broken(finding.SelectorMatchesNoPods, format, name, text.And(loss.Replicas), loss.To)
	stays := slices.IndexFunc(remaining, func(r Replica) bool { return !r.Terminating })
	switch {
	case len(service.Selector) == 0:
		f = f.WithReason(finding.NoEndpoints)
	case stays >= 0:
		f = f.WithReason(finding.PodsNotReady).Append("What stays, such as %s, is not ready.", remaining[stays].Name())
	}
	if loss.To.Type == state.Nodes {
		f = f.Append("A replica would first have to become ready on another node.").
			WithFix("Cordon the node, and have a replica ready on another before you drain it", Kubectl(Changes, "", "cordon", loss.To.Name))
	}
	return f.WithReplicas(loss.Replicas).At("no ready endpoints")
}
