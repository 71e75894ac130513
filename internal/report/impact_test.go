package report

import (
	"strings"
	"testing"

	"github.com/kubeplumb/plumb/finding"
)

func TestStreamedJSONIsWhatTheEncoderWrites(t *testing.T) {
	results := []finding.Result{{Name: "a", Message: "<b> & []", Path: []string{"x", "y"}}, {Name: "b", Target: &finding.Target{Name: "c"}}}
	for n := range len(results) + 1 {
		report := &finding.ImpactReport{
			Removal: "Node a", Order: []string{"first:\nkubectl"}, Report: finding.NewReport(results[:n], []string{"a note"}),
		}
		var got, want strings.Builder
		for _, err := range []error{
			ImpactJSON(&got, report), JSON(&got, report.Report), writeJSON(&want, report), writeJSON(&want, report.Report),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
		if got.String() != want.String() {
			t.Errorf("got:\n%s\nwant:\n%s", &got, &want)
		}
	}
}
