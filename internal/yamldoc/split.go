// Package yamldoc splits a YAML or JSON file into documents, and decodes each as
// the API server would see it, without losing track of lines and columns.
package yamldoc

import (
	"iter"
	"regexp"
	"strings"
)

// largeList is the size from which a List is parsed an item at a time, so that memory use depends on the largest item.
const largeList = 256 << 10

// Piece is a part of a file that parses by itself.
type Piece struct {
	Text string
	// Line and Column are how far into the file the piece starts, counting from 0.
	Line, Column int
	// List is set for an item that was cut from a typed list such as a PodList. The item may leave out its own type.
	List ListType
}

// ListType is the apiVersion and kind of a list.
type ListType struct{ APIVersion, Kind string }

// span is where a piece starts and ends in its file.
type span struct {
	from, to int
	list     ListType
}

var jsonStart = regexp.MustCompile(`^\s*(?:\[\s*)?\{\s*"`)

// Split divides a file into pieces that can be parsed concurrently.
func Split(file string) iter.Seq[Piece] {
	// A byte-order mark ends up inside a stream when files are concatenated.
	file = strings.ReplaceAll(strings.ReplaceAll(file, "\r\n", "\n"), "\n\ufeff", "\n")
	ranges := yamlRanges
	if jsonStart.MatchString(file) && !strings.Contains(file, "\n---") && !strings.Contains(file, "\n#") {
		ranges = jsonRanges
	}
	return func(yield func(Piece) bool) {
		line, lineStart, counted := 0, 0, 0
		for s := range ranges(file) {
			from := s.from
			skipped := file[counted:from]
			if n := strings.Count(skipped, "\n"); n > 0 {
				line, lineStart = line+n, counted+strings.LastIndexByte(skipped, '\n')+1
			}
			counted = from
			if !yield(Piece{Text: file[from:s.to], Line: line, Column: from - lineStart, List: s.list}) {
				return
			}
		}
	}
}

// yamlRanges yields the start and end of each document or, in a large List, of each item.
func yamlRanges(file string) iter.Seq[span] {
	return func(yield func(span) bool) {
		for from := 0; from < len(file); {
			to := documentEnd(file, from)
			start := from
			list, offsets := itemOffsets(file[from:to])
			for _, offset := range offsets {
				if !yield(span{start, from + offset, list}) {
					return
				}
				start = from + offset
			}
			if !yield(span{from: start, to: to}) {
				return
			}
			from = to
		}
	}
}

// documentEnd returns the offset of the first --- separator after from, or else the length of the file.
func documentEnd(file string, from int) int {
	for {
		at := strings.Index(file[from:], "\n---")
		if at < 0 {
			return len(file)
		}
		from += at + 1
		rest := file[from+len("---"):]
		isSeparator := rest == "" || strings.ContainsRune(" \t\n", rune(rest[0]))
		// A directive such as %YAML belongs to the document after it.
		previousLine := file[strings.LastIndexByte(file[:from-1], '\n')+1:]
		if isSeparator && !strings.HasPrefix(previousLine, "%") {
			return from
		}
	}
}

var anchorName = regexp.MustCompile(`^\w+(?:\s|$)`)

// mayHaveAnchor errs on the side of true, since it does not parse the document.
func mayHaveAnchor(document string) bool {
	for _, marker := range []string{": &", "- &"} {
		_, rest, found := strings.Cut(document, marker)
		for found {
			if anchorName.MatchString(rest) {
				return true
			}
			_, rest, found = strings.Cut(rest, marker)
		}
	}
	return false
}

// itemOffsets returns where each item of a large List starts, and where the last ends. It returns nil for any other document.
func itemOffsets(document string) (ListType, []int) {
	if len(document) < largeList {
		return ListType{}, nil
	}
	list := ListType{APIVersion: topLevelValue(document, "apiVersion"), Kind: topLevelValue(document, "kind")}
	// An item that refers to another's anchor cannot be parsed by itself.
	if !strings.HasSuffix(list.Kind, "List") || mayHaveAnchor(document) {
		return ListType{}, nil
	}
	_, items, _ := strings.Cut(document, "\nitems:\n")
	dash := items[:len(items)-len(strings.TrimLeft(items, " "))] + "- "
	if !strings.HasPrefix(items, dash) {
		return ListType{}, nil
	}
	var offsets []int
	at := len(document) - len(items)
	for line := range strings.Lines(items) {
		if strings.HasPrefix(line, dash) {
			offsets = append(offsets, at)
		} else if !strings.ContainsRune(" #\n", rune(line[0])) {
			break
		}
		at += len(line)
	}
	return list, append(offsets, at)
}

// topLevelValue returns the rest of the line that starts with a key.
func topLevelValue(document, key string) string {
	rest, found := strings.CutPrefix(document, key+": ")
	if !found {
		_, rest, _ = strings.Cut(document, "\n"+key+": ")
	}
	value, _, _ := strings.Cut(rest, "\n")
	return strings.Trim(value, `"' `)
}
