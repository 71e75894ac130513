package live

import (
	"slices"
	"strconv"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
)

func podsWithLabel(label string) resource.Query {
	return resource.Query{Type: state.Pods, Scope: resource.Scope{Namespace: "shop", Selector: label}}
}

func TestAnObjectIsHeldUntilItsLastWatchLetsGo(t *testing.T) {
	shared, own := types.NamespacedName{Namespace: "shop", Name: "shared"}, types.NamespacedName{Namespace: "shop", Name: "own"}
	first, second := podsWithLabel("a=1"), podsWithLabel("b=1")
	m := newMembers()
	m.replace(first, sets.New(shared, own))
	m.add(second, shared)
	// An update repeats an object, and a watch of the whole kind holds nothing.
	m.add(second, shared)
	m.add(resource.Query{Type: state.Pods}, shared)
	if m.hold(state.Services, shared) {
		t.Error("a pod is taken for a Service of the same name")
	}

	if released := m.replace(first, sets.New(shared, own)); len(released) > 0 {
		t.Errorf("the same list again releases %v", released)
	}
	if released := m.replace(first, nil); !slices.Equal(released, []types.NamespacedName{own}) {
		t.Errorf("an empty list releases %v, want only %v", released, own)
	}
	m.remove(first, shared)
	if !m.hold(state.Pods, shared) {
		t.Error("a watch that does not hold the pod has released it")
	}
	m.remove(second, shared)
	if m.hold(state.Pods, shared) || len(m.holders) > 0 || len(m.byWatch) > 0 {
		t.Errorf("every watch has let go, and this is left: %+v", m)
	}
}

func BenchmarkDeletion(b *testing.B) {
	for _, watches := range []int{10, 10_000} {
		b.Run(strconv.Itoa(watches)+" watches", func(b *testing.B) {
			m := newMembers()
			for i := range watches {
				m.add(podsWithLabel("app="+strconv.Itoa(i)), types.NamespacedName{Name: strconv.Itoa(i)})
			}
			for b.Loop() {
				m.hold(state.Pods, types.NamespacedName{Name: "gone"})
			}
		})
	}
}
