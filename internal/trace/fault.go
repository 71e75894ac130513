package trace

import (
	"crypto/x509"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/text"
)

// fault is why a walk ended other than plainly Healthy.
type fault struct {
	verdict finding.Verdict
	reason  finding.Reason
	// message must not name the referrer, so that references which share the cause share it.
	message string
	fix     string
	// hop is the end of the path, past the Service.
	hop string
	// consequence is set where the kind's usual one does not apply.
	consequence string
	replicas    []string
	stalls      bool
	// reported is set for a controller's word, in a condition.
	reported bool
	// served is the certificate that has the wrong name.
	served *x509.Certificate
	// untrusted is the served chain that the caBundle does not verify.
	untrusted []*x509.Certificate
}

func broken(reason finding.Reason, format string, args ...any) *fault {
	return &fault{verdict: finding.Broken, reason: reason, message: fmt.Sprintf(format, args...)}
}

func unverified(reason finding.Reason, format string, args ...any) *fault {
	return broken(reason, format, args...).as(finding.Unverified)
}

func (f *fault) as(verdict finding.Verdict) *fault {
	changed := *f
	changed.verdict = verdict
	return &changed
}

func (f *fault) at(hop string) *fault {
	f.hop = hop
	return f
}

// also adds a sentence to the message.
func (f *fault) also(format string, args ...any) *fault {
	f.message += " " + fmt.Sprintf(format, args...)
	return f
}

// fixBy sets the fix: a line of advice, and then a line for each command.
func (f *fault) fixBy(advice string, commands ...string) *fault {
	lines := slices.Concat([]string{advice}, commands)
	for i := range lines {
		lines[i] = text.Printable(lines[i])
	}
	f.fix = strings.Join(lines, "\n")
	return f
}

func worse(a, b *fault) *fault {
	if a == nil || b != nil && b.verdict.Compare(a.verdict) > 0 {
		return b
	}
	return a
}

func (f *fault) withFixOf(other *fault) *fault {
	f.fix = other.fix
	return f
}
