package mcpserver

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/kubeplumb/plumb/finding"
)

// maxText is how many characters of one text are kept. plumb's own sentences are shorter, but a path or a URL can have any length.
const maxText = 1000

func newCause(group []*finding.Result) Cause {
	cause := Cause{Count: len(group), First: shorten(*group[0])}
	for _, other := range firstFew(group[1:]) {
		cause.Others = append(cause.Others, clip(other.Referrer()))
	}
	if jsonSize(cause) > maxCausesBytes {
		cause.First.Trace, cause.Others = nil, nil
	}
	// A command is never cut, since it would then do something else.
	if jsonSize(cause) > maxCausesBytes {
		cause.First.Commands, cause.First.Fix = nil, cause.First.Fix+" (the commands are too long to list here)"
	}
	return cause
}

// shorten returns a copy of a result with its texts and lists cut.
func shorten(r finding.Result) finding.Result {
	// The later lines repeat the commands.
	advice, _, _ := strings.Cut(r.Fix, "\n")
	r.Fix, r.Subject, r.Message, r.Consequence = clip(advice), clip(r.Subject), clip(r.Message), clip(r.Consequence)
	r.Path, r.FailingReplicas = clipEach(r.Path), clipEach(r.FailingReplicas)
	if t := r.Target; t != nil {
		r.Target = &finding.Target{Namespace: clip(t.Namespace), Name: clip(t.Name), Port: clip(t.Port), URL: clip(t.URL)}
	}
	if t := r.Trace; t != nil {
		replicas := failedFirst(t.Replicas)
		r.Trace = &finding.Trace{
			Hops: t.Hops, Replicas: firstFew(replicas), Events: firstFew(t.Events), Policies: firstFew(t.Policies), Blocked: firstFew(t.Blocked),
		}
	}
	return r
}

func failedFirst(replicas []finding.Replica) []finding.Replica {
	var failing, others []finding.Replica
	for _, replica := range replicas {
		if replica.State == finding.Failed {
			failing = append(failing, replica)
		} else {
			others = append(others, replica)
		}
	}
	return append(failing, others...)
}

func firstFew[T any](all []T) []T { return all[:min(len(all), maxListed)] }

func clipEach(all []string) (clipped []string) {
	for _, s := range firstFew(all) {
		clipped = append(clipped, clip(s))
	}
	return clipped
}

func clip(s string) string {
	if utf8.RuneCountInString(s) <= maxText {
		return s
	}
	return fmt.Sprintf("%.*s…", maxText, s)
}
