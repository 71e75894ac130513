package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeplumb/plumb/internal/resource"
)

// maxCandidates bounds the candidates of one search, so that many faults in a large namespace stay linear.
const maxCandidates = 8

// spellings finds the word that a misspelt one was meant to be.
// The two share a long prefix or suffix, so they sort close together, either forwards or backwards.
type spellings struct{ forwards, backwards []string }

func newSpellings(words []string) *spellings {
	s := &spellings{forwards: slices.Sorted(slices.Values(words)), backwards: words}
	slices.SortFunc(s.backwards, compareFromEnd)
	return s
}

func compareFromEnd(a, b string) int {
	for i := 1; i <= min(len(a), len(b)); i++ {
		if order := cmp.Compare(a[len(a)-i], b[len(b)-i]); order != 0 {
			return order
		}
	}
	return len(a) - len(b)
}

func (s *spellings) nearest(word string) (string, bool) {
	around := func(sorted []string, compare func(a, b string) int) []string {
		at, _ := slices.BinarySearchFunc(sorted, word, compare)
		return sorted[max(0, at-maxCandidates):min(len(sorted), at+maxCandidates)]
	}
	best, bestDistance := "", 0
	for _, candidate := range slices.Concat(around(s.forwards, strings.Compare), around(s.backwards, compareFromEnd)) {
		distance, near := similar(word, candidate)
		if !near {
			continue
		}
		if best == "" || distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best, best != ""
}

// similar reports whether two names differ only by a typo, or by a prefix or suffix such as a Helm release's name.
func similar(a, b string) (distance int, near bool) {
	if len(a) > len(b) {
		a, b = b, a
	}
	distance = levenshtein.ComputeDistance(a, b)
	switch {
	case distance == 0:
		return 0, false
	case distance <= min(2, len(b)/2), distance <= 2 && Typo(a, b), strings.EqualFold(a, b):
		return distance, true
	}
	return distance, strings.HasPrefix(b, a+"-") || strings.HasSuffix(b, "-"+a)
}

// Typo reports whether one label value is probably a misspelling of the other. Values such as v1 and v2 are meant to differ.
func Typo(a, b string) bool {
	const versionCharacters = "0123456789."
	sameStem := strings.TrimRight(a, versionCharacters) == strings.TrimRight(b, versionCharacters)
	if sameStem && len(a) == len(b) {
		return false
	}
	switch levenshtein.ComputeDistance(strings.ToLower(a), strings.ToLower(b)) {
	case 0, 1:
		return len(a)+len(b) > 2
	case 2:
		sameLetters := slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
		return sameLetters || len(a) >= 8
	}
	return false
}

type label struct{ key, value string }

// labelIndex finds a namespace's objects by label.
type labelIndex[T any] struct {
	labels  func(T) labels.Set
	all     []T
	byLabel map[label][]T
	values  map[string]*spellings
}

func (t *table[T]) labelIndex(namespace string) *labelIndex[T] {
	b := t.namespaces[namespace]
	if b == nil {
		return &labelIndex[T]{}
	}
	if b.byLabel == nil {
		b.byLabel = &labelIndex[T]{labels: t.labels, byLabel: map[label][]T{}, values: map[string]*spellings{}}
		for _, key := range slices.Sorted(maps.Keys(b.byKey)) {
			b.byLabel.add(b.byKey[key][0].value)
		}
	}
	return b.byLabel
}

func (x *labelIndex[T]) add(object T) {
	x.all = append(x.all, object)
	for key, value := range x.labels(object) {
		x.byLabel[label{key, value}] = append(x.byLabel[label{key, value}], object)
	}
}

func (x *labelIndex[T]) matching(selector labels.Set) []T {
	candidates := x.all
	for key, value := range selector {
		if labelled := x.byLabel[label{key, value}]; len(labelled) < len(candidates) {
			candidates = labelled
		}
	}
	var matches []T
	for _, candidate := range candidates {
		if len(Differences(selector, x.labels(candidate))) == 0 {
			matches = append(matches, candidate)
		}
	}
	return matches
}

// nearest finds an object that misses the selector by one label.
func (x *labelIndex[T]) nearest(selector labels.Set) (best T, found bool) {
	if len(x.all) == 0 {
		return best, false
	}
	var candidates []T
	keys := slices.Sorted(maps.Keys(selector))
	for _, key := range keys {
		if value, ok := x.spellingsOf(key).nearest(selector[key]); ok {
			candidates = append(candidates, firstFew(x.byLabel[label{key, value}])...)
		}
	}
	for _, key := range keys {
		candidates = append(candidates, firstFew(x.byLabel[label{key, selector[key]}])...)
	}
	if len(x.all) <= maxCandidates {
		candidates = append(candidates, x.all...)
	}
	for _, candidate := range candidates {
		if len(Differences(selector, x.labels(candidate))) == 1 {
			return candidate, true
		}
	}
	return best, false
}

func firstFew[T any](items []T) []T { return items[:min(len(items), maxCandidates)] }

func (x *labelIndex[T]) spellingsOf(key string) *spellings {
	if x.values[key] == nil {
		var values []string
		for l := range x.byLabel {
			if l.key == key {
				values = append(values, l.value)
			}
		}
		x.values[key] = newSpellings(values)
	}
	return x.values[key]
}

// Differences returns the keys of selector that actual lacks or has another value for, sorted.
func Differences(selector, actual labels.Set) []string {
	var keys []string
	for key, want := range selector {
		if have, ok := actual[key]; !ok || have != want {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func (t *table[T]) namespacesWith(key string) []string {
	if t.namespacesByKey == nil {
		t.namespacesByKey = map[string][]string{}
		for r := range t.each(resource.Scope{}) {
			t.namespacesByKey[r.key] = append(t.namespacesByKey[r.key], r.namespace)
		}
	}
	return t.namespacesByKey[key]
}
