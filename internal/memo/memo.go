// Package memo computes a value once per key, however many goroutines ask for it.
package memo

import "sync"

// Map remembers values. Its zero value is ready.
type Map[K comparable, V any] struct{ values sync.Map }

// Get returns key's value, which the first caller computes while the others wait.
func (m *Map[K, V]) Get(key K, compute func() V) V {
	once, _ := m.values.LoadOrStore(key, sync.OnceValue(compute))
	return once.(func() V)()
}
