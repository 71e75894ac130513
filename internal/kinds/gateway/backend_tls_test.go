package gateway

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/kinds/kindtest"
	"github.com/kubeplumb/plumb/internal/trace"
)

func TestTheServerNameOfABackend(t *testing.T) {
	store := kindtest.Store(t, trace.Kinds{HTTPRoutes}, "testdata/backend_tls.yaml")
	route := store.Referrer(HTTPRoutes.Type, types.NamespacedName{Namespace: kindtest.Namespace, Name: "shop"})
	p := &trace.Pass{Input: trace.Input{State: store.View()}, Kind: HTTPRoutes, Referrer: route}
	// The first has a policy for its port and one for the whole Service. The fourth has one for another port.
	for i, want := range []string{"good.internal", "no-ca.internal", "bad-ca.internal", ""} {
		if got, found := backendTLS(p, route.References[i]); got != want || found != (want != "") {
			t.Errorf("%s: got %q, %t, want %q", route.References[i].Service, got, found, want)
		}
	}
}
