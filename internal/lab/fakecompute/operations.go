package fakecompute

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/google/uuid"
	compute "google.golang.org/api/compute/v1"
)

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
	id, err := uuid.Parse(req.RequestID)
	validID := err == nil && id != uuid.Nil
	if req.RequestID != "" && !validID {
		return invalid("requestId", "not a UUID").reply()
	}
	if first := s.byRequest[req.RequestID]; first != nil {
		return ok(first.Operation)
	}
	if limit := s.config.MaxOperations; limit > 0 && s.running[req.Method] >= limit {
		return errorReply(http.StatusForbidden, "rateLimitExceeded", "Too many concurrent operations")
	}
	if f := c.check(); f != nil {
		return f.reply()
	}
	if c.accepted != nil && req.fault.OperationError == "" {
		c.accepted()
	}
	name := fmt.Sprintf("operation-%d", len(s.operations)+1)
	op := &operation{done: make(chan struct{}), Operation: compute.Operation{
		Kind: "compute#operation", Id: uint64(len(s.operations) + 1), Name: name, Status: "RUNNING",
		OperationType: path.Ext(req.Method)[1:],
		Zone:          zoneLink(req.Zone), SelfLink: zoneLink(req.Zone) + "/operations/" + name, TargetLink: groupLink(req.Ref),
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
		s.block(req.http, op.done, s.config.WaitLimit)
	}
	return s.getOperation(req)
}
