// Package yamldoc cuts a YAML or JSON file into documents, and decodes each as
// the API server would see it, without losing track of lines and columns.
package yamldoc

import (
	"iter"
	"regexp"
	"strings"
)

// largeList is the size from which a List is parsed an item at a time, so that memory follows the item and not the file.
const largeList = 256 << 10

// Piece is a part of a file that parses by itself.
type Piece struct {
	Text string
	// Line and Column are how far into the file the piece starts, counting from 0.
	Line, Column int
}

var jsonStart = regexp.MustCompile(`^\s*(?:\[\s*)?\{\s*"`)

// Split cuts a file into pieces that can be parsed side by side.
func Split(file string) iter.Seq[Piece] {
	// A byte-order mark lands inside a stream when files are concatenated.
	file = strings.ReplaceAll(strings.ReplaceAll(file, "\r\n", "\n"), "\n\ufeff", "\n")
	cuts := yamlCuts
	if jsonStart.MatchString(file) && !strings.Contains(file, "\n---") && !strings.Contains(file, "\n#") {
		cuts = jsonCuts
	}
	return func(yield func(Piece) bool) {
		line, lineStart, counted := 0, 0, 0
		for from, to := range cuts(file) {
			skipped := file[counted:from]
			if n := strings.Count(skipped, "\n"); n > 0 {
				line, lineStart = line+n, counted+strings.LastIndexByte(skipped, '\n')+1
			}
			counted = from
			if !yield(Piece{file[from:to], line, from - lineStart}) {
				return
			}
		}
	}
}

func yamlCuts(file string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for from, searched := 0, 0; from < len(file); {
			to := len(file)
			if at := strings.Index(file[searched:], "\n---"); at >= 0 {
				to = searched + at + 1
				searched = to
				// A directive belongs to the document after it.
				directive := strings.HasPrefix(file[strings.LastIndexByte(file[:to-1], '\n')+1:], "%")
				if rest := file[to+len("---"):]; directive || rest != "" && !strings.ContainsRune(" \t\n", rune(rest[0])) {
					continue
				}
			}
			start := from
			for _, cut := range itemCuts(file[from:to]) {
				if !yield(start, from+cut) {
					return
				}
				start = from + cut
			}
			if !yield(start, to) {
				return
			}
			from = to
		}
	}
}

var anchor = regexp.MustCompile(`^\w+(?:\s|$)`)

// itemCuts returns where each item of a large List starts, and where the last ends.
func itemCuts(document string) []int {
	if len(document) < largeList || !strings.Contains("\n"+document[:64], "\nkind: List\n") && !strings.Contains(document, "\nkind: List\n") {
		return nil
	}
	// An item may refer to another's anchor.
	for _, marker := range []string{": &", "- &"} {
		for rest, found := document, true; found; {
			if _, rest, found = strings.Cut(rest, marker); found && anchor.MatchString(rest) {
				return nil
			}
		}
	}
	_, items, _ := strings.Cut(document, "\nitems:\n")
	dash := items[:len(items)-len(strings.TrimLeft(items, " "))] + "- "
	if !strings.HasPrefix(items, dash) {
		return nil
	}
	var cuts []int
	at := len(document) - len(items)
	for line := range strings.Lines(items) {
		if strings.HasPrefix(line, dash) {
			cuts = append(cuts, at)
		} else if !strings.ContainsRune(" #\n", rune(line[0])) {
			break
		}
		at += len(line)
	}
	return append(cuts, at)
}

// jsonCuts yields each top-level value or, in a large List or array, each item.
func jsonCuts(file string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		var items [][2]int
		var key string
		depth, from, itemDepth, itemFrom, isList := 0, 0, 0, 0, false
		for at := 0; at < len(file); at++ {
			switch file[at] {
			case '"':
				start := at + 1
				for at++; at < len(file) && file[at] != '"'; at++ {
					if file[at] == '\\' {
						at++
					}
				}
				if depth == 1 && at < len(file) {
					isList = isList || key == "kind" && file[start:at] == "List"
					key = file[start:at]
				}
			case '{', '[':
				if depth++; file[at] == '[' && (depth == 1 || depth == 2 && key == "items") {
					itemDepth, isList = depth+1, isList || depth == 1
				} else if depth == itemDepth {
					itemFrom = at
				}
			case '}', ']':
				switch depth {
				case itemDepth:
					items = append(items, [2]int{itemFrom, at + 1})
				case itemDepth - 1:
					itemDepth = 0
				}
				if depth--; depth != 0 {
					continue
				}
				if at-from < largeList || !isList {
					items = [][2]int{{from, at + 1}}
				}
				for _, item := range items {
					if !yield(item[0], item[1]) {
						return
					}
				}
				items, from, key, isList = nil, at+1, "", false
			}
		}
		// What is left is blank, or an error for the parser to name.
		if strings.TrimSpace(file[from:]) != "" {
			yield(from, len(file))
		}
	}
}
