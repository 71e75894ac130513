package apicall

import (
	"slices"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// checkBackend follows the reference to its replicas, and tests them as far as it may.
func (c call) checkBackend() trace.Result {
	if c.ref.Loopback() {
		return c.byRealCallsAlone(trace.Unverified("", "The backend is the API server itself, which only a real call can test."))
	}
	if c.ref.URL != "" {
		const format = "%s is not behind a Service, and plumb dials such hosts only with --dial-external."
		return c.checkHost(probe.URLAddress(c.ref), trace.Unverified("", format, c.ref.URL))
	}
	c.backend = c.Backend(c.ref)
	result := c.checkService()
	if result.Backend == nil {
		result.Backend = c.backend
	}
	return result
}

func (c call) checkService() trace.Result {
	b, f := c.backend, c.backend.Finding
	switch {
	case f == nil:
		if rollout := c.CheckRollout(b); rollout != nil {
			return trace.Result{Finding: rollout}
		}
		return c.checkReplicas()
	case b.Stop == trace.ServiceExternal && f.Is(finding.Unverified):
		return c.checkHost(probe.Address{Host: b.Service.ExternalName, Port: c.ref.Port.IntVal}, f)
	case b.Stop == trace.ServiceExternal:
		return c.despiteBrokenExternalName()
	case f.Reason == finding.Forbidden:
		return c.withoutEndpoints()
	case len(b.Replicas) > 0 && c.ref.Call.Aggregation == nil:
		return c.checkDraining()
	}
	return trace.Result{Finding: f}
}

// despiteBrokenExternalName lets real calls overrule the objects. A hosted control plane resolves the name in the cluster that it runs in.
func (c call) despiteBrokenExternalName() trace.Result {
	seen := observations{calls: c.realCalls(nil)}
	if seen.calls.Passes == 0 || seen.calls.Failures > 0 {
		return seen.result(c.backend.Finding)
	}
	working := *c.backend
	working.Finding = nil
	result := seen.result(nil)
	result.Backend = &working
	return result
}

// withoutEndpoints is for a user who may not read the Service or its endpoints.
// A call that passes says nothing of the other replicas, but one that fails is a fault.
func (c call) withoutEndpoints() trace.Result {
	seen := observations{calls: c.realCalls(nil)}
	if seen.calls.Failures > seen.calls.Passes {
		return seen.result(c.callFailed(seen))
	}
	return seen.result(c.Await(c.backend.Finding))
}

// checkDraining is for a Service without a ready endpoint, whose cluster IP still leads to terminating pods.
func (c call) checkDraining() trace.Result {
	result, f := c.checkReplicas(), c.backend.Finding
	if result.Evidence != "" && !result.Finding.AtLeast(finding.Degraded) {
		f = f.WithVerdict(finding.AtRisk).Append("For now, terminating pods still answer.")
	}
	if result.Finding == nil || !result.Finding.Awaited {
		result.Finding = nil
	}
	result.Finding = trace.Worse(result.Finding, f)
	return result
}

// byRealCallsAlone is for a backend whose replicas plumb cannot see. It stays unverified unless a real call passes.
func (c call) byRealCallsAlone(unverified *trace.Finding) trace.Result {
	return c.combine(observations{calls: c.realCalls(nil)}, unverified)
}

// checkHost is for a backend outside the cluster.
func (c call) checkHost(at probe.Address, unverified *trace.Finding) trace.Result {
	if probe.IsLocalHost(at.Host) {
		return c.byRealCallsAlone(trace.Unverified("", "The host %s is local to the API server's machine, so plumb never dials it.", at.Host))
	}
	if !c.Probes.Settings().DialExternal || c.level == probe.None {
		return c.byRealCallsAlone(unverified)
	}
	host := c.probeReplica(trace.Replica{Endpoint: state.Endpoint{Address: at.Host, Serving: true}, Port: at.Port}, at)
	// An ExternalName stays unverified, since whether the API server calls one at all depends on its routing mode.
	if c.ref.URL != "" {
		unverified = nil
		if !host.seen.Handshake.Symptom.Conclusive() {
			unverified = trace.Unverified("", "%s cannot be reached from here, which says nothing of the API server.", c.ref.URL)
		}
	}
	replicas := []probedReplica{host}
	return c.combine(observations{replicas, c.realCalls(replicas)}, unverified)
}

// checkReplicas probes each replica that gets traffic, and has the API server call the backend.
func (c call) checkReplicas() trace.Result {
	if c.Referrer.FromFile() {
		return trace.Result{Finding: trace.Worse(trace.Worse(c.CheckEndpoints(c.backend), c.predictTLS()), c.checkRouting())}
	}
	replicas := c.probeReplicas()
	unverified, config := c.checkRouting(), c.ref.Call
	trustsHostRoots := !config.HasBundle && !config.SkipVerify
	if unverified == nil && trustsHostRoots && !slices.ContainsFunc(replicas, probedReplica.isVerified) {
		const message = "The caBundle is empty, so calls work only if the API server's host trusts the backend's CA."
		unverified = c.withBundleFix(trace.Unverified(finding.CABundleMissing, message))
	}
	calls := c.realCalls(replicas)
	if calls.FailedOn.MadeUp() && len(withVerdict(replicas, finding.Unverified)) == 0 {
		unverified = trace.Worse(unverified, c.failsOnMadeUpObject())
	}
	return c.combine(observations{replicas, calls}, unverified)
}

// checkRouting is for a Service that the API server reaches or not, depending on how and where it runs. No object shows that.
func (c call) checkRouting() *trace.Finding {
	switch {
	case c.backend.Service.Headless:
		return c.headless().WithVerdict(finding.Unverified)
	case c.backend.Service.NodeLocal:
		return c.nodeLocal().WithVerdict(finding.Unverified)
	}
	return nil
}

func (c call) nodeLocal() *trace.Finding {
	const format = "Service %s has internalTrafficPolicy: Local, so its cluster IP leads the API server only to replicas " +
		"on the node that it calls from."
	return trace.Broken(finding.UnreachableFromAPIServer, format, c.ref.Service).
		WithFix("Set internalTrafficPolicy to Cluster", c.editService())
}

func (c call) headless() *trace.Finding {
	const format = "Service %s is headless, which the API server can call only when it runs with --enable-aggregator-routing."
	return trace.Broken(finding.ServiceHeadless, format, c.ref.Service).
		WithFix("Point the reference at a Service that has a cluster IP", c.EditReferrer())
}

// service is nil for a URL, and for a Service that plumb could not read.
func (c call) service() *state.Service {
	if c.backend == nil {
		return nil
	}
	return c.backend.Service
}
