package state

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/kubeplumb/plumb/internal/resource"
)

// -rapid.seed overrides this.
func init() { _ = flag.Set("rapid.seed", "1") }

func oneOf(values ...string) *rapid.Generator[string] { return rapid.SampledFrom(values) }

// Slices are the hard case: they are stored by name and looked up by a label, which may change.
func TestTableAgreesWithAPlainMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table := newTable(EndpointSlices, func(s *discoveryv1.EndpointSlice) string { return s.Namespace + "/" + s.Name })
		serviceOf := map[types.NamespacedName]string{}
		draw := func(t *rapid.T, within resource.Scope) (*discoveryv1.EndpointSlice, types.NamespacedName) {
			name := types.NamespacedName{Namespace: within.Namespace, Name: oneOf("a", "b", "a-1").Draw(t, "name")}
			if name.Namespace == "" {
				name.Namespace = oneOf("x", "y").Draw(t, "namespace")
			}
			if within.Name == "" {
				within.Name = oneOf("", "a", "b").Draw(t, "service")
			}
			serviceOf[name] = within.Name
			return &discoveryv1.EndpointSlice{ObjectMeta: metav1.ObjectMeta{
				Namespace: name.Namespace, Name: name.Name, Labels: map[string]string{discoveryv1.LabelServiceName: within.Name},
			}}, name
		}
		scopes := []resource.Scope{{}, {Namespace: "x"}, {Name: "a"}, {Namespace: "x", Name: "a"}, {Namespace: "y", Name: "b"}}
		holds := func(scope resource.Scope, name types.NamespacedName) bool {
			return (scope.Namespace == "" || scope.Namespace == name.Namespace) && (scope.Name == "" || scope.Name == serviceOf[name])
		}
		t.Repeat(map[string]func(*rapid.T){
			"put": func(t *rapid.T) {
				slice, _ := draw(t, resource.Scope{})
				table.Put(slice)
			},
			"delete": func(t *rapid.T) {
				slice, name := draw(t, resource.Scope{})
				table.Delete(slice)
				delete(serviceOf, name)
			},
			"list": func(t *rapid.T) {
				scope := rapid.SampledFrom(scopes).Draw(t, "scope")
				maps.DeleteFunc(serviceOf, func(name types.NamespacedName, _ string) bool { return holds(scope, name) })
				batch := table.Batch(scope)
				for range rapid.IntRange(0, 3).Draw(t, "items") {
					slice, _ := draw(t, scope)
					batch.Add(slice)
				}
				batch.Commit()
			},
			"": func(t *rapid.T) {
				for _, scope := range scopes {
					var want []string
					for name := range serviceOf {
						if holds(scope, name) {
							want = append(want, name.String())
						}
					}
					slices.Sort(want)
					if got := slices.Sorted(slices.Values(table.values(scope))); !slices.Equal(got, want) {
						t.Fatalf("%+v holds %v, want %v", scope, got, want)
					}
				}
			},
		})
	})
}

func TestAnObjectIsMissingOnlyAfterAReadThatCoversIt(t *testing.T) {
	name, refusal := types.NamespacedName{Namespace: "shop", Name: "web"}, errors.New("forbidden")
	for description, c := range map[string]struct {
		read            func(Table)
		service, secret error
	}{
		"nothing":           {func(Table) {}, ErrUnread, ErrUnread},
		"its name":          {func(t Table) { t.Batch(named(name)).Commit() }, nil, nil},
		"its namespace":     {func(t Table) { t.Batch(resource.Scope{Namespace: "shop"}).Commit() }, nil, ErrUnread},
		"another namespace": {func(t Table) { t.Batch(resource.Scope{Namespace: "bank"}).Commit() }, ErrUnread, ErrUnread},
		"a refused list":    {func(t Table) { t.Fail(resource.Scope{}, refusal) }, ErrUnread, ErrUnread},
		"a refused get":     {func(t Table) { t.Fail(named(name), refusal) }, refusal, refusal},
	} {
		store := NewStore(Schema{})
		c.read(store.Table(Services))
		c.read(store.Table(Secrets))
		view := store.View()
		_, serviceErr := view.Service(name)
		_, secretErr := view.Secret(name)
		if !errors.Is(serviceErr, c.service) || !errors.Is(secretErr, c.secret) {
			t.Errorf("after reading %s: Service %v, Secret %v", description, serviceErr, secretErr)
		}
		if wants := view.TakeWants(); (len(wants) > 0) != errors.Is(c.secret, ErrUnread) {
			t.Errorf("after reading %s, it wants %v", description, wants)
		}
	}
}

func TestPodSearchAgreesWithLabelSelectors(t *testing.T) {
	labelSets := rapid.MapOfN(oneOf("app", "tier", "track"), oneOf("", "web", "wbe"), 0, 3)
	rapid.Check(t, func(t *rapid.T) {
		store, selector := NewStore(Schema{}), labels.Set(labelSets.Draw(t, "selector"))
		store.Table(Pods).Batch(resource.Scope{}).Commit()
		var want []string
		hasNear := false
		for i, set := range rapid.SliceOfN(labelSets, 0, maxCandidates).Draw(t, "pods") {
			store.Table(Pods).Put(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: fmt.Sprint(i), Labels: set}})
			if selector.AsSelector().Matches(labels.Set(set)) {
				want = append(want, fmt.Sprint(i))
			}
			// Asking after each change shows an index that was not rebuilt.
			pods, err := store.View().PodsSelected("shop", selector)
			if err != nil || !slices.EqualFunc(pods, want, func(pod *Pod, name string) bool { return pod.Name == name }) {
				t.Fatalf("selected %v (%v), want %v", pods, err, want)
			}
			hasNear = hasNear || len(Differences(selector, set)) == 1
		}
		if pod, near := store.View().SimilarPod("shop", selector); near != hasNear || near && len(Differences(selector, pod.Labels)) != 1 {
			t.Fatalf("near miss %v; one exists: %t", pod, hasNear)
		}
	})
}

func TestSimilarService(t *testing.T) {
	store := NewStore(Schema{})
	put := func(namespace, name string) {
		store.Table(Services).Put(&corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}})
	}
	for i := range 500 {
		put("shop", fmt.Sprintf("filler-%d-of-many", i))
		put(fmt.Sprint("team-", i), "web")
	}
	put("shop", "checkout")
	put("shop", "release-webhook")
	put("bank", "ledger")
	for missing, want := range map[string]string{
		"chekcout": "shop/checkout", "xheckout": "shop/checkout", "checkout-v2": "shop/checkout",
		"webhook": "shop/release-webhook", "ledger": "bank/ledger", "web": "", "inventory": "",
	} {
		if got, found := store.View().SimilarService(types.NamespacedName{Namespace: "shop", Name: missing}); found != (want != "") || found && got.String() != want {
			t.Errorf("%s: got %s (%t), want %q", missing, got, found, want)
		}
	}
}
