package state

import (
	"errors"
	"iter"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/resource"
)

// ErrUnread means that nothing has tried to read an object yet.
var ErrUnread = errors.New("not read yet")

// Table is one kind in a Store, as the code that fills it sees it.
type Table interface {
	// Batch starts a read of scope. It may be filled without the store's lock.
	Batch(scope resource.Scope) Batch
	Put(object resource.Object)
	Delete(object resource.Object)
	// Fail records that scope cannot be read.
	Fail(scope resource.Scope, err error)
	// FailAll records that nothing of the kind can be read, and MarkComplete that the table holds all there is.
	FailAll(err error)
	MarkComplete()
	// Cover records that a wider batch has read all of scope.
	Cover(scope resource.Scope)
	// Forget makes scope unread again, and keeps its objects.
	Forget(scope resource.Scope)
	// Outcome is how the last read of exactly this scope ended: nil, its error, or ErrUnread.
	Outcome(scope resource.Scope) error
	// Covered is like Outcome, but also nil where a wider read has succeeded.
	Covered(scope resource.Scope) error
}

// anyTable is a table of any type, as the store itself sees it.
type anyTable interface {
	Table
	pinObject(resource.Object)
	pinDeleted(namespace, name string)
	pinNamespaceDeleted(namespace string)
	markFromDump()
}

// Batch collects what one read returns, keeping only what the trace needs.
type Batch interface {
	Add(object resource.Object)
	// Commit replaces everything in the batch's scope.
	Commit()
}

// row is one object. Its key is what the trace looks it up by: its name, or its type's NameLabel.
type row[T any] struct {
	namespace, name, key string
	value                T
}

type table[T any] struct {
	kind *resource.Type
	keep func(resource.Object) T
	// labels is set for kinds that are read by label selector or searched by label.
	labels func(T) labels.Set
	// node is set for pods, which are also read by node.
	node func(T) string
	// fromFile, if set, is called on each object that comes from a file.
	fromFile func(T)
	// changed, if set, is called on each object that is added or removed.
	changed func(T)

	namespaces map[string]*bucket[T]
	outcomes   map[resource.Scope]error
	// allOrNone makes the outcome of reading the whole kind, unless that worked, stand for every part of it.
	allOrNone bool
	// complete is set when there is no cluster, so that nothing will ever be read.
	complete bool
	// fromDump is set when a dump filled the table. What it does not cover cannot be read.
	fromDump bool
	// pinned names the objects that a simulated change has written or removed. Reads leave them alone.
	pinned sets.Set[types.NamespacedName]
	// namespacesByKey is built on first use, like a bucket's indexes.
	namespacesByKey map[string][]string
}

// bucket is one namespace of a table.
type bucket[T any] struct {
	byKey map[string][]entry[T]
	keyOf map[string]string

	keys    *spellings
	byLabel *labelIndex[T]
}

// entry is a row without its namespace and key, which its place in the table gives.
type entry[T any] struct {
	name  string
	value T
}

func newTable[O resource.Object, T any](kind *resource.Type, keep func(O) T) *table[T] {
	return &table[T]{
		kind:       kind,
		keep:       func(object resource.Object) T { return keep(object.(O)) },
		namespaces: map[string]*bucket[T]{},
		outcomes:   map[resource.Scope]error{},
		pinned:     sets.New[types.NamespacedName](),
	}
}

func (t *table[T]) row(object resource.Object) row[T] {
	r := row[T]{namespace: object.GetNamespace(), name: object.GetName(), key: object.GetName(), value: t.keep(object)}
	if t.kind.NameLabel != "" {
		r.key = object.GetLabels()[t.kind.NameLabel]
	}
	return r
}

func (t *table[T]) Put(object resource.Object) { t.put(t.row(object)) }

func (t *table[T]) Delete(object resource.Object) { t.remove(object.GetNamespace(), object.GetName()) }

func (t *table[T]) put(r row[T]) {
	t.remove(r.namespace, r.name)
	b := t.namespaces[r.namespace]
	if b == nil {
		b = &bucket[T]{byKey: map[string][]entry[T]{}, keyOf: map[string]string{}}
		t.namespaces[r.namespace] = b
	}
	b.byKey[r.key] = append(b.byKey[r.key], entry[T]{r.name, r.value})
	if t.changed != nil {
		t.changed(r.value)
	}
	if r.key != r.name {
		b.keyOf[r.name] = r.key
	}
	b.keys, b.byLabel, t.namespacesByKey = nil, nil, nil
}

func (t *table[T]) remove(namespace, name string) {
	b := t.namespaces[namespace]
	if b == nil {
		return
	}
	key, differs := b.keyOf[name]
	if !differs {
		key = name
	}
	delete(b.keyOf, name)
	for _, e := range b.byKey[key] {
		if t.changed != nil && e.name == name {
			t.changed(e.value)
		}
	}
	b.byKey[key] = slices.DeleteFunc(b.byKey[key], func(e entry[T]) bool { return e.name == name })
	if len(b.byKey[key]) == 0 {
		delete(b.byKey, key)
	}
	if len(b.byKey) == 0 {
		delete(t.namespaces, namespace)
	}
	b.keys, b.byLabel, t.namespacesByKey = nil, nil, nil
}

func (t *table[T]) Fail(scope resource.Scope, err error) { t.outcomes[scope] = err }

func (t *table[T]) FailAll(err error) { t.allOrNone, t.outcomes[resource.Scope{}] = true, err }

func (t *table[T]) MarkComplete() { t.complete = true }

func (t *table[T]) Cover(scope resource.Scope) { t.outcomes[scope] = nil }

func (t *table[T]) Forget(scope resource.Scope) { delete(t.outcomes, scope) }

func (t *table[T]) Outcome(scope resource.Scope) error {
	if err, tried := t.outcomes[scope]; tried {
		return err
	}
	if t.fromDump {
		return ErrNotInDump
	}
	return ErrUnread
}

func (t *table[T]) Covered(scope resource.Scope) error {
	if t.allOrNone && t.Outcome(resource.Scope{}) != nil {
		return t.Outcome(resource.Scope{})
	}
	if t.complete {
		return nil
	}
	if t.kind.ListFilter == "" {
		for _, wider := range []resource.Scope{{}, {Namespace: scope.Namespace}, {Name: scope.Name}} {
			if t.Outcome(wider) == nil {
				return nil
			}
		}
	}
	return t.Outcome(scope)
}

// each yields what the table holds in scope, in no order. The table must not change meanwhile.
func (t *table[T]) each(scope resource.Scope) iter.Seq[row[T]] {
	return func(yield func(row[T]) bool) {
		selector, err := labels.Parse(scope.Selector)
		if err != nil {
			return
		}
		matches := func(value T) bool {
			onNode := scope.Node == "" || t.node(value) == scope.Node
			return onNode && (scope.Selector == "" || selector.Matches(t.labels(value)))
		}
		for namespace, b := range narrowed(t.namespaces, scope.Namespace) {
			for key, entries := range narrowed(b.byKey, scope.Name) {
				for _, e := range entries {
					if matches(e.value) && !yield(row[T]{namespace, e.name, key, e.value}) {
						return
					}
				}
			}
		}
	}
}

// narrowed yields the entry of a key, or all entries if the key is empty.
func narrowed[V any](all map[string]V, key string) iter.Seq2[string, V] {
	if key == "" {
		return maps.All(all)
	}
	return func(yield func(string, V) bool) {
		if value, found := all[key]; found {
			yield(key, value)
		}
	}
}

// rows is like each, for a caller that may change the table.
func (t *table[T]) rows(scope resource.Scope) []row[T] { return slices.Collect(t.each(scope)) }

// one returns the zero value for an object that the table does not hold.
func (t *table[T]) one(namespace, key string) (value T) {
	if b := t.namespaces[namespace]; b != nil && len(b.byKey[key]) > 0 {
		return b.byKey[key][0].value
	}
	return value
}

func (t *table[T]) values(scope resource.Scope) []T {
	values := []T{}
	for r := range t.each(scope) {
		values = append(values, r.value)
	}
	return values
}

type batch[T any] struct {
	table *table[T]
	scope resource.Scope
	rows  []row[T]
}

func (t *table[T]) Batch(scope resource.Scope) Batch { return &batch[T]{table: t, scope: scope} }

func (b *batch[T]) Add(object resource.Object) { b.rows = append(b.rows, b.table.row(object)) }

func (b *batch[T]) Commit() {
	t := b.table
	// Finding rows by label is a scan, which a first read can do without.
	var replaced []row[T]
	if b.scope.Selector == "" || !errors.Is(t.Outcome(b.scope), ErrUnread) {
		replaced = t.rows(b.scope)
	}
	for _, old := range slices.DeleteFunc(replaced, t.isPinned) {
		// A filtered list leaves out objects that reads by name have found.
		byName := resource.Scope{Namespace: old.namespace, Name: old.name}
		if t.kind.ListFilter == "" || byName == b.scope || t.Outcome(byName) != nil {
			t.remove(old.namespace, old.name)
		}
	}
	for _, r := range slices.DeleteFunc(b.rows, t.isPinned) {
		t.put(r)
	}
	t.outcomes[b.scope] = nil
}
