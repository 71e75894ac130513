package ingress

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/trace"
)

// gkeBackendsAnnotation is where GKE's controller writes the health of each of the load balancer's backend services.
const gkeBackendsAnnotation = "ingress.kubernetes.io/backends"

// unhealthyGKEBackends returns the names that the annotation lists as UNHEALTHY.
func unhealthyGKEBackends(annotation string) (names []string) {
	var states map[string]string
	if annotation == "" || json.Unmarshal([]byte(annotation), &states) != nil {
		return nil
	}
	for name, health := range states {
		if health == "UNHEALTHY" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// checkLoadBalancerHealth relays a failing health check of a backend whose objects show no fault.
func checkLoadBalancerHealth(p *trace.Pass, ref *refs.Reference) *trace.Finding {
	unhealthy := detailsOf(p.Referrer).unhealthyBackends
	if len(unhealthy) == 0 || p.Referrer.FromFile() || !ref.HasService() {
		return nil
	}
	backend := p.Backend(ref)
	at := slices.IndexFunc(unhealthy, func(name string) bool { return isGKEBackend(name, backend) })
	if backend.Finding != nil || at < 0 {
		return nil
	}
	const format = "The load balancer's health check fails for Service %s: the controller lists %s as UNHEALTHY."
	const advice = "Make the pods answer the health check with 200. Its path is /, unless a readiness probe or a BackendConfig sets one"
	return trace.Broken(finding.RouteRejected, format, ref.Service, unhealthy[at]).At("health check").Relayed().
		WithFix(advice, p.DescribeReferrer())
}

// isGKEBackend reports whether the name of a backend service is that of a Service's port.
// With instance groups it is k8s-be-NODEPORT--CLUSTER. With NEGs it is k8s1-CLUSTER-NAMESPACE-NAME-PORT-HASH, with long parts cut short.
func isGKEBackend(name string, backend *trace.Backend) bool {
	if strings.HasPrefix(name+"-", fmt.Sprintf("k8s-be-%d-", backend.Port.NodePort)) {
		return true
	}
	parts := strings.Split(name, "-")
	if len(parts) < 4 {
		return false
	}
	cluster, middle, hash := parts[1], strings.Join(parts[2:len(parts)-1], "-"), parts[len(parts)-1]
	whole := []string{backend.Name().Namespace, backend.Name().Name, strconv.Itoa(int(backend.Port.Port))}
	sum := sha256.Sum256([]byte(cluster + ";" + strings.Join(whole, ";")))
	return middle == strings.Join(whole, "-") || hash == hex.EncodeToString(sum[:4])
}
