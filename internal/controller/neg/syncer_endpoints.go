package neg

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

// endpointOp is attach or detach.
type endpointOp int

const (
	attach endpointOp = iota
	detach
)

func (op endpointOp) String() string { return [...]string{attach: "attach", detach: "detach"}[op] }

// endpointCall is one attach or detach call.
type endpointCall struct {
	op endpointOp
	// before holds the call's endpoints, each with its state before the call.
	before map[plan.Endpoint]plan.EndpointState
}

// nextBatch returns the endpoints for the next call. Those that were in a rejected batch go in smaller batches, after the others.
func (s *syncer) nextBatch(op endpointOp, steps plan.Steps, now time.Time) []plan.Endpoint {
	// A delete in flight does not block this: it may wait a minute for quota, only to be rejected.
	if s.state != present {
		return nil
	}
	due := steps.Attach
	if op == detach {
		due = steps.Detach
	}
	bySize := map[int][]plan.Endpoint{}
	largest := 0
	for _, endpoint := range due {
		if s.wanted.NeedsPodList && !s.podGone.Has(endpoint) {
			continue
		}
		retry := s.backoffs[endpoint]
		if now.Before(retry.retryAt) {
			continue
		}
		size := cmp.Or(retry.maxBatch, gce.MaxBatch)
		bySize[size] = append(bySize[size], endpoint)
		largest = max(largest, size)
	}
	batch := bySize[largest]
	return batch[:min(largest, len(batch))]
}

// send queues an attach or detach. Its endpoints are chosen only when the rate limiter admits it, so none is sent on an old plan.
func (s *syncer) send(op endpointOp) {
	m := s.manager
	request := m.run.cloud.Attach
	if op == detach {
		request = m.run.cloud.Detach
	}
	call := &endpointCall{op: op}
	s.queued[op] = true
	choose := func() []gce.Member {
		m.mu.Lock()
		defer m.mu.Unlock()
		s.queued[op] = false
		if !s.active() {
			return nil
		}
		members := s.beginCall(call)
		s.sync()
		return members
	}
	s.start(func() func() {
		err := request(m.ctx, s.Ref, choose)
		return func() { s.recordCall(call, err) }
	})
}

// beginCall gives a call the next batch, and records those endpoints as in flight.
func (s *syncer) beginCall(call *endpointCall) []gce.Member {
	call.before = map[plan.Endpoint]plan.EndpointState{}
	var members []gce.Member
	for _, endpoint := range s.nextBatch(call.op, s.steps(), time.Now()) {
		call.before[endpoint] = s.endpoints[endpoint]
		s.changing[endpoint] = call
		if call.op == attach {
			s.set(endpoint, plan.Attaching)
			members = append(members, gce.Member{Endpoint: endpoint})
		} else {
			s.set(endpoint, plan.Detaching)
			members = append(members, gce.Member{Endpoint: endpoint, IPv6: s.ipv6[endpoint]})
		}
	}
	return members
}

// recordCall updates the cache with the outcome of an attach or detach.
func (s *syncer) recordCall(call *endpointCall, err error) {
	if gce.CauseOf(err) == gce.Skipped {
		return
	}
	// If an attach and a detach of one endpoint overlapped, only a list can tell which won.
	overlapped := false
	var finished []plan.Endpoint
	for endpoint, before := range call.before {
		superseded := s.changing[endpoint] != call
		if superseded || before == plan.Detaching {
			overlapped = true
		}
		if superseded {
			continue
		}
		delete(s.changing, endpoint)
		if s.inFlight == reading {
			s.changedDuringRead.Insert(endpoint)
		}
		s.set(endpoint, s.stateAfter(call.op, before, err))
		finished = append(finished, endpoint)
	}
	if overlapped || gce.CauseOf(err) == gce.Unknown {
		s.startRechecks()
		s.readAt = time.Now()
	}
	if err != nil {
		s.recordCallError(call, finished, err)
		return
	}
	for _, endpoint := range finished {
		delete(s.backoffs, endpoint)
	}
	s.lastChange = time.Now()
	if call.op == attach {
		s.reportChange(reasonAttach, "Attached %d endpoint(s) to NEG %s.", len(call.before), s.Ref)
	} else {
		s.reportChange(reasonDetach, "Detached %d endpoint(s) from NEG %s.", len(call.before), s.Ref)
	}
	s.manager.log.V(1).Info("Changed endpoints",
		"neg", s.String(), "call", call.op.String(), "endpoints", slices.Collect(maps.Keys(call.before)))
}

// stateAfter returns an endpoint's state once its call has ended.
func (s *syncer) stateAfter(op endpointOp, before plan.EndpointState, err error) plan.EndpointState {
	switch {
	case err == nil && op == attach:
		return plan.Attached
	case err == nil:
		return plan.Absent
	case s.hadNoEffect(err) && before != plan.Detaching:
		return before
	}
	return plan.Unknown
}

// hadNoEffect reports whether a failed call surely changed nothing, and says nothing about the NEG's endpoints.
func (s *syncer) hadNoEffect(err error) bool {
	cause := gce.CauseOf(err)
	return cause == gce.Throttled || cause == gce.Denied || s.notVisibleYet(err)
}

// recordCallError backs off the endpoints of a failed call.
func (s *syncer) recordCallError(call *endpointCall, endpoints []plan.Endpoint, err error) {
	noEffect := s.hadNoEffect(err)
	if !noEffect {
		s.readAt = time.Now()
	}
	if len(endpoints) == 0 {
		return
	}
	// One bad endpoint fails its whole batch. Halving the batch finds it, and lets the others through.
	split := !noEffect && gce.CauseOf(err) != gce.Unknown && len(call.before) > 1
	var longest backoff
	for _, endpoint := range endpoints {
		retry := s.backoffs[endpoint]
		if split {
			retry = backoff{maxBatch: (len(call.before) + 1) / 2}
		}
		retry = retry.after(err)
		s.backoffs[endpoint] = retry
		if retry.failures > longest.failures {
			longest = retry
		}
	}
	// They failed together, so they are retried together.
	for _, endpoint := range endpoints {
		retry := s.backoffs[endpoint]
		retry.retryAt = longest.retryAt
		s.backoffs[endpoint] = retry
	}
	s.reportFailure(call.op.String(), longest)
}
