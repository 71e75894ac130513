package kube

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
)

// ScanMetrics passes each line of the API server's /metrics to visit. The page can be tens of megabytes, so it is not kept.
func (c *Client) ScanMetrics(ctx context.Context, visit func(line []byte)) error {
	request, err := Request{Path: "/metrics", Accept: "text/plain"}.build(ctx, c.base)
	if err != nil {
		return err
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET /metrics: %s", response.Status)
	}
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		visit(lines.Bytes())
	}
	return lines.Err()
}
