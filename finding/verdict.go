package finding

import (
	"fmt"
	"slices"
	"strings"
)

// Verdict says how well a reference works.
type Verdict string

// The verdicts, from best to worst.
const (
	// Healthy means that every hop that applies passed, at the stated evidence.
	Healthy Verdict = "Healthy"
	// Idle means down on purpose, or never called.
	Idle Verdict = "Idle"
	// Unverified means that plumb could not read or probe enough to decide.
	Unverified Verdict = "Unverified"
	// AtRisk means that it works now but is expected to fail.
	AtRisk Verdict = "AtRisk"
	// Degraded means that some replicas fail, so some requests do.
	Degraded Verdict = "Degraded"
	// Broken means that requests fail, or are silently skipped.
	Broken Verdict = "Broken"
)

// Verdicts returns every verdict, from best to worst.
func Verdicts() []Verdict {
	return []Verdict{Healthy, Idle, Unverified, AtRisk, Degraded, Broken}
}

// ParseVerdict reads a verdict's name in any letter case.
func ParseVerdict(name string) (Verdict, error) {
	for _, v := range Verdicts() {
		if strings.EqualFold(name, string(v)) {
			return v, nil
		}
	}
	return "", fmt.Errorf("unknown verdict %q", name)
}

// Compare is negative when v is better than other, and positive when it is worse.
func (v Verdict) Compare(other Verdict) int {
	order := Verdicts()
	return slices.Index(order, v) - slices.Index(order, other)
}

// AtLeast reports whether v is as bad as threshold, or worse.
func (v Verdict) AtLeast(threshold Verdict) bool { return v.Compare(threshold) >= 0 }

// Evidence says what a verdict is based on.
type Evidence string

// The levels of evidence, from weakest to strongest.
const (
	// Objects means API objects only.
	Objects Evidence = "objects"
	// Probe means that plumb observed the replicas.
	Probe Evidence = "probe"
	// EndToEnd means that the API server made the real call, or that an app answered a request through its controller.
	EndToEnd Evidence = "end-to-end"
)
