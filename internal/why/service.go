package why

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// aboutService traces each reference that leads to a Service.
func (a *asker) aboutService(ctx context.Context, name string) ([]trace.Outcome, error) {
	query := resource.Query{Type: state.Services, Scope: resource.Scope{Namespace: a.Probes.Home, Name: name}}
	externalNames, notes, err := engine.ReadExternalNames(ctx, a.Client, query.Namespace)
	if err != nil {
		return nil, err
	}
	a.notes = append(a.notes, notes...)
	isService := func(service types.NamespacedName) bool {
		return service.Namespace == query.Namespace && service.Name == name
	}
	if err := a.read(ctx, externalNames.Reaching(a.Selection.Kinds, query.Namespace, isService)); err != nil {
		return nil, err
	}
	leadsToService := func(ref *refs.Reference) bool {
		if ref == nil {
			return false
		}
		// A mesh route takes the requests that are sent to its parent Service.
		isParent := func(parent refs.Object) bool {
			return parent.Kind == refs.ServiceKind && isService(parent.NamespacedName)
		}
		return slices.ContainsFunc(ref.From.Parents, isParent) || slices.ContainsFunc(externalNames.Chain(ref.Service), isService)
	}
	outcomes, err := a.query.Trace(ctx, leadsToService, a.progress)
	if err != nil {
		return nil, err
	}
	// A fault on the way into a referrer keeps requests from the Service too.
	outcomes = slices.DeleteFunc(outcomes, func(o trace.Outcome) bool { return o.Ref == nil && !failing(o) })
	count := len(slices.DeleteFunc(a.query.References(), func(ref *refs.Reference) bool { return !leadsToService(ref) }))
	negs, err := a.query.TraceReferrers(ctx, func(r *refs.Referrer) bool { return r.Kind.Kind == state.Services.Kind && isService(r.Key()) })
	if err != nil {
		return nil, err
	}
	outcomes = append(outcomes, negs...)
	if len(negs) > 0 {
		a.say("%s asks for network endpoint groups, which load balancers may use.", query)
	}
	if count > 0 || len(negs) > 0 {
		a.say("%s is named by %s%s.", query, text.Count(count, "reference"), a.asFarAsRead())
		return outcomes, nil
	}
	if service, err := a.Client.Get(ctx, query); service == nil && err == nil {
		return nil, fmt.Errorf("%s %w, and nothing names it", query, engine.ErrNotFound)
	}
	a.say("No webhook, APIService, CRD, Ingress or route names %s%s. plumb does not see what pods call.", query, a.asFarAsRead())
	return nil, nil
}
