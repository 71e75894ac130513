package fakecompute

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

// Group is a NEG.
type Group struct {
	Description, Network, Subnetwork string
	Endpoints                        sets.Set[plan.Endpoint]
}

// BackendService uses NEGs.
type BackendService struct {
	// Region is empty for a global one.
	Region string
	Groups []plan.Ref
	// Project is set for a backend service in another project, and GroupsProject where its Groups are in another.
	Project, GroupsProject string
	// Health returns an endpoint's state, or nothing while it has not been checked. It must not call the Server.
	Health func(plan.Endpoint) string
}

func (b BackendService) uses(ref plan.Ref) bool {
	return b.GroupsProject == "" && slices.Contains(b.Groups, ref)
}

// version is a NEG from some moment on. Its group is nil once deleted, and never changes.
type version struct {
	since time.Time
	group *Group
}

// cloud is the project's resources.
type cloud struct {
	history   map[plan.Ref][]version
	live      int
	backends  map[string]BackendService
	instances map[plan.Ref]netip.Prefix

	operations map[string]*operation
	byRequest  map[string]*operation
	running    map[string]int
	// draining holds the endpoints that a detach is to remove, unless an attach cancels that.
	draining sets.Set[plan.Placement]
}

func newCloud() cloud {
	return cloud{
		history: map[plan.Ref][]version{}, backends: map[string]BackendService{}, instances: map[plan.Ref]netip.Prefix{},
		operations: map[string]*operation{}, byRequest: map[string]*operation{}, running: map[string]int{},
		draining: sets.New[plan.Placement](),
	}
}

func (c *cloud) asOf(ref plan.Ref, ago time.Duration) *Group {
	for _, v := range slices.Backward(c.history[ref]) {
		if time.Since(v.since) >= ago {
			return v.group
		}
	}
	return nil
}

func (c *cloud) current(ref plan.Ref) *Group { return c.asOf(ref, 0) }

func (s *Server) store(ref plan.Ref, group *Group) {
	if s.current(ref) != nil {
		s.live--
	}
	if group != nil {
		s.live++
	}
	versions := append(s.history[ref], version{time.Now(), group})
	for len(versions) > 1 && time.Since(versions[1].since) >= s.config.Lag {
		versions = versions[1:]
	}
	s.history[ref] = versions
}

func (g *Group) clone() *Group {
	copied := *g
	copied.Endpoints = g.Endpoints.Clone()
	return &copied
}

func (c *cloud) backendServiceOf(ref plan.Ref) string {
	for _, name := range slices.Sorted(maps.Keys(c.backends)) {
		if c.backends[name].uses(ref) {
			return name
		}
	}
	return ""
}

// Groups returns the NEGs as they are, whatever the Lag. They must not be changed.
func (s *Server) Groups() map[plan.Ref]*Group {
	s.mu.Lock()
	defer s.mu.Unlock()
	groups := make(map[plan.Ref]*Group, s.live)
	for ref := range s.history {
		if group := s.current(ref); group != nil {
			groups[ref] = group
		}
	}
	return groups
}

// Put makes or replaces a NEG without an API call. With nil it deletes one.
func (s *Server) Put(ref plan.Ref, group *Group) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if group != nil {
		group = group.clone()
	}
	s.store(ref, group)
}

// PutBackendService makes or replaces a backend service.
func (s *Server) PutBackendService(name string, service BackendService) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.backends[name] = service
}

// PutInstance makes a VM with a range of alias IPs. An endpoint must be in its VM's range.
func (s *Server) PutInstance(zone, name string, aliases netip.Prefix) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.instances[plan.Ref{Zone: zone, Name: name}] = aliases
}

// DeleteInstance deletes a VM. As in Compute Engine, its endpoints leave every NEG, and do not return with a new VM of that name.
func (s *Server) DeleteInstance(zone, name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.instances, plan.Ref{Zone: zone, Name: name})
	for ref := range s.history {
		group := s.current(ref)
		if group == nil || ref.Zone != zone {
			continue
		}
		group = group.clone()
		maps.DeleteFunc(group.Endpoints, func(endpoint plan.Endpoint, _ sets.Empty) bool { return endpoint.Instance == name })
		s.store(ref, group)
	}
}

// Running counts the operations that have not ended.
func (s *Server) Running() (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, count := range s.running {
		n += count
	}
	return n
}
