// Package fakecompute is a fake of the part of the Compute API that NEGs need, on
// loopback. It is written from the API's reference, not from its observed behaviour.
package fakecompute

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

// Project is the fake's one project.
const Project = "plumb-lab"

// Config sets the fake's delays and limits. The zero value is instant and unlimited.
type Config struct {
	// Latency delays each request, and OperationTime each operation. A detach takes DrainTime more.
	Latency, OperationTime, DrainTime time.Duration
	// Lag is how far gets and lists are behind.
	Lag time.Duration
	// WaitLimit is how long a wait stays open, 2 minutes unless set.
	WaitLimit time.Duration
	// PageSize is 500 unless set.
	PageSize int
	// WriteQuota and ReadQuota are the requests allowed in each QuotaWindow. A wait is a read.
	WriteQuota, ReadQuota int
	// QuotaWindow is how often the quotas refill, counted from Start. It is a minute, as Google's is, unless set.
	QuotaWindow time.Duration
	// MaxOperations bounds the running operations of one type, and MaxGroups the NEGs.
	MaxOperations, MaxGroups int
	// Strict rejects attaching what is attached, and detaching what is not. The reference leaves that open.
	Strict bool
}

// The methods, as the discovery document names them.
const (
	Insert        = "networkEndpointGroups.insert"
	Delete        = "networkEndpointGroups.delete"
	Attach        = "networkEndpointGroups.attachNetworkEndpoints"
	Detach        = "networkEndpointGroups.detachNetworkEndpoints"
	Get           = "networkEndpointGroups.get"
	ListEndpoints = "networkEndpointGroups.listNetworkEndpoints"
	ListGroups    = "networkEndpointGroups.aggregatedList"
	ListBackends  = "backendServices.aggregatedList"
	GetOperation  = "zoneOperations.get"
	Wait          = "zoneOperations.wait"
)

// Call is one well-formed request.
type Call struct {
	At     time.Time
	Method string
	plan.Ref
	Endpoints []plan.Endpoint
	RequestID string
	// Health is set for a list that asks for it.
	Health bool
	// Status is the reply's, and zero until there is one or if it was lost.
	Status int
}

// Mutates reports whether the call asks for a change.
func (c Call) Mutates() bool {
	return c.Method == Insert || c.Method == Delete || c.Method == Attach || c.Method == Detach
}

// Fault is what goes wrong with one call. The zero value is nothing.
type Fault struct {
	// Status rejects the call, which then has no effect.
	Status int
	// LoseReply serves the call and cuts the connection.
	LoseReply bool
	// OperationError accepts a change, and fails its operation with this code.
	OperationError string
	// Unreachable is a scope that an aggregated list leaves out, such as "global" or "zones/us-central1-a".
	Unreachable string
	// Delay postpones serving the call.
	Delay time.Duration
}

// Server is a running fake. Its methods may be called concurrently.
type Server struct {
	// Endpoint is the API's base URL.
	Endpoint string

	config        Config
	http          *httptest.Server
	closed        chan struct{}
	writes, reads *quota

	mu         sync.Mutex
	faults     func(Call) Fault
	calls      []*Call
	violations []string
	cloud
}

// Start listens on a free port of loopback.
func Start(config Config) (*Server, error) {
	api, err := document()
	if err != nil {
		return nil, err
	}
	config.PageSize, config.WaitLimit = cmp.Or(config.PageSize, 500), cmp.Or(config.WaitLimit, 2*time.Minute)
	config.QuotaWindow = cmp.Or(config.QuotaWindow, time.Minute)
	s := &Server{
		config: config, closed: make(chan struct{}), cloud: newCloud(),
		writes: newQuota(config.WriteQuota, config.QuotaWindow), reads: newQuota(config.ReadQuota, config.QuotaWindow),
	}
	mux := http.NewServeMux()
	for id, serve := range map[string]func(*request) reply{
		Insert: s.insert, Delete: s.delete, Attach: s.attach, Detach: s.detach,
		Get: s.get, ListEndpoints: s.listEndpoints, ListGroups: s.listGroups, ListBackends: s.listBackends,
		GetOperation: s.getOperation, Wait: s.wait,
	} {
		resource, name, _ := strings.Cut(id, ".")
		m := api.Resources[resource].Methods[name]
		mux.HandleFunc(m.HTTPMethod+" "+api.BasePath+m.Path, func(w http.ResponseWriter, r *http.Request) {
			body, err := io.ReadAll(r.Body)
			if err != nil {
				return
			}
			if err := api.check(m, r, body); err != nil {
				s.violation(w, r, err)
				return
			}
			s.handle(w, r, id, body, serve)
		})
	}
	mux.HandleFunc("POST /token", serveToken)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.violation(w, r, errors.New("the fake has no such method"))
	})
	s.http = httptest.NewServer(mux)
	s.Endpoint = s.http.URL + api.BasePath
	return s, nil
}

// Close ends the requests that are open.
func (s *Server) Close() {
	close(s.closed)
	s.http.Close()
}

// SetFaults passes each later call to inject, one at a time, to choose its fault. inject must not call the Server.
func (s *Server) SetFaults(inject func(Call) Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = inject
}

// Calls returns the calls so far.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls := make([]Call, len(s.calls))
	for i, call := range s.calls {
		calls[i] = *call
	}
	return calls
}

// Violations returns the requests that the discovery document does not allow.
func (s *Server) Violations() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]string(nil), s.violations...)
}

func (s *Server) violation(w http.ResponseWriter, r *http.Request, err error) {
	s.mu.Lock()
	s.violations = append(s.violations, fmt.Sprintf("%s %s: %v", r.Method, r.URL, err))
	s.mu.Unlock()
	errorReply(http.StatusBadRequest, "invalid", "%v", err).write(w)
}

func (s *Server) handle(w http.ResponseWriter, r *http.Request, id string, body []byte, serve func(*request) reply) {
	req := parse(r, id, body)
	s.mu.Lock()
	s.calls = append(s.calls, &req.Call)
	if s.faults != nil {
		req.fault = s.faults(req.Call)
	}
	s.mu.Unlock()
	if !s.block(r, nil, s.config.Latency+req.fault.Delay) {
		return
	}
	quota := s.reads
	if req.Mutates() {
		quota = s.writes
	}
	var answer reply
	switch {
	case r.Header.Get("Authorization") != "Bearer "+accessToken:
		answer = errorReply(http.StatusUnauthorized, "authError", "Invalid credentials")
	case r.PathValue("project") != Project:
		answer = errorReply(http.StatusNotFound, "notFound", "No project %s", r.PathValue("project"))
	case req.fault.Status != 0:
		reasons := map[int]string{http.StatusTooManyRequests: "rateLimitExceeded", http.StatusForbidden: "forbidden"}
		answer = errorReply(req.fault.Status, cmp.Or(reasons[req.fault.Status], "backendError"), "An injected fault")
	case !quota.allow():
		answer = errorReply(http.StatusForbidden, "rateLimitExceeded", "Too many requests")
	default:
		answer = serve(req)
	}
	if req.fault.LoseReply {
		panic(http.ErrAbortHandler)
	}
	s.mu.Lock()
	req.Status = answer.status
	s.mu.Unlock()
	answer.write(w)
}

// block waits for done or the limit, and reports whether the client is still there.
func (s *Server) block(r *http.Request, done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
	case <-time.After(limit):
	case <-r.Context().Done():
		return false
	case <-s.closed:
		return false
	}
	return true
}

type reply struct {
	status int
	body   []byte
}

func ok(value json.Marshaler) reply {
	body, err := value.MarshalJSON()
	if err != nil {
		return errorReply(http.StatusInternalServerError, "backendError", "%v", err)
	}
	return reply{http.StatusOK, body}
}

func errorReply(status int, reason, format string, args ...any) reply {
	message, _ := json.Marshal(fmt.Sprintf(format, args...)) // A string always encodes.
	const body = `{"error":{"code":%d,"message":%s,"errors":[{"domain":"global","reason":%q,"message":%[2]s}]}}`
	return reply{status, fmt.Appendf(nil, body, status, message, reason)}
}

func (r reply) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body) // It fails only if the client has gone.
}
