//go:build interop

package interop

import (
	"context"
	"crypto/tls"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

const (
	operatorHost = "widgets-webhook-service.widgets.svc"
	widgetCRD    = "crd/widgets.widgets.example.com"
	storedWidget = `{"apiVersion":"widgets.example.com/v1","kind":"Widget","metadata":{"name":"stored","namespace":"default"},"spec":{"size":"2x3"}}`
)

var operatorCA = lab.NewCA("widgets")

// operator needs cert-manager, whose cainjector fills in its three bundles.
func operator(t *testing.T) *backend {
	return &backend{
		namespace: "widgets", manifests: testdata(t, "operator.yaml"),
		referrers: []string{"mutatingwebhookconfiguration/widgets", "validatingwebhookconfiguration/widgets", widgetCRD},
		issue:     func(t *testing.T) { issueOperatorCertificate(t) },
		request: func(ctx context.Context) error {
			if _, err := dryRun(ctx, "widgets.example.com/v1", "Widget", "widgets", `{"size":"1x1","color":"plaid"}`); denied(err) != nil {
				return denied(err)
			}
			created, err := dryRun(ctx, "widgets.example.com/v2", "Widget", "widgets", `{"width":4,"height":5}`)
			if err != nil {
				return err
			}
			return contains(created, `"color":"grey"`, `"width":4`)
		},
	}
}

// issueOperatorCertificate does the part of cert-manager's controller.
func issueOperatorCertificate(t *testing.T, options ...lab.CertOption) {
	t.Helper()
	secret := tlsSecret("widgets", "webhook-server-cert", operatorCA.Issue(append(options, lab.For(operatorHost))...))
	putSecret(t, secret.WithData(map[string][]byte{"ca.crt": operatorCA.PEM()}).WithAnnotations(map[string]string{"cert-manager.io/certificate-name": "serving-cert"}))
}

func tlsSecret(namespace, name string, certificate *tls.Certificate) *corev1apply.SecretApplyConfiguration {
	return corev1apply.Secret(name, namespace).WithType(corev1.SecretTypeTLS).
		WithData(map[string][]byte{corev1.TLSCertKey: lab.CertificatePEM(certificate), corev1.TLSPrivateKeyKey: lab.KeyPEM(certificate)})
}

func putSecret(t *testing.T, secret *corev1apply.SecretApplyConfiguration) {
	t.Helper()
	_, err := cluster.Client.CoreV1().Secrets(*secret.Namespace).Apply(t.Context(), secret, metav1.ApplyOptions{FieldManager: "issuer"})
	must(t, err)
}

func testOperator(t *testing.T) {
	certManager(t).install(t)
	b := operator(t).install(t)
	apply(t, storedWidget)
	b.suffersEach(t, []fault{
		{
			name: "readiness tests another port than the webhook's",
			cause: func(t *testing.T) func() {
				b.kubectl(t, "set", "env", "deployment/widgets", "ENABLE_WEBHOOKS=false")
				return func() { b.kubectl(t, "set", "env", "deployment/widgets", "ENABLE_WEBHOOKS-") }
			},
			fails: "connection refused", verdict: finding.Broken, reason: finding.ConnectionRefused, says: []string{"another port, 8081"},
			also: explained(finding.ConnectionRefused),
		},
		{
			name: "one replica of two has not opened its port",
			cause: func(t *testing.T) func() {
				return b.twin(t, "widgets", func(pod *corev1.PodTemplateSpec) {
					pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "ENABLE_WEBHOOKS", Value: "false"}}
				})
			},
			fails: "connection refused", verdict: finding.Degraded, reason: finding.ConnectionRefused, says: []string{"1 of 2", "widgets-twin"},
		},
		{
			// No reference changes when this is fixed: the kubelet writes the files, and the watcher loads them.
			name: "the Secret is renewed and the expired certificate is still served",
			cause: func(t *testing.T) func() {
				issueOperatorCertificate(t, lab.Valid(-lab.Day, -time.Minute))
				b.restart(t, "widgets")
				issueOperatorCertificate(t)
				// The kubelet gets to it within 90 s, or when the pod changes.
				return func() { b.kubectl(t, "annotate", "pods", "--all", "example.com/renewed=true") }
			},
			fails: "certificate has expired", verdict: finding.Broken, reason: finding.CertificateExpired, says: []string{"rollout restart deployment/widgets"},
		},
		{
			name: "a firewall drops the control plane's packets", referrer: "mutatingwebhookconfiguration/widgets",
			cause: func(t *testing.T) func() {
				ip := b.podIP(t)
				must(t, cluster.Block(t.Context(), ip))
				return func() { must(t, cluster.Unblock(t.Context(), ip)) }
			},
			fails: "deadline exceeded|Client.Timeout", verdict: finding.Broken, reason: finding.UnreachableFromAPIServer, says: []string{"port 9443"},
		},
		{
			name: "the path is of another version of the operator",
			cause: func(t *testing.T) func() {
				return b.replace(t, "validatingwebhookconfiguration/widgets", "/webhooks/0/clientConfig/service/path", `"/validate"`, `"/validate-widgets-example-com-v1-widget"`)
			},
			fails: "could not find the requested resource", verdict: finding.Broken, reason: finding.PathNotFound,
		},
		{
			name: "the CRD keeps the scaffold's namespace",
			cause: func(t *testing.T) func() {
				return b.replace(t, widgetCRD, "/spec/conversion/webhook/clientConfig/service/namespace", `"system"`, `"widgets"`)
			},
			fails: `conversion webhook for .* service "widgets-webhook-service" not found`, verdict: finding.Broken, reason: finding.ServiceNotFound,
			says: []string{"widgets/widgets-webhook-service"}, also: explained(finding.ServiceNotFound),
		},
		{
			name: "the operator is removed before its objects",
			cause: func(t *testing.T) func() {
				createNamespace(t, "old-team")
				apply(t, edit(t, storedWidget, `"default"`, `"old-team","finalizers":["widgets.example.com/cleanup"]`))
				impact := plumb(t, "impact", "deployment/widgets", "-n", b.namespace)
				impact.report(t, 1)
				must(t, contains(impact.Finish().Stdout, "old-team"))
				b.kubectl(t, "delete", "deployment/widgets", "service/widgets-webhook-service")
				kubectl(t, "delete", "namespace/old-team", "--wait=false")
				return func() { b.start(t) }
			},
			fails: `service "widgets-webhook-service" not found`, verdict: finding.Broken, reason: finding.ServiceNotFound,
			also: func(t *testing.T, _ error) {
				release := cluster.Laptop(t.Context(), "kubectl", "patch", "widgets.v1.widgets.example.com/stored", "-n", "old-team", "--type=merge", `--patch={"metadata":{"finalizers":null}}`)
				said, _ := release.CombinedOutput()
				must(t, contains(string(said), "failed calling webhook"))
				awaitStuck(t, "old-team", corev1.NamespaceDeletionContentFailure)
				must(t, contains(describe(plumb(t, "why", "namespace/old-team").report(t, 1)), "widgets", string(finding.ServiceNotFound)))
			},
		},
	})
	kubectl(t, "patch", "widget/stored", "-n", "old-team", "--type=merge", `--patch={"metadata":{"finalizers":null}}`)
	kubectl(t, "delete", "widget/stored")
	t.Run("the example Job", func(t *testing.T) { testWaitJob(t, b) })
	t.Run("cold installs", b.coldInstalls)
}
