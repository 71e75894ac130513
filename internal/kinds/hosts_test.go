package kinds

import (
	"fmt"
	"slices"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/internal/kinds/ingress"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

func ingressFor(namespace, host string) *networkingv1.Ingress {
	backend := networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: "web"}}
	rule := networkingv1.IngressRule{Host: host}
	rule.HTTP = &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{{Path: "/", Backend: backend}}}
	object := &networkingv1.Ingress{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "site"}}
	object.Spec.Rules = []networkingv1.IngressRule{rule}
	object.Status.LoadBalancer.Ingress = []networkingv1.IngressLoadBalancerIngress{{IP: "192.0.2.1"}}
	return object
}

// objectsOnly allows no probe.
type objectsOnly struct{ trace.Probes }

func (objectsOnly) Settings() probe.Options { return probe.Options{Level: probe.None} }

// storeOfIngresses has read the Ingresses, and no Service.
func storeOfIngresses() *state.Store {
	store := state.NewStore(All().Schema())
	for _, kind := range store.Types() {
		if kind != state.Services {
			store.Table(kind).MarkComplete()
		}
	}
	return store
}

func TestAnIngressDependsOnlyOnThoseWithItsHost(t *testing.T) {
	store := storeOfIngresses()
	table, own := store.Table(ingress.Type), ingressFor("own", "shop.example.com")
	table.Put(own)
	view := store.View()
	trace.Run(trace.Input{State: view, Probes: objectsOnly{}}, ingress.Kind, store.Referrer(ingress.Type, resource.NameOf(own)), nil)
	reads := view.TakeReads()
	if slices.Contains(reads, state.Read{Kind: ingress.Type}) {
		t.Error("a change of any Ingress would trace it again")
	}
	store.TakeChangedHosts()
	for _, step := range []struct {
		host    string
		affects bool
	}{{"blog.example.com", false}, {"shop.example.com", true}, {"blog.example.com", true}, {"docs.example.com", false}} {
		table.Put(ingressFor("other", step.host))
		if got := store.TakeChangedHosts().HasAny(reads...); got != step.affects {
			t.Errorf("after the other Ingress moved to %s: affected is %t", step.host, got)
		}
	}
}

// BenchmarkConflicts shows that the time for each Ingress does not grow, even where all of them claim one host.
func BenchmarkConflicts(b *testing.B) {
	for _, c := range []struct{ ingresses, hosts int }{{5000, 5000}, {50000, 50000}, {5000, 1}, {50000, 1}} {
		b.Run(fmt.Sprintf("%d on %d hosts", c.ingresses, c.hosts), func(b *testing.B) {
			store := storeOfIngresses()
			for i := range c.ingresses {
				store.Table(ingress.Type).Put(ingressFor(fmt.Sprint("team-", i), fmt.Sprintf("%d.example.com", i%c.hosts)))
			}
			for b.Loop() {
				in := trace.Input{State: store.View(), Probes: objectsOnly{}}
				for _, referrer := range store.Referrers(ingress.Type, resource.Scope{}) {
					trace.Run(in, ingress.Kind, referrer, nil)
					in.State.TakeReads()
					in.State.TakeWants()
				}
			}
		})
	}
}
