package standin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"path"
	"strings"
	"time"

	"github.com/google/uuid"
	compute "google.golang.org/api/compute/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

const (
	maxBatch     = 500
	maxEndpoints = 10000
	// linkBase is where the API's links point, which is not where it is served. Nothing follows them.
	linkBase = "https://www.googleapis.com/compute/v1/"
)

func link(resource string) string {
	if resource == "" || strings.HasPrefix(resource, "https://") {
		return resource
	}
	return linkBase + resource
}

func zoneLink(zone string) string { return link("projects/" + Project + "/zones/" + zone) }

func groupLink(ref plan.Ref) string { return zoneLink(ref.Zone) + "/networkEndpointGroups/" + ref.Name }

// request is a Call with all that came with it.
type request struct {
	Call
	http  *http.Request
	fault Fault
	// body has the fields of every method's.
	body struct {
		Name, Description, Network, Subnetwork, NetworkEndpointType, HealthStatus string
		NetworkEndpoints                                                          []compute.NetworkEndpoint
	}
}

func parse(r *http.Request, method string, body []byte) *request {
	req := &request{http: r}
	_ = json.Unmarshal(body, &req.body) // It is empty, or has passed the discovery document.
	req.Call = Call{
		At: time.Now(), Method: method, RequestID: r.URL.Query().Get("requestId"), Health: req.body.HealthStatus == "SHOW",
		Ref: plan.Ref{Zone: r.PathValue("zone"), Name: cmp.Or(r.PathValue("networkEndpointGroup"), req.body.Name)},
	}
	for _, e := range req.body.NetworkEndpoints {
		req.Endpoints = append(req.Endpoints, plan.Endpoint{Instance: path.Base(e.Instance), IP: e.IpAddress, Port: int32(e.Port)})
	}
	return req
}

// failure is spelt one way by a call and another by an operation.
type failure struct {
	status       int
	reason, code string
	message      string
}

func notFound(what string) *failure {
	return &failure{http.StatusNotFound, "notFound", "RESOURCE_NOT_FOUND", fmt.Sprintf("The resource '%s' was not found", what)}
}

func invalid(field, format string, args ...any) *failure {
	return &failure{http.StatusBadRequest, "invalid", "INVALID_FIELD_VALUE", fmt.Sprintf("Invalid value for field 'resource.%s': ", field) + fmt.Sprintf(format, args...)}
}

func (f *failure) reply() reply { return refuse(f.status, f.reason, "%s", f.message) }

type operation struct {
	compute.Operation
	done chan struct{}
}

// change is a mutation. It is checked when it is asked for, and again when its operation applies it.
type change struct {
	check    func() *failure
	accepted func()
	apply    func() *failure
	extra    time.Duration
}

func (s *Server) begin(req *request, c change) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	if id, err := uuid.Parse(req.RequestID); req.RequestID != "" && (err != nil || id == uuid.Nil) {
		return invalid("requestId", "not a UUID").reply()
	}
	if first := s.byRequest[req.RequestID]; first != nil {
		return ok(first.Operation)
	}
	if limit := s.config.MaxOperations; limit > 0 && s.running[req.Method] >= limit {
		return refuse(http.StatusForbidden, "rateLimitExceeded", "Too many concurrent operations")
	}
	if f := c.check(); f != nil {
		return f.reply()
	}
	if c.accepted != nil && req.fault.OperationError == "" {
		c.accepted()
	}
	name := fmt.Sprintf("operation-%d", len(s.operations)+1)
	op := &operation{done: make(chan struct{}), Operation: compute.Operation{
		Kind: "compute#operation", Id: uint64(len(s.operations) + 1), Name: name, Status: "RUNNING", OperationType: path.Ext(req.Method)[1:],
		Zone: zoneLink(req.Zone), SelfLink: zoneLink(req.Zone) + "/operations/" + name, TargetLink: groupLink(req.Ref),
		ClientOperationId: req.RequestID, InsertTime: time.Now().Format(time.RFC3339),
	}}
	s.operations[name] = op
	if req.RequestID != "" {
		s.byRequest[req.RequestID] = op
	}
	s.running[req.Method]++
	time.AfterFunc(s.config.OperationTime+c.extra, func() { s.end(req, op, c) })
	return ok(op.Operation)
}

func (s *Server) end(req *request, op *operation, c change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := c.check()
	if code := req.fault.OperationError; code != "" {
		f = &failure{status: http.StatusServiceUnavailable, code: code, message: "An injected fault"}
	}
	if f == nil {
		f = c.apply()
	}
	if f != nil {
		op.HttpErrorStatusCode, op.HttpErrorMessage = int64(f.status), strings.ToUpper(http.StatusText(f.status))
		op.Error = &compute.OperationError{Errors: []*compute.OperationErrorErrors{{Code: f.code, Message: f.message}}}
	}
	op.Status, op.Progress, op.EndTime = "DONE", 100, time.Now().Format(time.RFC3339)
	s.running[req.Method]--
	close(op.done)
}

func (s *Server) insert(req *request) reply {
	body := req.body
	return s.begin(req, change{
		check: func() *failure {
			switch {
			case len(validation.IsDNS1035Label(body.Name)) > 0:
				return invalid("name", "%q does not comply with RFC 1035", body.Name)
			case body.NetworkEndpointType != "GCE_VM_IP_PORT":
				return invalid("networkEndpointType", "the stand-in takes only GCE_VM_IP_PORT")
			case !strings.Contains(body.Network, "global/networks/"):
				return invalid("network", "%q is a malformed URL", body.Network)
			case body.Subnetwork != "" && !strings.Contains(body.Subnetwork, "regions/"+req.Zone[:max(0, len(req.Zone)-2)]+"/subnetworks/"):
				return invalid("subnetwork", "%q is not in the zone's region", body.Subnetwork)
			case s.current(req.Ref) != nil:
				return &failure{http.StatusConflict, "alreadyExists", "RESOURCE_ALREADY_EXISTS", fmt.Sprintf("The resource '%s' already exists", req.Ref)}
			}
			return nil
		},
		apply: func() *failure {
			if limit := s.config.MaxGroups; limit > 0 && s.live >= limit {
				return &failure{status: http.StatusForbidden, code: "QUOTA_EXCEEDED", message: fmt.Sprintf("Quota 'NETWORK_ENDPOINT_GROUPS' exceeded. Limit: %d", limit)}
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
			if user := s.user(req.Ref); user != "" {
				return &failure{http.StatusBadRequest, "resourceInUseByAnotherResource", "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE",
					fmt.Sprintf("The resource '%s' is already being used by 'backendServices/%s'", req.Ref, user)}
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

func (s *Server) attach(req *request) reply {
	return s.begin(req, change{
		check: func() *failure {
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
				socket := plan.Endpoint{IP: e.IP, Port: e.Port}
				switch {
				case err != nil || !s.instances[plan.Ref{Zone: req.Zone, Name: e.Instance}].Contains(ip):
					return invalid("ipAddress", "%s does not belong to the instance %s in %s", e.IP, e.Instance, req.Zone)
				case sockets.Has(socket) && (s.config.Strict || !group.Endpoints.Has(e)):
					return invalid("networkEndpoints", "%s:%d is already in the group", e.IP, e.Port)
				}
				sockets.Insert(socket)
			}
			if sockets.Len() > maxEndpoints {
				return invalid("networkEndpoints", "more than %d in the group", maxEndpoints)
			}
			return nil
		},
		accepted: func() {
			for _, e := range req.Endpoints {
				delete(s.draining, plan.Seat{Ref: req.Ref, Endpoint: e})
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
				s.draining.Insert(plan.Seat{Ref: req.Ref, Endpoint: e})
			}
		},
		apply: func() *failure {
			group := s.current(req.Ref).clone()
			for _, e := range req.Endpoints {
				if seat := (plan.Seat{Ref: req.Ref, Endpoint: e}); s.draining.Has(seat) {
					group.Endpoints.Delete(e)
					delete(s.draining, seat)
				}
			}
			s.store(req.Ref, group)
			return nil
		},
	})
}

func (s *Server) getOperation(req *request) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	op := s.operations[req.http.PathValue("operation")]
	if op == nil || op.Zone != zoneLink(req.Zone) {
		return notFound(req.http.PathValue("operation")).reply()
	}
	return ok(op.Operation)
}

func (s *Server) wait(req *request) reply {
	s.mu.Lock()
	op := s.operations[req.http.PathValue("operation")]
	s.mu.Unlock()
	if op != nil {
		s.hold(req.http, op.done, s.config.WaitLimit)
	}
	return s.getOperation(req)
}
