// Package conflict finds rules that claim the same requests. Each kind says what makes two claims the same, and which one wins.
package conflict

import (
	"cmp"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// ReadOthers asks for every referrer of the pass's kind, since a rule in any namespace can take one of the hosts.
// Where that is refused, it notes so and asks for those of the referrer's own namespace.
// It reports whether the store has them all. The finding is set only until the read is in.
func ReadOthers(p *trace.Pass, hosts ...string) (complete bool, reading *trace.Finding) {
	kind := p.Kind.Type
	err := p.State.RequireHosts(kind, hosts...)
	if err == nil {
		return !p.State.Offline(), nil
	}
	if !errors.Is(err, state.ErrUnread) {
		why := "Could not"
		if apierrors.IsForbidden(err) {
			why = "Not allowed to"
		}
		p.Note("%s list %s, so a rule that loses its requests to one elsewhere is not noticed.", why, kind.In(""))
		err = p.State.Require(kind, resource.Scope{Namespace: p.Referrer.Namespace}, state.Required)
	}
	if errors.Is(err, state.ErrUnread) {
		return false, p.Unreadable(kind, "", err)
	}
	return false, nil
}

// Claim is one rule's claim on some requests.
type Claim struct {
	From *refs.Referrer
	// Field is the rule's, and Order its place among those of the referrer.
	Field string
	Order int
	// Backend is equal for two claims that would do the same with a request. Those do not conflict.
	Backend string
	// Redirects is set for a rule that answers with a redirect.
	Redirects bool
}

// Claims holds the claims on each set of requests. Call [Claims.Add] in the order of [Precedence.Sort].
// It keeps only the first claim and the first that differs from it, so a crowded host costs no more than any other.
type Claims[K comparable] map[K][]Claim

// Add notes a claim.
func (cs Claims[K]) Add(key K, claim Claim) {
	held := cs[key]
	if len(held) == 0 || (len(held) == 1 && held[0].Backend != claim.Backend) {
		cs[key] = append(held, claim)
	}
}

// byAge puts older referrers first, and those that are yet to be created last. Names only make the order stable.
func byAge(a, b *refs.Referrer) int {
	if (a.Created == 0) != (b.Created == 0) {
		return cmp.Compare(b.Created, a.Created)
	}
	if a.Created != b.Created || a == b {
		return cmp.Compare(a.Created, b.Created)
	}
	return cmp.Compare(a.Key().String(), b.Key().String())
}

// Precedence says how a controller chooses among rules that match alike. The zero value means that it is not known.
type Precedence struct {
	// FirstRule is set if the first rule wins within one object, and Oldest if the oldest object does.
	FirstRule, Oldest bool
	// TieByName is 1 if the first name wins among objects of one age, and -1 if the last does.
	TieByName int
}

// compare is negative if a wins, positive if b does, and zero if that is not known.
func (pr Precedence) compare(a, b Claim) int {
	switch {
	case a.From == b.From && pr.FirstRule:
		return cmp.Compare(a.Order, b.Order)
	case a.From == b.From || !pr.Oldest:
		return 0
	case a.From.Created != b.From.Created:
		return byAge(a.From, b.From)
	case a.From.Created == 0:
		return 0
	}
	return pr.TieByName * byAge(a.From, b.From)
}

// Sort puts claims in the order in which [Claims.Add] needs them.
func (pr Precedence) Sort(claims []Claim) {
	slices.SortFunc(claims, func(a, b Claim) int {
		return cmp.Or(pr.compare(a, b), byAge(a.From, b.From), cmp.Compare(a.Order, b.Order))
	})
}

// Conflict is another claim that takes, or may take, a rule's requests.
type Conflict struct {
	Own, Other Claim
	// Lost is set if the other claim is known to win.
	Lost bool
}

// Find returns the conflict of a rule with the claims on its requests, or nil if those requests go where it wants.
func (pr Precedence) Find(own Claim, claims []Claim) *Conflict {
	for _, other := range claims {
		order := pr.compare(other, own)
		switch {
		case other.Backend != own.Backend && order <= 0:
			return &Conflict{Own: own, Other: other, Lost: order < 0}
		case order < 0:
			// A claim that does the same has won.
			return nil
		}
	}
	return nil
}

// Finding is Broken for a rule that has lost, and Degraded where either rule may win. Requests is a host and path, or the like.
func (c *Conflict) Finding(p *trace.Pass, requests string) *trace.Finding {
	other, itself := c.Other.From, c.Other.From == c.Own.From
	name := other.Kind.Kind + " " + other.Key().String()
	if itself {
		name = c.Other.Field
	}
	f := trace.Broken(finding.RouteConflict, "%s also claims %s, for another backend", name, requests)
	if itself {
		f = trace.Broken(finding.RouteConflict, "The rule at %s also claims %s, for another backend", name, requests)
	}
	f = f.At("conflict with "+name).WithFix("Remove one of the two rules, or give each a host or path of its own", p.EditReferrer())
	if !c.Lost {
		return f.WithMessage(f.Message + ", and either may win.").WithVerdict(finding.Degraded).
			WithConsequence("Requests to " + requests + " may go to the other backend.")
	}
	older := other.Created != c.Own.From.Created
	because := text.If(itself, "it comes first") + text.If(older, "it is older")
	return f.WithMessage(f.Message + ", and wins because " + cmp.Or(because, "of its name") + ".").
		WithConsequence("Requests to " + requests + " go to the other backend.")
}
