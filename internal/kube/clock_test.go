package kube

import (
	"net/http"
	"testing"
	"time"
)

func TestTheClockFollowsTheDateHeader(t *testing.T) {
	local := time.Date(2030, 1, 1, 12, 0, 0, 300e6, time.UTC)
	for name, c := range map[string]struct {
		code       int
		skew, took time.Duration
		want       time.Duration
	}{
		"the clocks agree":         {http.StatusOK, 0, 0, 0},
		"a slow reply":             {http.StatusOK, 0, 20 * time.Second, 0},
		"the local one is behind":  {http.StatusOK, 15 * time.Second, 0, 15700 * time.Millisecond},
		"the local one is ahead":   {http.StatusOK, -time.Hour, 0, -time.Hour + 700*time.Millisecond},
		"a gateway wrote the date": {http.StatusBadGateway, time.Hour, 0, 0},
	} {
		var clock serverClock
		response := &http.Response{StatusCode: c.code, Header: http.Header{"Date": {local.Add(c.skew).Format(http.TimeFormat)}}}
		clock.observe(response, local, local.Add(c.took))
		later := local.Add(time.Minute)
		if got := clock.at(later).Sub(later); got != c.want {
			t.Errorf("%s: the offset is %s, want %s", name, got, c.want)
		}
	}
}
