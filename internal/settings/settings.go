// Package settings reads the settings file. A setting can only make plumb report, read or send less.
package settings

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/text"
)

// Settings is one file. The zero value changes nothing.
type Settings struct {
	// File names it in reports.
	File string
	// Exclude are globs for what to leave out of a folder of manifests.
	Exclude []string

	ignores []ignore
	probes  []probeLimit
}

// match selects referrers. An empty field matches all. The namespace and the name are globs.
type match struct{ kind, namespace, name string }

func (m match) matches(kind, namespace, name string) bool {
	if m.kind != "" && m.kind != kind {
		return false
	}
	return matchGlob(m.namespace, namespace) && matchGlob(m.name, name)
}

// matchGlob is false where there is a glob and no name, so that namespace: "*" leaves cluster-scoped objects alone.
func matchGlob(glob, name string) bool {
	if glob == "" {
		return true
	}
	// Parse has checked the glob.
	matched, _ := path.Match(glob, name)
	return matched && name != ""
}

type ignore struct {
	match
	// reason is empty for all. It may be a verdict, which names the results that have no reason.
	reason finding.Reason
	// until is the start of the last day on which the entry applies, or zero.
	until   time.Time
	comment string
}

func (i ignore) expired(now time.Time) bool {
	return !i.until.IsZero() && !now.Before(i.until.AddDate(0, 0, 1))
}

type probeLimit struct {
	match
	restriction refs.Restriction
}

// Ignores reports whether an entry covers a result.
func (s Settings) Ignores(result *finding.Result, now time.Time) bool {
	return s.entryFor(result, now) >= 0
}

func (s Settings) entryFor(r *finding.Result, now time.Time) int {
	return slices.IndexFunc(s.ignores, func(entry ignore) bool {
		if entry.reason != "" && entry.reason != cmp.Or(r.Reason, finding.Reason(r.Verdict)) {
			return false
		}
		return entry.matches(r.Kind, r.Namespace, r.Name) && !entry.expired(now)
	})
}

// ProbeLimit returns the strictest limit on a reference. An entry's namespace may be the referrer's or the Service's.
func (s Settings) ProbeLimit(ref *refs.Reference) refs.ProbeLimit {
	if len(s.probes) == 0 {
		return refs.ProbeLimit{}
	}
	kind, name := ref.From.Kind.Kind, ref.From.Name
	return s.strictest(func(m match) bool {
		return m.matches(kind, ref.From.Namespace, name) || m.matches(kind, ref.Service.Namespace, name)
	})
}

// NamespaceProbeLimit returns the strictest limit on everything in a namespace, such as an ingress controller.
func (s Settings) NamespaceProbeLimit(namespace string) refs.ProbeLimit {
	return s.strictest(func(m match) bool { return m.matches("", namespace, "") })
}

func (s Settings) strictest(applies func(match) bool) (limit refs.ProbeLimit) {
	for i, entry := range s.probes {
		if entry.restriction > limit.Restriction && applies(entry.match) {
			limit = refs.ProbeLimit{Restriction: entry.restriction, Cause: fmt.Sprintf("%s says so in probe[%d]", s.File, i)}
		}
	}
	return limit
}

// Notes name the file, and say what its ignore entries did to the results.
func (s Settings) Notes(results []finding.Result, now time.Time) []string {
	if s.File == "" {
		return nil
	}
	counts := map[int]int{}
	for i := range results {
		if results[i].IgnoredBy == finding.BySettings {
			counts[s.entryFor(&results[i], now)]++
		}
	}
	notes := []string{"Settings are from " + s.File + "."}
	for i, entry := range s.ignores {
		name := fmt.Sprintf("Settings: ignore[%d]", i) + text.If(entry.comment != "", " ("+text.Clip(entry.comment)+")")
		switch {
		case entry.expired(now):
			notes = append(notes, text.Printable(name+" ended on "+entry.until.Format(time.DateOnly)+", and no longer applies."))
		case counts[i] > 0:
			notes = append(notes, text.Printable(name+" ignores "+text.Count(counts[i], "result")+"."))
		}
	}
	return notes
}

// ExcludeNotes say which paths a check of files left out.
func (s Settings) ExcludeNotes() []string {
	if len(s.Exclude) == 0 {
		return nil
	}
	return []string{text.Printable("Settings: what matches " + text.Or(s.Exclude) + " is left out of folders.")}
}
