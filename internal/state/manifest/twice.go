package manifest

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"
)

type identity struct {
	kind string
	types.NamespacedName
}

type definition struct {
	identity
	line int
}

// definedTwice describes the first object that the input defines in two places, or is empty.
func (r *reader) definedTwice() string {
	type place struct {
		file string
		line int
	}
	first := map[identity]place{}
	for _, b := range r.batches {
		for _, d := range b.defined {
			here := place{b.file, d.line}
			if earlier, seen := first[d.identity]; seen && earlier != here {
				return fmt.Sprintf("%s %s is defined at %s:%d and again at %s:%d", d.kind, d.Name, earlier.file, earlier.line, here.file, here.line)
			}
			first[d.identity] = here
		}
	}
	return ""
}
