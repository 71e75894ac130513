package scenario

import (
	"bytes"
	"crypto/x509"
	"crypto/x509/pkix"
	"io"
	"net/http"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

var madeUpObjects = []row{{
	name: "fails-on-made-up", kinds: admitters, about: "The handler answers 500 to made-up objects only, and no real one exists.",
	setup: failsOnMadeUp,
	truth: works, want: unverified(finding.BadResponse).naming("no real object"),
}, {
	name: "fails-on-made-up-url", kinds: validating, about: "The same handler is outside the cluster.",
	setup: all(failsOnMadeUp, byURL),
	truth: works, want: unverified().naming("no real object"),
}, {
	name: "real-object-created", kinds: admitters,
	about: "The handler answers 500 to made-up objects only, sees creates, and a real object exists.",
	setup: all(failsOnMadeUp, storedSample),
	truth: works, want: proven,
}, {
	name: "real-object-patched", kinds: validating,
	about: "The handler answers 500 to made-up objects only, sees updates too, and a real object exists.",
	setup: all(failsOnMadeUp, only(admissionregistrationv1.Update), func(a *lab.App) {
		rule := &a.Webhooks[0].Rules[0]
		rule.Operations = append(rule.Operations, admissionregistrationv1.Create)
	}),
	truth: works, want: proven,
}, {
	name: "unavailable", kinds: validating, about: "The handler answers 503 to everything, which no object explains.",
	setup: answering(status(http.StatusServiceUnavailable)),
	truth: fails(`unable to handle the request`), want: broken(finding.BadResponse),
}}

var namespaceSelectors = []row{{
	name: "selects-nothing", kinds: admitters, about: "No namespace has the label that the namespaceSelector asks for.",
	setup: selectsNoNamespace,
	truth: neverCalled, want: idle().naming("example.com/release"),
}, {
	name: "selects-nothing-dead", kinds: validating, about: "No namespace matches, and the port is closed.",
	setup: all(selectsNoNamespace, stopped),
	truth: neverCalled, want: idle(finding.ConnectionRefused).naming("example.com/release", "{app}-0"),
}, {
	name: "selects-nothing-cluster-scoped", kinds: validating,
	about: "No namespace matches, but the rules name a cluster-scoped kind, which the selector does not spare.",
	setup: all(selectsNoNamespace, stopped, optIn, func(a *lab.App) {
		rule := &a.Webhooks[0].Rules[0]
		rule.APIGroups, rule.Resources = []string{schedulingv1.GroupName}, []string{"priorityclasses"}
		a.Sample = &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: a.Name, Labels: a.Sample.GetLabels()}}
	}),
	truth: fails(refused), want: broken(finding.ConnectionRefused),
}}

var lateRenewals = []row{{
	name: "kyverno-not-due", kinds: validating, about: "Kyverno's certificate and CA have 20 days left, and it renews them at 15.",
	setup: issuedBy(kyvernoCA, 150*lab.Day, 20*lab.Day),
	truth: works, want: proven,
}, {
	name: "kyverno-overdue", kinds: validating, about: "Kyverno's certificate and CA have 10 days left.",
	setup: issuedBy(kyvernoCA, 150*lab.Day, 10*lab.Day),
	truth: works, want: atRisk(finding.CertificateExpiring),
}, {
	name: "eck-not-due", kinds: validating, about: "Elastic's operator has a certificate with 2 days left, and renews it on the last.",
	setup: issuedBy(pkix.Name{CommonName: "elastic-webhook-ca"}, 365*lab.Day, 2*lab.Day),
	truth: works, want: proven,
}, {
	name: "olm-not-due", kinds: calledByAPI,
	about: "A certificate from the Operator Lifecycle Manager has 2 days left, and is renewed on the last.",
	setup: issuedBy(olmCA, 730*lab.Day, 2*lab.Day),
	truth: works, want: proven,
}, {
	name: "olm-overdue", kinds: validating, about: "A certificate from the Operator Lifecycle Manager has 10 hours left.",
	setup: issuedBy(olmCA, 730*lab.Day, 10*time.Hour),
	truth: works, want: atRisk(finding.CertificateExpiring),
}}

var (
	kyvernoCA = pkix.Name{CommonName: "*.kyverno.svc"}
	olmCA     = pkix.Name{CommonName: "olm-selfsigned-1f2e3d", Organization: []string{"Red Hat, Inc."}}
)

// issuedBy gives the app a CA of that name, and a certificate that ends with it.
func issuedBy(name pkix.Name, life, left time.Duration) edit {
	valid := lab.Valid(left-life, left)
	named := func(c *x509.Certificate) { c.Subject = name; valid(c) }
	return all(signedByCA(named), issued(valid))
}

// failsOnMadeUp is a handler that looks an object's account up, and answers 500 if there is none.
func failsOnMadeUp(a *lab.App) {
	usual := last(a).Handler
	last(a).Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		review, _ := io.ReadAll(r.Body)
		if bytes.Contains(review, []byte("plumb-probe")) {
			http.Error(w, "no such account", http.StatusInternalServerError)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(review))
		usual.ServeHTTP(w, r)
	})
}

// storedSample puts a real object in an admission webhook's namespace. A CRD has one anyway.
func storedSample(a *lab.App) {
	if a.Kind != lab.Conversion {
		a.Extra = append(a.Extra, &corev1.ConfigMap{ObjectMeta: a.Meta("stored")})
	}
}

// selectsNoNamespace also leaves the rule's scope open, as most charts do.
func selectsNoNamespace(a *lab.App) {
	a.Webhooks[0].Rules[0].Scope = nil
	a.Webhooks[0].NamespaceSelector = &metav1.LabelSelector{
		MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "example.com/release", Operator: metav1.LabelSelectorOpExists}},
	}
}
