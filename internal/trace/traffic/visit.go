package traffic

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/trace"
)

// probeLevel is the run's level, lowered by any annotation.
func (c *Checker) probeLevel(ref *refs.Reference) probe.Level {
	settings := c.Probes.Settings()
	if c.objectsOnly || settings.AppLevel() == probe.None {
		return probe.None
	}
	limit, level := c.ProbeLimit(ref), settings.AppLevel()
	switch limit.Restriction {
	case refs.NoProbes:
		level = probe.None
	case refs.ConnectOnly:
		level = probe.Connect
	}
	if level != settings.AppLevel() && limit.Cause != "" {
		c.Note("Probed at level %s only, since %s.", level, limit.Cause)
	}
	return level
}

// visit is one request for a reference, with what it showed.
type visit struct {
	*Checker
	backend  *trace.Backend
	way      way
	delivery trace.Delivery
	choice   choice
	// replicas are those of the backend that are pods, in the order of the probes.
	replicas []trace.Replica

	request probe.Visit
	seen    *probe.Visited
}

// visit sends a request by each way, and returns the worst that they show. It is not done while an object or an answer is awaited.
func (c *Checker) visit(result trace.Result, ways []way, level probe.Level) (_ trace.Result, done bool) {
	if level == probe.None || !c.mayBeProbed(result.Backend) {
		return result, true
	}
	visits := c.planVisits(result.Backend, ways, level)
	if c.State.Lacks() {
		return result, false
	}
	done = true
	for _, v := range visits {
		v.seen = c.Probes.Visit(v.request)
		done = done && v.seen != nil
	}
	if !done {
		return result, false
	}
	return c.combine(result, visits), true
}

func (c *Checker) mayBeProbed(backend *trace.Backend) bool {
	switch {
	case backend.Ref.UDP:
		c.Note("UDP backends are not probed, since port-forward carries only TCP.")
	case backend.Service.Wakes:
		c.Note("Service %s starts sleeping apps, so it was not probed.", backend.Name())
	default:
		return true
	}
	return false
}

func (c *Checker) planVisits(backend *trace.Backend, ways []way, level probe.Level) (visits []*visit) {
	delivery := c.Kind.Delivery(c.Pass, backend.Ref)
	delivery.TLS = withServiceHints(delivery.TLS, backend)
	var chosen choice
	if level == probe.Call && delivery.Protocol >= probe.HTTP {
		chosen = c.choosePath(backend.Ref, delivery)
	}
	if level != probe.Call || (delivery.Protocol >= probe.HTTP && chosen.path == "") {
		delivery.Protocol = probe.TCP
	}
	replicas := slices.DeleteFunc(slices.Clone(backend.Replicas), func(r trace.Replica) bool { return r.Pod == "" })
	if len(ways) == 0 {
		ways = []way{{}}
	}
	for _, w := range ways {
		if !c.isAskedFor(w) {
			continue
		}
		v := &visit{Checker: c, backend: backend, way: w, delivery: delivery, choice: chosen, replicas: replicas}
		v.request = v.plan()
		if len(v.request.Controller)+len(replicas) > 0 {
			visits = append(visits, v)
		} else {
			c.Note("Endpoints that are not pods can be probed only through a controller in the cluster.")
		}
	}
	return visits
}

// isAskedFor is false for another host than that of the URL which plumb why was given.
func (c *Checker) isAskedFor(w way) bool {
	asked := c.Probes.Settings().URL
	return asked == nil || w.Host == "" || w.Host == "*" || strings.HasSuffix(asked.Hostname(), strings.TrimPrefix(w.Host, "*"))
}

func (v *visit) plan() probe.Visit {
	settings := v.Probes.Settings()
	request := probe.Visit{
		Service:    v.backend.Name(),
		Request:    probe.AppRequest{Protocol: v.delivery.Protocol, Host: trace.ExampleHost(v.way.Host), Path: v.choice.path},
		TLS:        v.way.TLS,
		AnyHost:    v.way.Host == "",
		BackendTLS: v.delivery.TLS != trace.PlainBackend,
		// A request shows one replica, and behind a shared rule not even which backend.
		ProbeReplicas: v.FewReplicas || v.delivery.Shared || (settings.EveryReplica && !v.Waiting),
	}
	if settings.URL != nil {
		request.Request.Host, request.TLS = settings.URL.Hostname(), settings.URL.Scheme == "https"
	}
	for _, replica := range v.replicas {
		request.Replicas = append(request.Replicas, probe.Address{Namespace: v.backend.Name().Namespace, Pod: replica.Pod, Port: replica.Port})
	}
	if v.goesThroughController() {
		request.Controller = v.way.controller.replicas
	}
	return request
}

func (v *visit) goesThroughController() bool {
	k := v.way.controller
	if k == nil || len(k.replicas) == 0 || v.delivery.Protocol == probe.TCP || v.way.Unready || v.delivery.Indirect || v.choice.indirect {
		return false
	}
	limit, _ := v.State.NamespaceProbeLimit(k.namespace)
	if limit.Restriction != refs.Unrestricted {
		v.Note("No request went through the controller, since %s.", limit.Cause)
		return false
	}
	return true
}

// withServiceHints adds what the Service says of TLS. Controllers differ in which of these they follow.
func withServiceHints(fromReferrer trace.BackendTLS, backend *trace.Backend) trace.BackendTLS {
	if backend.Service.MentionsTLS || suggestsTLS(backend.Port) {
		return max(fromReferrer, trace.MaybeTLSBackend)
	}
	return fromReferrer
}

func suggestsTLS(port corev1.ServicePort) bool {
	protocol := strings.ToLower(ptr.Deref(port.AppProtocol, ""))
	secure := []string{"https", "tls", "http2", "kubernetes.io/wss"}
	return port.Port == 443 || strings.HasPrefix(port.Name, "https") || slices.Contains(secure, protocol)
}

// combine gives the result the worst finding of its visits. Its evidence is the best that any of them had.
func (c *Checker) combine(result trace.Result, visits []*visit) trace.Result {
	var shown *judgement
	working := false
	for _, v := range visits {
		j := v.judge()
		if result.Evidence != finding.EndToEnd && j.evidence != "" {
			result.Evidence = j.evidence
		}
		if j.secured {
			result.SecuredHosts = append(result.SecuredHosts, v.way.Host)
		}
		if j.skipped.Throttled() {
			result.Skipped.Replica = j.skipped
		}
		working = working || (j.finding == nil && j.evidence == finding.EndToEnd)
		if shown == nil || trace.Worse(shown.finding, j.finding) != shown.finding {
			shown = j
		}
		if result.Trail != nil {
			result.Trail.After = append(result.Trail.After, j.requestHops()...)
		}
	}
	if shown == nil {
		return result
	}
	result.Finding = shown.finding
	if working && shown.finding.Is(finding.Broken) {
		result.Finding = shown.finding.WithVerdict(finding.Degraded)
	}
	if result.Trail != nil {
		result.Trail.Probed = shown.probedReplicas()
	}
	return result
}
