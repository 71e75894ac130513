package yamldoc

import (
	"iter"
	"strings"
)

// jsonRanges yields the start and end of each top-level value or, in a large List or array, of each item.
func jsonRanges(file string) iter.Seq[span] {
	return func(yield func(span) bool) {
		from := 0
		for {
			var scanner jsonScanner
			to, complete := scanner.scan(file, from)
			if !complete {
				break
			}
			ranges := [][2]int{{from, to}}
			var list ListType
			if scanner.isList && len(scanner.items) > 0 && to-from > largeList {
				ranges, list = scanner.items, scanner.list
			}
			for _, r := range ranges {
				if !yield(span{r[0], r[1], list}) {
					return
				}
			}
			from = to
		}
		// What is left is blank, or has an error that the parser will report.
		if strings.TrimSpace(file[from:]) != "" {
			yield(span{from: from, to: len(file)})
		}
	}
}

// jsonScanner finds the end of one top-level value, and its items, by counting brackets. It does not validate the JSON.
type jsonScanner struct {
	depth int
	// lastString is the last key or string value of the top-level object.
	lastString string
	// isList is set for an array, and for an object whose kind ends in List.
	isList bool
	list   ListType
	// itemDepth is the depth of the items while the scanner is inside their array, and zero otherwise.
	itemDepth int
	itemStart int
	items     [][2]int
}

// scan returns the end of the first object or array after from, or false if the file ends before that.
func (s *jsonScanner) scan(file string, from int) (end int, complete bool) {
	for at := from; at < len(file); at++ {
		switch file[at] {
		case '"':
			closing := closingQuote(file, at)
			s.visitString(file[at+1 : closing])
			at = closing
		case '{', '[':
			s.enter(file[at], at)
		case '}', ']':
			s.leave(at)
			if s.depth == 0 {
				return at + 1, true
			}
		}
	}
	return 0, false
}

// closingQuote returns the offset of the quote that ends a string, or else the length of the file.
func closingQuote(file string, opening int) int {
	for at := opening + 1; at < len(file); at++ {
		switch file[at] {
		case '"':
			return at
		case '\\':
			at++
		}
	}
	return len(file)
}

func (s *jsonScanner) visitString(text string) {
	if s.depth != 1 {
		return
	}
	switch s.lastString {
	case "kind":
		s.list.Kind, s.isList = text, strings.HasSuffix(text, "List")
	case "apiVersion":
		s.list.APIVersion = text
	}
	s.lastString = text
}

func (s *jsonScanner) enter(bracket byte, at int) {
	s.depth++
	switch {
	case bracket == '[' && s.depth == 1:
		s.isList = true
		s.itemDepth = s.depth + 1
	case bracket == '[' && s.depth == 2 && s.lastString == "items":
		s.itemDepth = s.depth + 1
	case s.depth == s.itemDepth:
		s.itemStart = at
	}
}

func (s *jsonScanner) leave(at int) {
	switch s.depth {
	case s.itemDepth:
		s.items = append(s.items, [2]int{s.itemStart, at + 1})
	case s.itemDepth - 1:
		s.itemDepth = 0
	}
	s.depth--
}
