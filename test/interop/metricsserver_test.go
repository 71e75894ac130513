//go:build interop

package interop

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

const metricsAPI = "apiservice/v1beta1.metrics.k8s.io"

// metricsServer is the project's release manifests, scraping as often as it may: it is ready after two scrapes.
func metricsServer(t *testing.T) *backend {
	manifests := kubectl(t, "kustomize", filepath.Join(sources[metricsServerProject], "manifests/overlays/release"))
	manifests = edit(t, manifests, "registry.k8s.io/metrics-server/metrics-server:v0.8.1", image("metrics-server"))
	manifests = edit(t, manifests, "--metric-resolution=15s", "--metric-resolution=10s\n        - --kubelet-request-timeout=9s")
	const indent = "\n          "
	manifests = edit(t, manifests, "initialDelaySeconds: 20"+indent+"periodSeconds: 10", "periodSeconds: 1"+indent+"timeoutSeconds: 10")
	// An administrator would not do: the backend lets system:masters in without asking the API server.
	listNodes := rbacv1.PolicyRule{APIGroups: []string{"metrics.k8s.io"}, Resources: []string{"nodes"}, Verbs: []string{"list"}}
	user, err := cluster.NewUser(t.Context(), "top", lab.Grant{Rules: []rbacv1.PolicyRule{listNodes}})
	must(t, err)
	user.Config.QPS = -1
	client, err := kubernetes.NewForConfig(user.Config)
	must(t, err)
	return &backend{
		namespace: "kube-system", referrers: []string{metricsAPI},
		manifests: manifests,
		request: func(ctx context.Context) error {
			usage, err := client.RESTClient().Get().AbsPath("/apis/metrics.k8s.io/v1beta1/nodes").MaxRetries(0).DoRaw(ctx)
			if err != nil {
				return fmt.Errorf("%w: %s", err, usage)
			}
			// The list may be empty: it is ready with two samples of any pod, which can come before those of the node.
			return contains(string(usage), `"NodeMetricsList"`)
		},
	}
}

func TestMetricsServer(t *testing.T) {
	t.Parallel()
	b := metricsServer(t).install(t)
	// It starts now, behind a Service of its own, since it takes ten seconds to be ready.
	removeTwin := b.twin(t, "metrics-server", func(pod *corev1.PodTemplateSpec) {
		pod.Labels["k8s-app"] = "distrustful"
		pod.Spec.Containers[0].Args = append(pod.Spec.Containers[0].Args, "--authentication-skip-lookup")
	})
	b.kubectl(t, "expose", "deployment/metrics-server-twin", "--port=443", "--target-port=https")

	b.suffersEach(t, []fault{
		{
			name: "it may not ask who is allowed",
			cause: func(t *testing.T) func() {
				kubectl(t, "delete", "clusterrolebinding/metrics-server:system:auth-delegator")
				return func() { b.start(t) }
			},
			fails: "subjectaccessreviews", verdict: finding.Broken, reason: finding.DiscoveryFailed, says: []string{"system:auth-delegator"},
		},
		{
			name: "it does not trust the aggregator",
			cause: func(t *testing.T) func() {
				return b.replace(t, metricsAPI, "/spec/service/name", `"metrics-server-twin"`, `"metrics-server"`)
			},
			fails: "system:anonymous|service unavailable", verdict: finding.Broken, reason: finding.DiscoveryFailed, says: []string{"403", "requestheader"},
		},
		{
			name: "the named targetPort is not the pod's",
			cause: func(t *testing.T) func() {
				return b.replace(t, "service/metrics-server", "/spec/ports/0/targetPort", `"main-port"`, `"https"`)
			},
			fails: "service unavailable", verdict: finding.Broken, reason: finding.TargetPortNotFound, says: []string{"https"},
			also: explained(finding.TargetPortNotFound),
		},
		{
			name: "its own certificate is verified",
			cause: func(t *testing.T) func() {
				return b.replace(t, metricsAPI, "/spec/insecureSkipTLSVerify", "false", "true")
			},
			fails: "x509|service unavailable", verdict: finding.Broken, reason: finding.CABundleMissing, says: []string{"for localhost", "insecureSkipTLSVerify"},
		},
		{
			name: "it is removed and its APIService is left",
			cause: func(t *testing.T) func() {
				removeTwin()
				b.kubectl(t, "delete", "deployment/metrics-server", "service/metrics-server", "service/metrics-server-twin")
				createNamespace(t, "stuck")
				kubectl(t, "delete", "namespace/stuck", "--wait=false")
				return func() { b.start(t) }
			},
			fails: "service unavailable", verdict: finding.Broken, reason: finding.ServiceNotFound, says: []string{"delete"},
			also: func(t *testing.T, _ error) {
				awaitStuck(t, "stuck", corev1.NamespaceDeletionDiscoveryFailure)
				must(t, contains(describe(plumb(t, "why", "namespace/stuck").report(t, 1)), "v1beta1.metrics.k8s.io", string(finding.ServiceNotFound)))
			},
		},
	})
	t.Run("cold installs", b.coldInstalls)
}
