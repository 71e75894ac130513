package probe

import (
	"fmt"
	"math"
	"testing"
)

func requestsLine(code, rejected string, count int) string {
	const format = `apiserver_admission_webhook_request_total{code=%q,name="a.example.com",` +
		`operation="CREATE",rejected=%q,type="validating"} %d`
	return fmt.Sprintf(format, code, rejected, count)
}

const skippedTwice = `apiserver_admission_webhook_fail_open_count{name="a.example.com",type="validating"} 2`

func TestWhatMetricsSayOfAFailOpenWebhook(t *testing.T) {
	for name, c := range map[string]struct {
		lines []string
		want  Count
	}{
		"never called":          {nil, Uncounted},
		"allows":                {[]string{requestsLine("200", "false", 3)}, Answered},
		"denies":                {[]string{requestsLine("403", "true", 1)}, Answered},
		"unreachable":           {[]string{requestsLine("503", "false", 2), skippedTwice}, Skipped},
		"a wrong path":          {[]string{requestsLine("404", "false", 2), skippedTwice}, Skipped},
		"fails on the object":   {[]string{requestsLine("500", "false", 2), skippedTwice}, Uncounted},
		"answers other callers": {[]string{requestsLine("200", "false", 1), requestsLine("503", "false", 2), skippedTwice}, Uncounted},
		"a mutating sharesName": {[]string{`apiserver_admission_webhook_fail_open_count{name="a.example.com",type="admit"} 2`}, Uncounted},
	} {
		read := &scrape{calls: map[series]callCounts{}}
		for _, line := range c.lines {
			read.add([]byte(line))
		}
		if got := read.calls[series{name: "a.example.com"}].verdict(); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func FuzzAMetricsLineGivesOnlyCounts(f *testing.F) {
	f.Add(requestsLine("200", "false", 3))
	f.Add(skippedTwice)
	f.Add(`apiserver_admission_webhook_fail_open_count{} NaN`)
	f.Add(`apiserver_admission_webhook_fail_open_count{} -1`)
	f.Fuzz(func(t *testing.T, line string) {
		read := &scrape{calls: map[series]callCounts{}}
		read.add([]byte(line))
		for key, counts := range read.calls {
			if sum := counts.answered + counts.errored + counts.skipped; sum < 0 || math.IsNaN(sum) {
				t.Errorf("%+v has %+v", key, counts)
			}
		}
	})
}
