//go:build interop

package interop

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeplumb/plumb/finding"
)

// TestWebhooks takes two backends in turn, since the operator needs cert-manager to work.
func TestWebhooks(t *testing.T) {
	t.Parallel()
	t.Run("cert-manager", testCertManager)
	t.Run("operator", testOperator)
}

// certManager is the project's Helm chart, without the controller. The CRDs are installed apart, as its docs allow.
func certManager(t *testing.T) *backend {
	source := sources[certManagerProject]
	kubectl(t, "apply", "--server-side", "--validate=false", "-f", filepath.Join(source, "deploy/crds"))
	manifests := onLaptop(t, "", "helm", "template", "cert-manager", filepath.Join(source, "deploy/charts/cert-manager"),
		"--namespace=cert-manager", "--values=testdata/cert-manager.yaml")

	_, key, err := ed25519.GenerateKey(rand.Reader)
	must(t, err)
	der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{DNSNames: []string{"example.com"}}, key)
	must(t, err)
	csr := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}))
	return &backend{
		namespace: "cert-manager", manifests: manifests,
		referrers: []string{"validatingwebhookconfiguration/cert-manager-webhook", "mutatingwebhookconfiguration/cert-manager-webhook"},
		// Only the mutating webhook fills in the user, and only the validating one refuses an empty Issuer.
		request: func(ctx context.Context) error {
			created, err := dryRun(ctx, "cert-manager.io/v1", "CertificateRequest", "certificaterequests", `{"request":"`+csr+`","issuerRef":{"name":"any"}}`)
			if err != nil {
				return err
			}
			if err := contains(created, `"username":"admin"`); err != nil {
				return err
			}
			_, err = dryRun(ctx, "cert-manager.io/v1", "Issuer", "issuers", "{}")
			return denied(err)
		},
	}
}

// dryRun creates an object with this spec, and returns it as it would be stored.
func dryRun(ctx context.Context, apiVersion, kind, plural, spec string) (string, error) {
	object := fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,"metadata":{"name":"trial"},"spec":%s}`, apiVersion, kind, spec)
	result := cluster.Client.CoreV1().RESTClient().Post().AbsPath("/apis", apiVersion, "namespaces/default", plural).Param("dryRun", metav1.DryRunAll).
		SetHeader("Content-Type", runtime.ContentTypeJSON).SetHeader("Accept", runtime.ContentTypeJSON).MaxRetries(0).Body(object).Do(ctx)
	created, _ := result.Raw()
	return string(created), result.Error()
}

func denied(err error) error { return contains(fmt.Sprint(err), "denied the request") }

func testCertManager(t *testing.T) {
	b := certManager(t).install(t)
	const validating, webhook, injector = "validatingwebhookconfiguration/cert-manager-webhook", "cert-manager-webhook", "deployment/cert-manager-cainjector"
	stopInjector := func(t *testing.T) (start func()) {
		b.kubectl(t, "scale", injector, "--replicas=0")
		b.settle(t)
		return func() { b.kubectl(t, "scale", injector, "--replicas=1") }
	}
	b.suffersEach(t, []fault{
		{
			name: "cainjector has not run yet",
			cause: func(t *testing.T) func() {
				start := stopInjector(t)
				for _, referrer := range b.referrers {
					b.replace(t, referrer, "/webhooks/0/clientConfig/caBundle", "null", "")
				}
				return start
			},
			fails: "unknown authority", verdict: finding.Broken, reason: finding.CABundleMissing, says: []string{"cert-manager"},
			also: explained(finding.CABundleMissing),
		},
		{
			name: "the bundle is overwritten while cainjector is down",
			cause: func(t *testing.T) func() {
				start := stopInjector(t)
				b.replace(t, validating, "/webhooks/0/clientConfig/caBundle", `"Cg=="`, "")
				return start
			},
			fails: "unable to load root certificates", verdict: finding.Broken, reason: finding.CABundleInvalid,
			also: explained(finding.CABundleInvalid),
		},
		{
			name: "the CA is made anew while cainjector is down",
			cause: func(t *testing.T) func() {
				start := stopInjector(t)
				b.kubectl(t, "delete", "secret/cert-manager-webhook-ca")
				b.restart(t, webhook)
				return start
			},
			fails: "unknown authority", verdict: finding.Broken, reason: finding.CertificateUntrusted, says: []string{"the injector runs"},
		},
		{
			name: "one replica of two has its own CA",
			cause: func(t *testing.T) func() {
				b.kubectl(t, "create", "rolebinding", "own-ca", "--clusterrole=edit", "--serviceaccount=cert-manager:"+webhook)
				start := stopInjector(t)
				remove := b.twin(t, webhook, func(pod *corev1.PodTemplateSpec) {
					pod.Spec.Containers[0].Args = append(pod.Spec.Containers[0].Args, "--dynamic-serving-ca-secret-name=own-ca")
				})
				return func() { remove(); start() }
			},
			// The API server keeps a client for each caBundle.
			reconnect: func(t *testing.T) {
				configurations := cluster.Client.AdmissionregistrationV1().MutatingWebhookConfigurations()
				configuration, err := configurations.Get(t.Context(), webhook, metav1.GetOptions{})
				must(t, err)
				bundle := &configuration.Webhooks[0].ClientConfig.CABundle
				*bundle = append(*bundle, '\n')
				_, err = configurations.Update(t.Context(), configuration, metav1.UpdateOptions{})
				must(t, err)
			},
			fails: "unknown authority", verdict: finding.Degraded, reason: finding.CertificateUntrusted, says: []string{"cert-manager-webhook-twin"},
		},
		{
			name: "the certificate is for another Service",
			cause: func(t *testing.T) func() {
				const flag = `"--dynamic-serving-dns-names=%s.$(POD_NAMESPACE).svc"`
				return b.replace(t, "deployment/"+webhook, "/spec/template/spec/containers/0/args/6", fmt.Sprintf(flag, "old-name"), fmt.Sprintf(flag, webhook))
			},
			fails: "certificate is valid for", verdict: finding.Broken, reason: finding.CertificateNameMismatch, says: []string{"old-name.cert-manager.svc", "Issue the certificate"},
		},
		{
			name: "the Service leads to the metrics port",
			cause: func(t *testing.T) func() {
				undo := b.replace(t, "service/"+webhook, "/spec/ports/0/targetPort", `"http-metrics"`, `"https"`)
				b.restart(t, webhook)
				return undo
			},
			fails: "HTTP response to HTTPS client", verdict: finding.Broken, reason: finding.NotTLS, says: []string{"10250"},
		},
	})
	t.Run("cold installs", b.coldInstalls)
}
