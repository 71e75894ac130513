package kube

import (
	"net/http"
	"sync/atomic"
	"time"
)

// serverClock follows the API server's clock by the Date header of its replies.
type serverClock struct {
	// reading is nil for as long as the local clock agrees with every reply.
	reading atomic.Pointer[clockReading]
}

// clockReading is what the API server's clock showed at one local time.
type clockReading struct{ server, local time.Time }

// Now is the time at the API server, to about a second. Certificates and timestamps in the cluster are judged by it,
// since the local clock may be off. It is the local time for a nil client, and until the first read.
func (c *Client) Now() time.Time {
	if c == nil {
		return time.Now()
	}
	return c.clock.at(time.Now())
}

// at converts a local time to the API server's.
func (c *serverClock) at(local time.Time) time.Time {
	reading := c.reading.Load()
	if reading == nil {
		return local
	}
	return reading.server.Add(local.Sub(reading.local))
}

// observe corrects the clock if a reply's Date contradicts it. Errors do not count, since a gateway may have written them.
func (c *serverClock) observe(response *http.Response, sent, received time.Time) {
	date, err := http.ParseTime(response.Header.Get("Date"))
	if err != nil || response.StatusCode != http.StatusOK {
		return
	}
	// The header is rounded down to a second, and was written between sending and receiving.
	latest := date.Add(time.Second)
	if c.at(received).Before(date) || c.at(sent).After(latest) {
		// Rounding up keeps a certificate that was issued within this second from looking not yet valid.
		c.reading.Store(&clockReading{server: latest, local: received})
	}
}
