package fakecompute

import (
	"cmp"
	"encoding/base64"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"

	compute "google.golang.org/api/compute/v1"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

func (g *Group) resource(ref plan.Ref) *compute.NetworkEndpointGroup {
	return &compute.NetworkEndpointGroup{
		Kind: "compute#networkEndpointGroup", Name: ref.Name, Zone: zoneLink(ref.Zone), SelfLink: groupLink(ref), Size: int64(len(g.Endpoints)),
		Id:                  uint64(crc32.ChecksumIEEE([]byte(ref.String()))),
		NetworkEndpointType: "GCE_VM_IP_PORT", Description: g.Description, Network: link(g.Network), Subnetwork: link(g.Subnetwork),
	}
}

func (s *Server) get(req *request) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	if group := s.asOf(req.Ref, s.config.Lag); group != nil {
		return ok(group.resource(req.Ref))
	}
	return notFound(req.String()).reply()
}

// page returns the items that follow the request's token, in the order of their keys.
func page[T any](s *Server, req *request, items map[string]T) (found []T, next string) {
	query := req.http.URL.Query()
	size := s.config.PageSize
	if asked, _ := strconv.Atoi(query.Get("maxResults")); asked > 0 {
		size = min(size, asked)
	}
	after, _ := base64.URLEncoding.DecodeString(query.Get("pageToken")) // One that was never given out starts over.
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(items)), func(key string) bool { return key <= string(after) })
	if len(keys) > size {
		keys = keys[:size]
		next = base64.URLEncoding.EncodeToString([]byte(keys[size-1]))
	}
	for _, key := range keys {
		found = append(found, items[key])
	}
	return found, next
}

func (s *Server) listEndpoints(req *request) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	group := s.asOf(req.Ref, s.config.Lag)
	if group == nil {
		return notFound(req.String()).reply()
	}
	all := map[string]plan.Endpoint{}
	for e := range group.Endpoints {
		all[e.String()] = e
	}
	endpoints, next := page(s, req, all)
	list := compute.NetworkEndpointGroupsListNetworkEndpoints{Kind: "compute#networkEndpointGroupsListNetworkEndpoints", NextPageToken: next}
	for _, e := range endpoints {
		item := &compute.NetworkEndpointWithHealthStatus{NetworkEndpoint: &compute.NetworkEndpoint{
			Instance: zoneLink(req.Zone) + "/instances/" + e.Instance, IpAddress: e.IP, Port: int64(e.Port),
		}}
		if req.Health {
			item.Healths = s.healths(plan.Placement{Ref: req.Ref, Endpoint: e})
		}
		list.Items = append(list.Items, item)
	}
	return ok(list)
}

func (s *Server) healths(placement plan.Placement) (healths []*compute.HealthStatusForNetworkEndpoint) {
	for name, backend := range s.backends {
		if backend.Health == nil || !backend.uses(placement.Ref) {
			continue
		}
		state := backend.Health(placement.Endpoint)
		if s.draining.Has(placement) {
			state = "DRAINING"
		}
		if state != "" {
			healths = append(healths, &compute.HealthStatusForNetworkEndpoint{
				BackendService: &compute.BackendServiceReference{BackendService: backend.link(name)}, HealthState: state,
			})
		}
	}
	return healths
}

func (b BackendService) scope() string {
	if b.Region == "" {
		return "global"
	}
	return "regions/" + b.Region
}

func (b BackendService) link(name string) string {
	return link("projects/" + cmp.Or(b.Project, Project) + "/" + b.scope() + "/backendServices/" + name)
}

// emptyScope is in every aggregated list, as most of a real project's scopes are.
const emptyScope = "regions/antarctica-north1"

func (s *Server) listGroups(req *request) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := map[string]plan.Ref{}
	for ref := range s.history {
		if s.asOf(ref, s.config.Lag) != nil && "zones/"+ref.Zone != req.fault.Unreachable {
			all[ref.String()] = ref
		}
	}
	refs, next := page(s, req, all)
	list := compute.NetworkEndpointGroupAggregatedList{NextPageToken: next, Items: map[string]compute.NetworkEndpointGroupsScopedList{
		emptyScope: {Warning: &compute.NetworkEndpointGroupsScopedListWarning{Code: "NO_RESULTS_ON_PAGE"}},
	}}
	for _, ref := range refs {
		// With Lag, the NEG may have disappeared since the loop above.
		if group := s.asOf(ref, s.config.Lag); group != nil {
			scope := list.Items["zones/"+ref.Zone]
			scope.NetworkEndpointGroups = append(scope.NetworkEndpointGroups, group.resource(ref))
			list.Items["zones/"+ref.Zone] = scope
		}
	}
	if scope := req.fault.Unreachable; scope != "" {
		list.Unreachables = []string{scope}
	}
	return ok(list)
}

func (s *Server) listBackends(req *request) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := map[string]string{}
	for name, backend := range s.backends {
		if backend.Project == "" && backend.scope() != req.fault.Unreachable {
			all[name] = name
		}
	}
	names, next := page(s, req, all)
	list := compute.BackendServiceAggregatedList{NextPageToken: next, Items: map[string]compute.BackendServicesScopedList{}}
	// The API has two ways to report a missing scope. This list uses a warning, and the list of NEGs uses unreachables.
	warning := &compute.BackendServicesScopedListWarning{Code: "NO_RESULTS_ON_PAGE"}
	if req.fault.Unreachable != "" {
		warning.Code = "UNREACHABLE"
	}
	list.Items[cmp.Or(req.fault.Unreachable, emptyScope)] = compute.BackendServicesScopedList{Warning: warning}
	for _, name := range names {
		backend := s.backends[name]
		service := &compute.BackendService{Name: name, SelfLink: backend.link(name)}
		for _, ref := range backend.Groups {
			group := strings.Replace(groupLink(ref), Project, cmp.Or(backend.GroupsProject, Project), 1)
			service.Backends = append(service.Backends, &compute.Backend{Group: group})
		}
		scope := list.Items[backend.scope()]
		scope.BackendServices = append(scope.BackendServices, service)
		list.Items[backend.scope()] = scope
	}
	return ok(list)
}
