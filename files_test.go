package plumb_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

const backend = `apiVersion: apps/v1
kind: Deployment
metadata: {name: policy}
spec:
  template:
    metadata:
      labels: {app: policy, version: v1}
    spec:
      containers: [{name: server, ports: [{name: https, containerPort: 8443}]}]
      volumes: [{name: tls, secret: {secretName: policy-tls}}]
---
apiVersion: v1
kind: Service
metadata: {name: policy}
spec:
  selector: {app: policy}
  ports: [{port: 443, targetPort: https}]
---
`

const webhook = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: policy, annotations: {}}
webhooks:
- name: policy.example.com
  rules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [widgets]}]
  clientConfig:
    service: {namespace: prod, name: policy}
    caBundle: BUNDLE
---
`

const ingress = `apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: site}
spec:
  defaultBackend: {service: {name: policy, port: {number: 443}}}
  tls: []
---
`

const certificate = `apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: serving}
spec: {secretName: policy-tls, dnsNames: [policy.prod.svc]}
---
`

// bystanders have the app's labels, as a chart's test and its migration often do.
const bystanders = `apiVersion: v1
kind: Pod
metadata: {name: test-connection, labels: {app: policy}, annotations: {helm.sh/hook: test}}
spec: {containers: [{name: wget}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec: {template: {metadata: {labels: {app: policy}}, spec: {containers: [{name: migrate}]}}}
---
`

func encoded(data []byte) string { return base64.StdEncoding.EncodeToString(data) }

func secret(ca *lab.CA, options ...lab.CertOption) string {
	pair := ca.Issue(options...)
	return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: policy-tls}\ndata: {tls.crt: %s}\nstringData: {tls.key: %q}\n---\n",
		encoded(lab.CertificatePEM(pair)), lab.KeyPEM(pair))
}

func TestCheckFiles(t *testing.T) {
	ca := lab.NewCA("policy")
	host := lab.For("policy.prod.svc")
	const inject, annotations = "annotations: {cert-manager.io/inject-ca-from: prod/serving}", "annotations: {}"
	for name, c := range map[string]struct {
		files   string
		edits   []string
		verdict finding.Verdict
		reason  finding.Reason
		says    string
	}{
		"complete": {files: webhook + secret(ca, host), verdict: finding.Healthy},
		"Service missing": {
			webhook, []string{"prod, name: policy}", "prod, name: polcy}"},
			finding.Broken, finding.ServiceNotFound, "prod/policy",
		},
		"default port missing": {webhook, []string{"port: 443", "port: 8443"}, finding.Broken, finding.ServicePortNotFound, "8443"},
		"selector typo": {
			webhook, []string{"selector: {app: policy}", "selector: {app: polciy}"},
			finding.Broken, finding.SelectorMatchesNoPods, "app=policy",
		},
		"operator's pods": {
			webhook, []string{"selector: {app: policy}", "selector: {app: database}"},
			finding.Unverified, finding.SelectorMatchesNoPods, "operator",
		},
		"next version's pods": {
			webhook, []string{"selector: {app: policy}", "selector: {app: policy, version: v2}"},
			finding.Unverified, finding.SelectorMatchesNoPods, "",
		},
		"label set at run": {
			webhook, []string{"selector: {app: policy}", "selector: {app: policy, leader: 'true'}"},
			finding.Unverified, finding.SelectorMatchesNoPods, "",
		},
		"port name undeclared": {
			webhook, []string{"targetPort: https", "targetPort: webhook"},
			finding.Broken, finding.TargetPortNotFound, "8443 (https)",
		},
		"webhook at zero": {
			webhook, []string{"spec:\n  template:", "spec:\n  replicas: 0\n  template:"},
			finding.Broken, finding.ScaledToZero, "",
		},
		"site at zero": {
			ingress, []string{"spec:\n  template:", "spec:\n  replicas: 0\n  template:"},
			finding.Idle, finding.ScaledToZero, "",
		},
		"at zero, with a test": {
			ingress + bystanders, []string{"spec:\n  template:", "spec:\n  replicas: 0\n  template:"},
			finding.Idle, finding.ScaledToZero, "",
		},
		"label typo, with a test": {
			ingress + bystanders, []string{"labels: {app: policy, ", "labels: {app: polciy, ", "targetPort: https", "targetPort: 8443"},
			finding.Broken, finding.SelectorMatchesNoPods, "app=polciy",
		},
		"StatefulSet's pod": {
			ingress, []string{"kind: Deployment", "kind: StatefulSet",
				"selector: {app: policy}", "selector: {statefulset.kubernetes.io/pod-name: policy-0}"},
			finding.Healthy, "", "",
		},
		"DaemonSet": {ingress, []string{"kind: Deployment", "kind: DaemonSet"}, finding.Healthy, "", ""},
		"own Endpoints": {
			ingress + "apiVersion: v1\nkind: Endpoints\nmetadata: {name: policy}\nsubsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 1}]}]",
			[]string{"  selector: {app: policy}\n", ""}, finding.Healthy, "", "",
		},
		"endpoints to come": {ingress, []string{"  selector: {app: policy}\n", ""}, finding.Unverified, finding.NoEndpoints, ""},

		"bundle to come":     {webhook, []string{"BUNDLE", `""`}, finding.Unverified, finding.CABundleMissing, ""},
		"bundle placeholder": {webhook, []string{"BUNDLE", "Cg=="}, finding.Unverified, finding.CABundleMissing, ""},
		"bundle garbage":     {webhook, []string{"BUNDLE", encoded([]byte("garbage"))}, finding.Broken, finding.CABundleInvalid, ""},
		"another CA":         {webhook + secret(lab.NewCA("other"), host), nil, finding.Broken, finding.CertificateUntrusted, "policy-tls"},
		"another name": {
			webhook + secret(ca, lab.For("policy.test.svc")), nil,
			finding.Broken, finding.CertificateNameMismatch, "policy.test.svc",
		},
		"expired": {
			webhook + secret(ca, host, lab.Valid(-9*lab.Day, -lab.Day)), nil,
			finding.Broken, finding.CertificateExpired, "",
		},
		"injected": {
			webhook + certificate, []string{annotations, inject},
			finding.Unverified, finding.CABundleMissing, "prod/serving",
		},
		"injected for another name": {
			webhook + certificate, []string{annotations, inject, "[policy.prod.svc]", "[policy.prod.svc.cluster.local]"},
			finding.Broken, finding.CertificateNameMismatch, "Certificate serving",
		},
		"injected from a typo": {
			webhook + certificate, []string{annotations, inject, "{name: serving}", "{name: serving-cert}"},
			finding.Broken, finding.CABundleMissing, "prod/serving",
		},

		"class to come": {
			ingress, []string{"tls: []", "ingressClassName: public"},
			finding.Unverified, finding.IngressClassNotFound, "",
		},
		"site's Secret later": {
			ingress, []string{"tls: []", "tls: [{hosts: [a.example.com], secretName: later}]"},
			finding.Unverified, finding.SecretNotFound, "",
		},
		"site's Certificate": {
			ingress + certificate, []string{"tls: []", "tls: [{hosts: [a.example.com], secretName: policy-tls}]"},
			finding.Broken, finding.CertificateNameMismatch, "a.example.com",
		},
		"site's Secret is off": {
			ingress + secret(ca, host), []string{"tls: []", "tls: [{hosts: [a.example.com], secretName: policy-tls}]"},
			finding.Broken, finding.CertificateNameMismatch, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			files := backend + c.files
			for i := 0; i < len(c.edits); i += 2 {
				if !strings.Contains(files, c.edits[i]) {
					t.Fatalf("nothing to edit: %q", c.edits[i])
				}
				files = strings.Replace(files, c.edits[i], c.edits[i+1], 1)
			}
			got := worstOf(t, strings.Replace(files, "BUNDLE", encoded(ca.PEM()), 1), "prod")
			if got.Verdict != c.verdict || got.Reason != c.reason || !strings.Contains(got.Message, c.says) {
				t.Errorf("want %s %s saying %q, got %s %s: %s", c.verdict, c.reason, c.says, got.Verdict, got.Reason, got.Message)
			}
			if strings.Contains(got.Fix, "kubectl") {
				t.Errorf("a file's fix has a command for a cluster: %s", got.Fix)
			}
		})
	}
}

func worstOf(t *testing.T, files, namespace string) (worst finding.Result) {
	t.Helper()
	input := plumb.Files{Paths: []string{"-"}, Stdin: strings.NewReader(files)}
	report, err := plumb.CheckFiles(t.Context(), nil, input, plumb.Options{Namespace: namespace})
	if err != nil {
		t.Fatal(err)
	}
	for _, result := range report.Results {
		if result.Verdict.Compare(worst.Verdict) > 0 {
			worst = result
		}
	}
	return worst
}

func TestANameFromAFileStaysText(t *testing.T) {
	got := worstOf(t, strings.Replace(ingress, "{name: site}", `{name: "a\e[2J\n::error::x", namespace: "b\e[2J"}`, 1), "")
	if all := fmt.Sprint(got.Namespace, got.Name, got.Message, got.Path); got.Verdict != finding.Broken || strings.ContainsAny(all, "\x1b\n") {
		t.Errorf("%s: %q", got.Verdict, all)
	}
}

func TestFilesWithoutANamespace(t *testing.T) {
	files := backend + strings.Replace(webhook, "BUNDLE", `""`, 1)
	if got := worstOf(t, files, ""); got.Verdict != finding.Unverified || !strings.Contains(got.Fix, "-n prod") {
		t.Errorf("with no namespace chosen: %+v", got)
	}
	placed := strings.ReplaceAll(backend, "{name: policy}\n", "{name: policy, namespace: prod}\n") + ingress
	if got := worstOf(t, placed, ""); got.Verdict != finding.Unverified || !strings.Contains(got.Fix, "-n prod") {
		t.Errorf("with none chosen for the Ingress: %+v", got)
	}
	got := worstOf(t, files, "test")
	if got.Verdict != finding.Broken || got.Reason != finding.ServiceNotFound || got.File != "stdin" || got.Line != 25 || got.Column != 3 {
		t.Errorf("in the wrong namespace: %+v", got)
	}
}
