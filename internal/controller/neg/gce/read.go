package gce

import (
	"context"
	"path"
	"regexp"
	"strconv"
	"strings"

	compute "google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

const endpointType = "GCE_VM_IP_PORT"

// Group is a NEG without its endpoints.
type Group struct {
	plan.Ref
	Description string
	// Misconfigured is set for a NEG of another type, network or subnetwork than those configured.
	Misconfigured bool
}

// Member is an endpoint as the API lists it.
type Member struct {
	plan.Endpoint
	// IPv6 is no part of an endpoint's identity here, but a detach must repeat it.
	IPv6 string
	// Health is what the backend services say: HEALTHY if any does, and empty if none reports on it.
	Health string
}

// The values of Health that the controller acts on.
const (
	// Healthy opens the readiness gate.
	Healthy = "HEALTHY"
	// Draining marks an endpoint that is being detached.
	Draining = "DRAINING"
)

func (c *Client) group(zone string, neg *compute.NetworkEndpointGroup) Group {
	// Links come back absolute, on another host, and perhaps with the project's number.
	differs := func(actual, configured string) bool {
		return actual != "" && configured != "" && path.Base(actual) != path.Base(configured)
	}
	return Group{
		Ref:         plan.Ref{Zone: zone, Name: neg.Name},
		Description: neg.Description,
		Misconfigured: differs(neg.NetworkEndpointType, endpointType) ||
			differs(neg.Network, c.config.Network) ||
			differs(neg.Subnetwork, c.config.Subnetwork),
	}
}

// Get reads one NEG.
func (c *Client) Get(ctx context.Context, ref plan.Ref) (Group, error) {
	neg, err := c.get(ctx, ref)
	if err != nil {
		return Group{}, err
	}
	return c.group(ref.Zone, neg), nil
}

func (c *Client) get(ctx context.Context, ref plan.Ref) (neg *compute.NetworkEndpointGroup, err error) {
	err = c.read(ctx, "get", ref.Zone, func(ctx context.Context) (err error) {
		neg, err = c.api.NetworkEndpointGroups.Get(c.config.Project, ref.Zone, ref.Name).Context(ctx).Do()
		return err
	})
	return neg, err
}

// Link identifies a NEG to other tools, in the fields that a ServiceNetworkEndpointGroup has for it.
type Link struct {
	ID       string `json:"id,omitempty"`
	SelfLink string `json:"selfLink,omitempty"`
	Type     string `json:"networkEndpointType,omitempty"`
}

// Link reads a NEG's id and URL.
func (c *Client) Link(ctx context.Context, ref plan.Ref) (Link, error) {
	neg, err := c.get(ctx, ref)
	if err != nil {
		return Link{}, err
	}
	return Link{strconv.FormatUint(neg.Id, 10), neg.SelfLink, neg.NetworkEndpointType}, nil
}

// Members lists a NEG's endpoints. It asks for their health too, which is the only sign of a detach that another process started.
func (c *Client) Members(ctx context.Context, ref plan.Ref) ([]Member, error) {
	return c.members(ctx, "list_endpoints", ref)
}

// Health is Members for the readiness gate, whose frequent polls are rate limited and counted separately.
func (c *Client) Health(ctx context.Context, ref plan.Ref) ([]Member, error) {
	return c.members(ctx, "list_health", ref)
}

func (c *Client) members(ctx context.Context, method string, ref plan.Ref) (members []Member, err error) {
	body := &compute.NetworkEndpointGroupsListEndpointsRequest{HealthStatus: "SHOW"}
	call := c.api.NetworkEndpointGroups.ListNetworkEndpoints(c.config.Project, ref.Zone, ref.Name, body)
	err = c.pages(ctx, method, ref.Zone, func(ctx context.Context, missing missingScopes, from ...googleapi.CallOption) (string, error) {
		page, err := call.Context(ctx).Do(from...)
		if err != nil {
			return "", err
		}
		if page.Warning != nil {
			missing.addWarning(ref.String(), page.Warning.Code)
		}
		for _, item := range page.Items {
			if item.NetworkEndpoint != nil {
				members = append(members, member(item))
			}
		}
		return page.NextPageToken, nil
	})
	return members, err
}

func member(item *compute.NetworkEndpointWithHealthStatus) Member {
	listed := item.NetworkEndpoint
	instance := listed.Instance[strings.LastIndex(listed.Instance, "/")+1:]
	m := Member{Endpoint: plan.Endpoint{Instance: instance, IP: listed.IpAddress, Port: int32(listed.Port)}, IPv6: listed.Ipv6Address}
	for _, health := range item.Healths {
		if health.BackendService != nil && m.Health != Healthy {
			m.Health = health.HealthState
		}
	}
	return m
}

// Groups lists the project's zonal NEGs. With an error, it returns those that it did see.
func (c *Client) Groups(ctx context.Context) ([]Group, error) {
	var groups []Group
	call := c.api.NetworkEndpointGroups.AggregatedList(c.config.Project)
	readPage := func(ctx context.Context, missing missingScopes, from ...googleapi.CallOption) (string, error) {
		page, err := call.Context(ctx).Do(from...)
		if err != nil {
			return "", err
		}
		missing.Insert(page.Unreachables...)
		if page.Warning != nil {
			missing.addWarning("some scopes", page.Warning.Code)
		}
		for scope, list := range page.Items {
			if list.Warning != nil {
				missing.addWarning(scope, list.Warning.Code)
			}
			if zone, zonal := strings.CutPrefix(scope, "zones/"); zonal {
				for _, neg := range list.NetworkEndpointGroups {
					groups = append(groups, c.group(zone, neg))
				}
			}
		}
		return page.NextPageToken, nil
	}
	err := c.pages(ctx, "list_groups", "", readPage)
	return groups, err
}

// BackendServices maps each zonal NEG that a backend service of the project uses, global or regional, to the name of one that does.
func (c *Client) BackendServices(ctx context.Context) (map[plan.Ref]string, error) {
	byNEG := map[plan.Ref]string{}
	call := c.api.BackendServices.AggregatedList(c.config.Project)
	readPage := func(ctx context.Context, missing missingScopes, from ...googleapi.CallOption) (string, error) {
		page, err := call.Context(ctx).Do(from...)
		if err != nil {
			return "", err
		}
		missing.Insert(page.Unreachables...)
		if page.Warning != nil {
			missing.addWarning("some scopes", page.Warning.Code)
		}
		for scope, list := range page.Items {
			if list.Warning != nil {
				missing.addWarning(scope, list.Warning.Code)
			}
			for _, service := range list.BackendServices {
				addBackends(byNEG, service)
			}
		}
		return page.NextPageToken, nil
	}
	return byNEG, c.pages(ctx, "list_backend_services", "", readPage)
}

// addBackends records a backend service's NEGs. Of several services it keeps the last by name, so that messages do not vary.
func addBackends(byNEG map[plan.Ref]string, service *compute.BackendService) {
	for _, backend := range service.Backends {
		if ref, found := groupInSameProject(service.SelfLink, backend.Group); found {
			byNEG[ref] = max(byNEG[ref], service.Name)
		}
	}
}

var (
	groupLink   = regexp.MustCompile(`/zones/([^/]+)/networkEndpointGroups/([^/]+)$`)
	projectLink = regexp.MustCompile(`projects/([a-z][^/]*)/`)
)

// groupInSameProject reads a backend's link, unless that is to no zonal NEG or to one in another project than its backend service.
// A project's number cannot be compared with its id, so it counts as the same.
func groupInSameProject(service, backend string) (plan.Ref, bool) {
	group := groupLink.FindStringSubmatch(backend)
	serviceProject, groupProject := projectLink.FindString(service), projectLink.FindString(backend)
	bothKnown := serviceProject != "" && groupProject != ""
	otherProject := bothKnown && serviceProject != groupProject
	if group == nil || otherProject {
		return plan.Ref{}, false
	}
	return plan.Ref{Zone: group[1], Name: group[2]}, true
}
