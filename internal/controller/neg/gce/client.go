// Package gce is a thin client for the part of the Compute API that NEGs need.
// It pages, limits its rate and waits for operations. Whether to retry a change is its caller's decision.
package gce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"golang.org/x/time/rate"
	compute "google.golang.org/api/compute/v1"
	"google.golang.org/api/option"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/version"
)

const (
	requestTimeout = 30 * time.Second
	// waitTimeout outlasts the two minutes for which the API may keep a wait open.
	waitTimeout = 150 * time.Second
)

// Config says where NEGs are made.
type Config struct {
	Project string
	// Network and Subnetwork are names in Project, or else paths or URLs. Subnetwork may be empty.
	Network, Subnetwork string
	// Endpoint is empty for Google's.
	Endpoint string
	// QPS limits the requests in a second, of all methods and zones together. Zero means no limit.
	QPS float64
	// Tokens is nil for Application Default Credentials.
	Tokens oauth2.TokenSource
}

// Client calls the Compute API. It is safe for concurrent use.
type Client struct {
	config Config
	api    *compute.Service
	// overall holds all requests to Config.QPS.
	overall *rate.Limiter

	mu       sync.Mutex
	limiters map[limiterKey]*rateLimiter
	// unanswered holds each NEG's last change, if that got no answer.
	unanswered map[plan.Ref]request
}

type limiterKey struct{ method, zone string }

// New returns a Client, without making a request. The context must last as long as the client.
func New(ctx context.Context, config Config) (*Client, error) {
	options, err := endpointOptions(config.Endpoint)
	if err != nil {
		return nil, err
	}
	tokens := config.Tokens
	if tokens == nil {
		// Without this, a token request that hangs would block every call for ever.
		ctx := context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: requestTimeout})
		credentials, err := google.FindDefaultCredentials(ctx, compute.ComputeScope)
		if err != nil {
			return nil, fmt.Errorf("finding Google credentials: %w", err)
		}
		tokens = credentials.TokenSource
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 512, 512
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: requestTimeout}
	context.AfterFunc(ctx, transport.CloseIdleConnections)
	client := &http.Client{Transport: &oauth2.Transport{Source: tokens, Base: transport}}
	api, err := compute.NewService(ctx, append(options, option.WithHTTPClient(client))...)
	if err != nil {
		return nil, err
	}
	api.UserAgent = version.UserAgent("plumb-controller")
	return &Client{
		config: config, api: api, overall: rate.NewLimiter(cmp.Or(rate.Limit(config.QPS), rate.Inf), 1),
		limiters: map[limiterKey]*rateLimiter{}, unanswered: map[plan.Ref]request{},
	}, nil
}

// endpointOptions takes a bare host to mean the API's usual path there.
func endpointOptions(endpoint string) ([]option.ClientOption, error) {
	if endpoint == "" {
		return nil, nil
	}
	base, err := url.Parse(endpoint)
	if err != nil || base.Host == "" || !slices.Contains([]string{"http", "https"}, base.Scheme) {
		return nil, fmt.Errorf("the Compute endpoint %q is not an http or https URL", endpoint)
	}
	if base.Path == "" {
		base.Path = "/compute/v1"
	}
	base.Path = strings.TrimSuffix(base.Path, "/") + "/"
	return []option.ClientOption{option.WithEndpoint(base.String())}, nil
}

func (c *Client) network() string { return c.link(c.config.Network, "global/networks") }

func (c *Client) subnetwork(zone string) string {
	region := zone[:max(strings.LastIndex(zone, "-"), 0)]
	return c.link(c.config.Subnetwork, "regions/"+region+"/subnetworks")
}

func (c *Client) link(name, collection string) string {
	if name == "" || strings.Contains(name, "/") {
		return name
	}
	return path.Join("projects", c.config.Project, collection, name)
}

func (c *Client) limiter(method, zone string) *rateLimiter {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := limiterKey{method, zone}
	if c.limiters[key] == nil {
		c.limiters[key] = newRateLimiter(c.overall)
	}
	return c.limiters[key]
}

// call makes one request once the rate limiter admits it.
func (c *Client) call(ctx context.Context, method, zone string, send func(context.Context) error) error {
	limiter := c.limiter(method, zone)
	if err := limiter.acquire(ctx); err != nil {
		return err
	}
	defer limiter.release()
	sent := time.Now()
	err := measure(ctx, method, requestTimeout, send)
	limiter.observe(sent, CauseOf(err))
	return err
}

func measure(ctx context.Context, method string, timeout time.Duration, send func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	began := time.Now()
	err := fromCall(send(ctx))
	if CauseOf(err) != Skipped && !errors.Is(err, context.Canceled) {
		count(method, time.Since(began), err)
	}
	return err
}
