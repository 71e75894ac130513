package refs

import "strings"

// Source is where in a file an object stands.
type Source struct {
	// GuessedNamespace is set when neither the file nor the user gave a namespace.
	GuessedNamespace bool
	// Places holds the object's own place, under the empty field, and those of fields that results may name.
	Places []Place
	// Unknown lists the values that plumb reads and cannot know.
	Unknown []UnknownValue
}

// UnknownValue is a value that is encrypted, or has a variable that is expanded at deploy time.
type UnknownValue struct {
	Field string
	// Why is a sentence for a result.
	Why string
}

// UnknownIn returns why a value in or under one of the fields is not known, or the empty string. The empty field stands for all.
func (s *Source) UnknownIn(fields ...string) string {
	if s == nil {
		return ""
	}
	for _, unknown := range s.Unknown {
		for _, field := range fields {
			if field == "" || within(unknown.Field, field) {
				return unknown.Why
			}
		}
	}
	return ""
}

// within reports whether a field is another, or lies under it.
func within(field, outer string) bool {
	rest, hasPrefix := strings.CutPrefix(field, outer)
	return hasPrefix && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// Place is where a field starts, counting from 1.
type Place struct {
	Field, File  string
	Line, Column int
}

// Of returns the place of a field, or of the nearest field around it.
func (s *Source) Of(field string) Place {
	best := s.Places[0]
	for _, place := range s.Places {
		if within(field, place.Field) && len(place.Field) > len(best.Field) {
			best = place
		}
	}
	return best
}
