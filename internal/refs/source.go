package refs

import "strings"

// Source is where in a file an object stands.
type Source struct {
	File string
	// GuessedNamespace is set when neither the file nor the user gave a namespace.
	GuessedNamespace bool
	// Places holds the object's own place, under the empty field, and those of fields that results may name.
	Places []Place
}

// Place is where a field starts, counting from 1.
type Place struct {
	Field        string
	Line, Column int
}

// Of returns the place of a field, or of the nearest field around it.
func (s *Source) Of(field string) Place {
	best := s.Places[0]
	for _, place := range s.Places {
		rest, inside := strings.CutPrefix(field, place.Field)
		atBoundary := rest == "" || rest[0] == '.' || rest[0] == '['
		if inside && atBoundary && len(place.Field) > len(best.Field) {
			best = place
		}
	}
	return best
}
