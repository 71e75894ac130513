package labtest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

// StartDaemon starts a command that is stopped when the test ends. A test that fails shows its log.
func StartDaemon(t *testing.T, cmd *exec.Cmd) *Process {
	t.Helper()
	p := Start(t, cmd)
	t.Cleanup(func() {
		_ = p.Stop() // It may have been killed.
		if log := p.Stderr(); t.Failed() {
			t.Logf("the log ends:\n%s", log[max(0, len(log)-longestQuote):])
		}
	})
	return p
}

// Controller is a running plumb-controller.
type Controller struct {
	*Process
	// Metrics and Health are the addresses that it serves.
	Metrics, Health string
}

// StartController starts it as a daemon, with addresses of its own.
func StartController(t *testing.T, cmd *exec.Cmd) *Controller {
	t.Helper()
	metrics, health := freeAddress(), freeAddress()
	cmd.Args = append(cmd.Args, "--metrics-bind-address="+metrics, "--health-probe-bind-address="+health)
	return &Controller{Process: StartDaemon(t, cmd), Metrics: metrics, Health: health}
}

var ports atomic.Int32

// freeAddress need only count: a lab has its own network, and the kernel hands out higher ports.
func freeAddress() string { return fmt.Sprintf("127.0.0.1:%d", 20000+ports.Add(1)) }

// Fetch returns the page at HOST:PORT/PATH. Any status but 200 is an error.
func Fetch(ctx context.Context, location string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+location, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}

// Sum adds up the series that start with name and have all of the words.
// A name that starts no series is an error, so that a misspelt one cannot pass for zero.
func (c *Controller) Sum(ctx context.Context, name string, words ...string) (total float64, _ error) {
	page, err := Fetch(ctx, c.Metrics+"/metrics")
	if err != nil {
		return 0, err
	}
	series := slices.DeleteFunc(strings.Split(page, "\n"), func(line string) bool { return !strings.HasPrefix(line, name) })
	if len(series) == 0 {
		return 0, fmt.Errorf("no series starts with %s", name)
	}
	for _, line := range series {
		if Contains(line, words...) != nil {
			continue
		}
		value, err := strconv.ParseFloat(line[strings.LastIndex(line, " ")+1:], 64)
		if err != nil {
			return 0, err
		}
		total += value
	}
	return total, nil
}

// SumIs returns an error unless [Controller.Sum] gives want.
func (c *Controller) SumIs(ctx context.Context, want float64, name string, words ...string) error {
	got, err := c.Sum(ctx, name, words...)
	if err == nil && got != want {
		err = fmt.Errorf("the series of %s with %q add up to %v, not %v", name, words, got, want)
	}
	return err
}

// AwaitMetric returns when [Controller.Sum] gives want.
func (c *Controller) AwaitMetric(t *testing.T, want float64, name string, words ...string) {
	t.Helper()
	Eventually(t, func(ctx context.Context) error { return c.SumIs(ctx, want, name, words...) })
}
