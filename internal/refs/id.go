package refs

import (
	"hash/fnv"
	"strconv"
	"strings"
)

// NewID returns the ID of the thing that parts describe. IDs are opaque, and the same in every process.
func NewID(parts ...string) string {
	hash := fnv.New64a()
	for _, part := range parts {
		hash.Write([]byte(part))
		hash.Write([]byte{0})
	}
	return strconv.FormatUint(hash.Sum64(), 36)
}

// FieldID returns the ID of a field and what it holds. It leaves out list indexes, which change when another entry is added.
func FieldID(field string, parts ...string) string {
	withoutIndexes := strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return -1
		}
		return r
	}, field)
	return NewID(append([]string{withoutIndexes}, parts...)...)
}

// IDSet makes the IDs of one referrer unique, by numbering entries that are exact duplicates.
type IDSet map[string]int

// Unique returns id the first time, and a new ID each time after that.
func (s IDSet) Unique(id string) string {
	s[id]++
	if s[id] == 1 {
		return id
	}
	return NewID(id, strconv.Itoa(s[id]))
}
