package neg

import "k8s.io/apimachinery/pkg/util/sets"

// index maps each key to a set of values, and drops a key whose set is empty.
type index[K, V comparable] map[K]sets.Set[V]

func (i index[K, V]) add(key K, value V) {
	if i[key] == nil {
		i[key] = sets.New[V]()
	}
	i[key].Insert(value)
}

func (i index[K, V]) remove(key K, value V) {
	i[key].Delete(value)
	if i[key].Len() == 0 {
		delete(i, key)
	}
}

// refCounts counts the uses of each key, and drops a key that has none.
type refCounts[K comparable] map[K]int

func (c refCounts[K]) add(key K, n int) {
	c[key] += n
	if c[key] == 0 {
		delete(c, key)
	}
}
