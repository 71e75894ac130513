package fakecompute

import (
	"fmt"
	"net/http"
	"net/netip"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

const (
	maxBatch     = 500
	maxEndpoints = 10000
)

func (s *Server) insert(req *request) reply {
	body := req.body
	region := req.Zone[:max(0, strings.LastIndex(req.Zone, "-"))]
	return s.begin(req, change{
		check: func() *failure {
			switch {
			case len(validation.IsDNS1035Label(body.Name)) > 0:
				return invalid("name", "%q does not comply with RFC 1035", body.Name)
			case body.NetworkEndpointType != "GCE_VM_IP_PORT":
				return invalid("networkEndpointType", "the fake takes only GCE_VM_IP_PORT")
			case !strings.Contains(body.Network, "global/networks/"):
				return invalid("network", "%q is a malformed URL", body.Network)
			case body.Subnetwork == "":
				return invalid("subnetwork", "only a network of auto mode can do without one")
			case !strings.Contains(body.Subnetwork, "regions/"+region+"/subnetworks/"):
				return invalid("subnetwork", "%q is not in the zone's region", body.Subnetwork)
			case s.current(req.Ref) != nil:
				message := fmt.Sprintf("The resource '%s' already exists", req.Ref)
				return &failure{http.StatusConflict, "alreadyExists", "RESOURCE_ALREADY_EXISTS", message}
			}
			return nil
		},
		apply: func() *failure {
			if limit := s.config.MaxGroups; limit > 0 && s.live >= limit {
				message := fmt.Sprintf("Quota 'NETWORK_ENDPOINT_GROUPS' exceeded. Limit: %d", limit)
				return &failure{status: http.StatusForbidden, code: "QUOTA_EXCEEDED", message: message}
			}
			s.store(req.Ref, &Group{Description: body.Description, Network: body.Network, Subnetwork: body.Subnetwork})
			return nil
		},
	})
}

func (s *Server) delete(req *request) reply {
	return s.begin(req, change{
		check: func() *failure {
			if s.current(req.Ref) == nil {
				return notFound(req.String())
			}
			if backend := s.backendServiceOf(req.Ref); backend != "" {
				return &failure{http.StatusBadRequest, "resourceInUseByAnotherResource", "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE",
					fmt.Sprintf("The resource '%s' is already being used by 'backendServices/%s'", req.Ref, backend)}
			}
			return nil
		},
		apply: func() *failure { s.store(req.Ref, nil); return nil },
	})
}

func (s *Server) checkBatch(req *request) (*Group, *failure) {
	if n := len(req.Endpoints); n == 0 || n > maxBatch {
		return nil, invalid("networkEndpoints", "%d endpoints, not 1 to %d", n, maxBatch)
	}
	if group := s.current(req.Ref); group != nil {
		return group, nil
	}
	return nil, notFound(req.String())
}

// checkAttach rejects an endpoint that is not on its VM, or whose IP and port the NEG already has.
func (s *Server) checkAttach(req *request) *failure {
	group, f := s.checkBatch(req)
	if f != nil {
		return f
	}
	sockets := sets.New[plan.Endpoint]()
	for e := range group.Endpoints {
		sockets.Insert(plan.Endpoint{IP: e.IP, Port: e.Port})
	}
	for _, e := range req.Endpoints {
		ip, err := netip.ParseAddr(e.IP)
		aliases := s.instances[plan.Ref{Zone: req.Zone, Name: e.Instance}]
		if err != nil || !aliases.Contains(ip) {
			return invalid("ipAddress", "%s does not belong to the instance %s in %s", e.IP, e.Instance, req.Zone)
		}
		socket := plan.Endpoint{IP: e.IP, Port: e.Port}
		allowedRepeat := !s.config.Strict && group.Endpoints.Has(e)
		if sockets.Has(socket) && !allowedRepeat {
			return invalid("networkEndpoints", "%s:%d is already in the group", e.IP, e.Port)
		}
		sockets.Insert(socket)
	}
	if sockets.Len() > maxEndpoints {
		return invalid("networkEndpoints", "more than %d in the group", maxEndpoints)
	}
	return nil
}

func (s *Server) attach(req *request) reply {
	return s.begin(req, change{
		check: func() *failure { return s.checkAttach(req) },
		accepted: func() {
			for _, e := range req.Endpoints {
				delete(s.draining, plan.Placement{Ref: req.Ref, Endpoint: e})
			}
		},
		apply: func() *failure {
			group := s.current(req.Ref).clone()
			group.Endpoints.Insert(req.Endpoints...)
			s.store(req.Ref, group)
			return nil
		},
	})
}

func (s *Server) detach(req *request) reply {
	return s.begin(req, change{
		extra: s.config.DrainTime,
		check: func() *failure {
			group, f := s.checkBatch(req)
			if f == nil && s.config.Strict && !group.Endpoints.HasAll(req.Endpoints...) {
				return notFound("an endpoint of " + req.String())
			}
			return f
		},
		accepted: func() {
			for _, e := range req.Endpoints {
				s.draining.Insert(plan.Placement{Ref: req.Ref, Endpoint: e})
			}
		},
		apply: func() *failure {
			group := s.current(req.Ref).clone()
			for _, e := range req.Endpoints {
				if placement := (plan.Placement{Ref: req.Ref, Endpoint: e}); s.draining.Has(placement) {
					group.Endpoints.Delete(e)
					delete(s.draining, placement)
				}
			}
			s.store(req.Ref, group)
			return nil
		},
	})
}
