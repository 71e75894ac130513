package engine

import "github.com/kubeplumb/plumb/internal/refs"

// Relist lists everything again. Until a kind's list is in, snapshots have Trouble and the kind is Behind.
func (m *Monitor) Relist() {
	m.store.Lock()
	defer m.store.Unlock()
	m.watcher.Relist()
}

// Wake makes Next return now. Any goroutine may call it.
func (m *Monitor) Wake() { m.signal() }

// behindKinds returns the picked kinds whose watches are not following the cluster.
func (m *Monitor) behindKinds() (kinds []*refs.Kind) {
	for _, pick := range m.job.Selection.Picks {
		if m.watcher.Behind(&pick.Kind.Type) {
			kinds = append(kinds, pick.Kind)
		}
	}
	return kinds
}
