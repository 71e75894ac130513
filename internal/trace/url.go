package trace

import (
	"strings"

	"github.com/kubeplumb/plumb/internal/refs"
)

// URLMatch is a rule that takes the requests for a URL's host, and says how well it matches them.
type URLMatch struct {
	// References are the rule's. A redirect may have none.
	References []*refs.Reference
	// Field is the rule's, and Subject its host and path.
	Field, Subject string
	// Entry is what the request comes in through, such as "Gateway infra/public". Only rules of one entry compete.
	Entry string
	// Rank is compared element by element, and the highest wins.
	Rank []int
	// AnyHost is set if neither the rule nor its listener names a host.
	AnyHost bool

	// Misses is set if only the host matches. With a Rank, such a rule still keeps the request from those of a lower one.
	Misses bool
	// Concerns reports whether a result that is not about a reference bears on this request. Nil means that all do.
	Concerns func(Outcome) bool
}

// HasPathPrefix reports whether a path starts with the whole elements of a prefix: /cart/1 does with /cart, and /carts does not.
func HasPathPrefix(path, prefix string) bool {
	rest, found := strings.CutPrefix(path, strings.TrimSuffix(prefix, "/"))
	return found && (rest == "" || rest[0] == '/')
}

// RankOf is 1 for true, as an element of a [URLMatch.Rank].
func RankOf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
