package finding

import (
	"cmp"
	"slices"
	"time"
)

// Report is everything that one run found.
type Report struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Clusters are those that were checked, and Time is when, by the API server's clock. Files alone have neither.
	Clusters []Cluster `json:"clusters,omitempty"`
	Time     time.Time `json:"time,omitzero"`
	// Settings names the settings file, if there was one. The summary's notes say what it changed.
	Settings string  `json:"settings,omitempty"`
	Summary  Summary `json:"summary"`
	// Results are ordered by context, release, kind, namespace and name, and then by the order of the fields in the object.
	Results []Result `json:"results"`
}

// Cluster names a cluster.
type Cluster struct {
	// Context is the kubeconfig's name for it, if it has one.
	Context string `json:"context,omitempty"`
	// Server is the API server's URL.
	Server string `json:"server"`
}

// Summary counts a report's results. An ignored result counts only in Total and Ignored.
type Summary struct {
	Total      int `json:"total"`
	Healthy    int `json:"healthy"`
	Idle       int `json:"idle"`
	Unverified int `json:"unverified"`
	AtRisk     int `json:"atRisk"`
	Degraded   int `json:"degraded"`
	Broken     int `json:"broken"`
	Ignored    int `json:"ignored"`
	// FromObjects counts the Healthy results with a backend that no probe has reached.
	FromObjects int `json:"fromObjects"`
	// Probe is the probe level of the run: none, connect or call.
	Probe string `json:"probe,omitempty"`
	// Answer is the overall answer of plumb why, in sentences.
	Answer []string `json:"answer,omitempty"`
	// Notes say what plumb could not read or probe, and what it would need.
	Notes []string `json:"notes,omitempty"`
}

// NewReport sorts and counts results. It sorts both slices in place, and the report refers to them.
func NewReport(results []Result, notes []string) *Report {
	if results == nil {
		results = []Result{}
	}
	slices.SortStableFunc(results, func(a, b Result) int {
		return cmp.Or(
			cmp.Compare(a.Context, b.Context), cmp.Compare(a.Release, b.Release), cmp.Compare(a.Kind, b.Kind),
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name),
		)
	})
	slices.Sort(notes)
	summary := Summary{Total: len(results), Notes: slices.Compact(notes)}
	for i := range results {
		if results[i].Ignored {
			summary.Ignored++
		} else {
			*summary.counter(results[i].Verdict)++
		}
		if r := &results[i]; r.Verdict == Healthy && r.Evidence == Objects && r.Target != nil {
			summary.FromObjects++
		}
	}
	return &Report{APIVersion: "kubeplumb.io/v1alpha1", Kind: "Report", Summary: summary, Results: results}
}

// AllServe reports whether every result is Healthy, and every backend was tried with a request.
func (s Summary) AllServe() bool {
	return s.Healthy == s.Total && s.FromObjects == 0 && s.Probe == "call"
}

// Fails reports whether any result has the threshold verdict or a worse one: see [Result.Fails].
func (r *Report) Fails(threshold Verdict) bool {
	return slices.ContainsFunc(r.Results, func(result Result) bool { return result.Fails(threshold) })
}

// Count returns how many results have verdict v and are not ignored.
func (s Summary) Count(v Verdict) int { return *s.counter(v) }

func (s *Summary) counter(v Verdict) *int {
	switch v {
	case Healthy:
		return &s.Healthy
	case Idle:
		return &s.Idle
	case AtRisk:
		return &s.AtRisk
	case Degraded:
		return &s.Degraded
	case Broken:
		return &s.Broken
	default:
		return &s.Unverified
	}
}
