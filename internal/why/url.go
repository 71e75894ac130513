package why

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// isURL reports whether a word starts as an HTTP or HTTPS URL does.
func isURL(word string) bool {
	scheme, _, found := strings.Cut(strings.ToLower(word), "://")
	return found && (scheme == "http" || scheme == "https")
}

// parseURL returns a URL as a controller sees it. It drops a user and password, which must reach no backend and no report.
func parseURL(word string) (*url.URL, error) {
	parsed, err := url.Parse(word)
	if err != nil || parsed.Hostname() == "" {
		// The parser's own error would repeat a password.
		return nil, errors.New("that is not a URL with a host, such as https://shop.example.com/cart")
	}
	parsed.User, parsed.Fragment, parsed.RawFragment = nil, "", ""
	parsed.Host = strings.TrimSuffix(strings.Replace(strings.ToLower(parsed.Host), ".:", ":", 1), ".")
	if parsed.Path == "" {
		parsed.Path = "/"
	}
	return parsed, nil
}

// urlMatch is a rule, and the referrer that has it.
type urlMatch struct {
	trace.URLMatch
	from *refs.Referrer
}

func (m urlMatch) String() string {
	return fmt.Sprintf("%s of %s %s (%s)", m.Field, m.from.Kind.Kind, m.from.Key(), m.Subject)
}

// aboutURL traces the rule that wins for a URL. It looks in every namespace, since a URL names none.
func (a *asker) aboutURL(ctx context.Context, target *url.URL) ([]trace.Outcome, error) {
	a.Probes.URL = target
	selection := engine.Selection{Kinds: a.Selection.Kinds}
	for _, kind := range selection.Kinds {
		if kind.MatchURL != nil {
			selection.Selectors = append(selection.Selectors, engine.ObjectSelector{Kind: kind, Implied: true})
		}
	}
	if err := a.read(ctx, selection); err != nil {
		return nil, err
	}
	var matches []urlMatch
	_, err := a.query.Read(ctx, func(view *state.View) {
		matches = matchURL(selection.Kinds, trace.Input{State: view, Now: a.Client.Now()}, a.query.Referrers(), target)
	})
	if err != nil {
		return nil, err
	}
	winners := bestOfEachEntry(matches)
	if len(winners) == 0 {
		return nil, a.noRule(target, matches)
	}
	outcomes, err := a.traceRules(ctx, winners)
	if err != nil {
		return nil, err
	}
	// Of rules that match alike, the trace knows which ones lose.
	lost := func(m urlMatch) bool {
		return slices.ContainsFunc(outcomes, func(o trace.Outcome) bool {
			return o.Reason == finding.RouteConflict && o.Verdict == finding.Broken && m.covers(o)
		})
	}
	if kept := slices.DeleteFunc(slices.Clone(winners), lost); len(kept) > 0 {
		winners = kept
	}
	for _, m := range winners {
		a.say("%s matches %s%s%s.", target, m, text.If(m.Entry != "", ", through "+m.Entry), a.asFarAsRead())
	}
	if len(winners) > 1 {
		a.say("DNS, or the controller, decides which of these gets the request.")
	}
	return slices.DeleteFunc(outcomes, func(o trace.Outcome) bool {
		return o.From != nil && !slices.ContainsFunc(winners, func(m urlMatch) bool { return m.covers(o) })
	}), nil
}

func matchURL(kinds trace.Kinds, in trace.Input, referrers []*refs.Referrer, target *url.URL) (matches []urlMatch) {
	for _, referrer := range referrers {
		kind := kinds.Of(referrer)
		for _, match := range kind.MatchURL(&trace.Pass{Input: in, Kind: kind, Referrer: referrer}, target) {
			matches = append(matches, urlMatch{match, referrer})
		}
	}
	return matches
}

// bestOfEachEntry returns the rules of the highest rank. An entry that would take any host counts only if none names this one.
func bestOfEachEntry(matches []urlMatch) (winners []urlMatch) {
	best, namesHost := map[string][]urlMatch{}, map[string]bool{}
	for _, m := range matches {
		if !m.AnyHost {
			namesHost[m.Entry] = true
		}
		held := best[m.Entry]
		switch {
		case len(held) == 0 || slices.Compare(m.Rank, held[0].Rank) > 0:
			best[m.Entry] = []urlMatch{m}
		case slices.Equal(m.Rank, held[0].Rank):
			best[m.Entry] = append(held, m)
		}
	}
	for _, entry := range slices.Sorted(maps.Keys(best)) {
		if namesHost[entry] || len(namesHost) == 0 {
			winners = append(winners, best[entry]...)
		}
	}
	return slices.DeleteFunc(winners, func(m urlMatch) bool { return m.Misses })
}

// traceRules traces the references of the rules, and the rest of their referrers without their other references.
func (a *asker) traceRules(ctx context.Context, rules []urlMatch) ([]trace.Outcome, error) {
	referrers, references := map[*refs.Referrer]bool{}, map[referenceKey]bool{}
	for _, m := range rules {
		referrers[m.from] = true
		for _, ref := range m.References {
			references[keyOf(ref)] = true
		}
	}
	return a.query.TraceWithin(ctx, func(r *refs.Referrer) bool { return referrers[r] },
		func(ref *refs.Reference) bool { return references[keyOf(ref)] }, a.progress)
}

// covers reports whether an outcome is about the rule, or about the way to it.
func (m urlMatch) covers(o trace.Outcome) bool {
	if o.From == nil || o.From.Kind != m.from.Kind || o.From.Key() != m.from.Key() {
		return false
	}
	if o.Ref == nil {
		return m.Concerns == nil || m.Concerns(o)
	}
	return slices.ContainsFunc(m.References, func(ref *refs.Reference) bool { return ref.ID == o.Ref.ID })
}

// noRule is the error for a URL that no rule matches. It names the rules that come close.
func (a *asker) noRule(target *url.URL, matches []urlMatch) error {
	var near []string
	for _, m := range matches {
		if m.Misses && !m.AnyHost && !slices.Contains(near, m.String()) {
			near = append(near, m.String())
		}
	}
	detail := "no Ingress or route is for the host " + target.Hostname()
	if len(near) > 0 {
		detail = "its host has only " + text.And(near)
	}
	return fmt.Errorf("a rule that matches %s was %w%s: %s",
		text.Printable(target.String()), engine.ErrNotFound, a.asFarAsRead(), text.Printable(detail))
}
