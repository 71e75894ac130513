package probe

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/kubeplumb/plumb/internal/refs"
)

// Count is what the API server's metrics say of its calls to a webhook that fails open. A request passes either way.
type Count int

const (
	// Uncounted means that the metrics were not needed, or do not tell.
	Uncounted Count = iota
	// MetricsUnread means that they could not be read, as for want of the right to.
	MetricsUnread
	// Answered means that the webhook answered every call.
	Answered
	// Skipped means that it answered none, and gave no HTTP error that the request's made-up object could explain.
	Skipped
)

const (
	scrapeTimeout = 20 * time.Second
	// countedRuns is how many dry runs must be skipped in a row, so that one lost call is no fault.
	countedRuns = 2
)

// series identifies a webhook in the metrics, which do not name its configuration.
type series struct {
	name     string
	mutating bool
}

// callCounts are one API server's calls to a webhook, whoever's requests caused them.
type callCounts struct{ answered, errored, skipped float64 }

func (c callCounts) since(before callCounts) callCounts {
	return callCounts{c.answered - before.answered, c.errored - before.errored, c.skipped - before.skipped}
}

func (c callCounts) verdict() Count {
	switch {
	case c.answered > 0 && c.skipped == 0:
		return Answered
	case c.answered == 0 && c.errored == 0 && c.skipped >= countedRuns:
		return Skipped
	}
	return Uncounted
}

// scrape is one reading of the metrics.
type scrape struct {
	started time.Time
	// process is the API server's start time, which tells it from another behind the same address.
	process string
	calls   map[series]callCounts
}

var (
	webhookMetric = regexp.MustCompile(`^apiserver_admission_webhook_(request_total|fail_open_count)\{(.*)\} (\S+)$`)
	metricLabel   = regexp.MustCompile(`(\w+)="([^"]*)"`)
)

func (s *scrape) add(line []byte) {
	if start, found := bytes.CutPrefix(line, []byte("process_start_time_seconds ")); found {
		s.process = string(start)
	}
	parts := webhookMetric.FindSubmatch(line)
	if parts == nil {
		return
	}
	value, err := strconv.ParseFloat(string(parts[3]), 64)
	if err != nil || value < 0 || math.IsNaN(value) {
		return
	}
	labels := map[string]string{}
	for _, label := range metricLabel.FindAllStringSubmatch(string(parts[2]), -1) {
		labels[label[1]] = label[2]
	}
	key := series{labels["name"], labels["type"] == "admit"}
	counts := s.calls[key]
	switch code := labels["code"]; {
	case string(parts[1]) == "fail_open_count":
		counts.skipped += value
	case code == "200" || labels["rejected"] == "true":
		counts.answered += value
	case code == "503" || code == "400":
		// These stand for a call that got no reply: 400 in older releases.
	case code == "404":
		// No object explains a path that is not served.
	default:
		counts.errored += value
	}
	s.calls[key] = counts
}

// metricsReader lets a round's webhooks share each scrape.
type metricsReader struct {
	mu   sync.Mutex
	last *scrape
	// off is set once a scrape has failed, as for want of the right to it.
	off bool
}

// scrapeAfter returns a scrape that started after a moment, or nil if there can be none.
func (r *Round) scrapeAfter(moment time.Time) *scrape {
	m := &r.metrics
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.off {
		return nil
	}
	if m.last != nil && m.last.started.After(moment) {
		return m.last
	}
	select {
	case r.scraping <- struct{}{}:
		defer func() { <-r.scraping }()
	case <-r.ctx.Done():
		return nil
	}
	ctx, cancel := r.withTimeout(scrapeTimeout)
	defer cancel()
	m.last = &scrape{started: time.Now(), calls: map[series]callCounts{}}
	if err := r.client.ScanMetrics(ctx, m.last.add); err != nil {
		m.off = true
		return nil
	}
	return m.last
}

// count finds out whether a webhook that fails open answers a dry run, which has just passed.
func (r *Round) count(ref *refs.Reference, webhooks Webhooks, trial webhookTrial) Count {
	key := series{ref.Call.Admission.Name, ref.Call.Admission.Mutating}
	sharesSeries := webhooks.anyOverlapping(ref, nil, func(other *refs.Reference) bool {
		return other.Call.Admission.Name == key.name && other.Call.Admission.Mutating == key.mutating
	})
	if sharesSeries {
		return Uncounted
	}
	before := r.scrapeAfter(time.Now())
	if before == nil {
		return MetricsUnread
	}
	if total := before.calls[key]; total.skipped == 0 {
		// No call has ever failed, so one scrape is enough.
		return total.verdict()
	}
	trial.after = before.started
	for n := range countedRuns {
		r.dryRun(trial, n)
	}
	after := r.scrapeAfter(time.Now())
	if after == nil {
		return MetricsUnread
	}
	if after.process != before.process {
		return Uncounted
	}
	return after.calls[key].since(before.calls[key]).verdict()
}
