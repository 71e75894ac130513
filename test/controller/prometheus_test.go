//go:build prometheus

package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
	"github.com/kubeplumb/plumb/internal/negspec"
)

// prometheusAddress is free, since the lab has its own network.
const prometheusAddress = "127.0.0.1:9090"

// startPrometheus scrapes the controller as the Prometheus Operator would for the chart's ServiceMonitor.
func startPrometheus(t *testing.T, p *process) {
	monitor, err := helm(t.Context(), "template", chart, "--set", "monitoring.serviceMonitor=true")
	must(t, err)
	rules, err := filepath.Abs(chart + "/monitoring/alerts.yaml")
	must(t, err)
	const format = `
global: {scrape_interval: 500ms, evaluation_interval: 500ms}
rule_files: [%q]
scrape_configs:
  - {job_name: plumb, honor_labels: %t, static_configs: [{targets: [%q], labels: {namespace: %s}}]}`
	dir := t.TempDir()
	config := filepath.Join(dir, "prometheus.yaml")
	must(t, os.WriteFile(config, fmt.Appendf(nil, format, rules, strings.Contains(monitor, "honorLabels: true"), p.Metrics, home), 0o600))
	labtest.StartDaemon(t, exec.Command("prometheus",
		"--config.file="+config, "--storage.tsdb.path="+dir, "--web.listen-address="+prometheusAddress))
}

// awaitQuery waits until a query has a result.
func awaitQuery(t *testing.T, format string, args ...any) {
	t.Helper()
	query := fmt.Sprintf(format, args...)
	eventually(t, func(ctx context.Context) error {
		body, err := labtest.Fetch(ctx, prometheusAddress+"/api/v1/query?query="+url.QueryEscape(query))
		var reply struct {
			Data struct{ Result []json.RawMessage }
		}
		if err := errors.Join(err, json.Unmarshal([]byte(body), &reply)); err != nil || len(reply.Data.Result) == 0 {
			return errors.Join(err, fmt.Errorf("no result for %s", query))
		}
		return nil
	})
}

func TestPrometheusAlertsByObjectAndAnswersTheDashboard(t *testing.T) {
	isolate(t)
	ctx := t.Context()
	p := startRelease(t, "scraped", "controllers={health,apiservices},readSecrets=true")
	startPrometheus(t, p)
	dead, live := newApp(t, "dead", lab.Mutating), newApp(t, "live", lab.Validating)
	must(t, selectingByLabel(dead).CreateReferrer(ctx))
	newSet(t, "counted", v1alpha1.Managed)
	shop := newApp(t, "shop", lab.Ingress)
	certificate := shop.CA.Issue(lab.For(shop.Domain()), lab.Valid(-80*lab.Day, 2*lab.Day))
	shop.Ingress.Spec.TLS = []networkingv1.IngressTLS{{Hosts: []string{shop.Domain()}, SecretName: "tls"}}
	shop.Extra = []lab.Object{&corev1.Secret{ObjectMeta: shop.Meta("tls"), Type: corev1.SecretTypeTLS, Data: map[string][]byte{
		corev1.TLSCertKey: lab.CertificatePEM(certificate), corev1.TLSPrivateKeyKey: lab.KeyPEM(certificate),
	}}}
	install(t, live, shop)

	const expiry = "plumb_certificate_expiry_timestamp_seconds"
	awaitQuery(t, `ALERTS{alertname="PlumbReferenceBroken", name="dead", namespace=""}`)
	awaitQuery(t, `ALERTS{alertname="PlumbCertificateExpiring", kind="Ingress", namespace="shop", host=%q}`, shop.Domain())
	awaitQuery(t, `%s{namespace="shop", certificate="secret/shop/tls"} == %d`, expiry, certificate.Leaf.NotAfter.Unix())
	awaitQuery(t, `count(%s{name="live", certificate=~"serving|caBundle"} > time()) == 2`, expiry)

	annotations := map[string]string{negspec.Annotation: `{"exposed_ports":{"80":{}}}`}
	must(t, cluster.Patch(ctx, shop.Service, map[string]any{"metadata": map[string]any{"annotations": annotations}}))
	awaitQuery(t, `ALERTS{alertname="PlumbNEGBroken", namespace="shop", name="shop"}`)
	must(t, cluster.Delete(ctx, shop.Service))
	awaitQuery(t, `absent(ALERTS{alertname="PlumbNEGBroken"})`)
	awaitQuery(t, `ALERTS{alertname="PlumbRouteBroken", kind="Ingress", namespace="shop", name="shop", host=%q}`, shop.Domain())
	awaitQuery(t, `plumb_reference_unavailable_total{kind="Ingress", namespace="shop", name="shop"} == 1`)

	rules, err := os.ReadFile(chart + "/monitoring/alerts.yaml")
	must(t, err)
	for _, metric := range regexp.MustCompile(`plumb_\w+`).FindAllString(string(rules), -1) {
		awaitQuery(t, "%s", metric)
	}
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	text, err := os.ReadFile(chart + "/monitoring/dashboard.json")
	must(t, errors.Join(err, json.Unmarshal(text, &dashboard)))
	queries := 0
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			awaitQuery(t, "%s", target.Expr)
			queries++
		}
	}
	if all := strings.Count(string(text), `"expr"`); queries != all {
		t.Errorf("ran %d of the dashboard's %d queries", queries, all)
	}
}
