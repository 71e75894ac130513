// Package gce is a thin client for the part of the Compute API that NEGs need.
// It pages, paces and awaits operations. Whether to try a change again is its caller's decision.
package gce

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	compute "google.golang.org/api/compute/v1"
	"google.golang.org/api/option"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/version"
)

const (
	requestTimeout = 30 * time.Second
	// waitTimeout outlasts the two minutes for which the API may hold a wait.
	waitTimeout = 150 * time.Second
)

// Config says where NEGs are made.
type Config struct {
	Project string
	// Network and Subnetwork are names in Project, or else paths or URLs. Subnetwork may be empty.
	Network, Subnetwork string
	// Endpoint is empty for Google's.
	Endpoint string
	// Tokens is nil for Application Default Credentials.
	Tokens oauth2.TokenSource
}

// Client may be used concurrently.
type Client struct {
	config Config
	api    *compute.Service

	mu    sync.Mutex
	lanes map[laneKey]*lane
	// unanswered holds each NEG's last change, if that got no answer.
	unanswered map[plan.Ref]request
}

type laneKey struct{ method, zone string }

// New makes no request. The context must last as long as the client.
func New(ctx context.Context, config Config) (*Client, error) {
	options, err := endpointOptions(config.Endpoint)
	if err != nil {
		return nil, err
	}
	tokens := config.Tokens
	if tokens == nil {
		// Without this, a token request that hangs would hold every call for ever.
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
	api, err := compute.NewService(ctx, append(options, option.WithHTTPClient(&http.Client{Transport: &oauth2.Transport{Source: tokens, Base: transport}}))...)
	if err != nil {
		return nil, err
	}
	api.UserAgent = version.UserAgent("plumb-controller")
	return &Client{config: config, api: api, lanes: map[laneKey]*lane{}, unanswered: map[plan.Ref]request{}}, nil
}

// endpointOptions takes a bare host to mean the API's usual path there.
func endpointOptions(endpoint string) ([]option.ClientOption, error) {
	if endpoint == "" {
		return nil, nil
	}
	base, err := url.Parse(endpoint)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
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

func (c *Client) lane(method, zone string) *lane {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := laneKey{method, zone}
	if c.lanes[key] == nil {
		c.lanes[key] = newLane()
	}
	return c.lanes[key]
}

// call makes one request when its turn comes.
func (c *Client) call(ctx context.Context, method, zone string, send func(context.Context) error) error {
	lane := c.lane(method, zone)
	if err := lane.enter(ctx); err != nil {
		return err
	}
	defer lane.vacate()
	sent := time.Now()
	err := measure(ctx, method, requestTimeout, send)
	lane.learn(sent, CauseOf(err))
	return err
}

func measure(ctx context.Context, method string, timeout time.Duration, send func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	began := time.Now()
	err := fromCall(send(ctx))
	if CauseOf(err) != Withdrawn && !errors.Is(err, context.Canceled) {
		count(method, time.Since(began), err)
	}
	return err
}
