package e2e

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

// rotation is a CA rotation that did not reach the caBundle, the served certificate, or either.
type rotation struct {
	name                 string
	kind                 lab.Kind
	newBundle, newServed bool
	// source is where the objects show the new certificate or its CA.
	source rotationSource
	// wantPatch and wantRestart are the commands that the fix needs, and it must have no other.
	wantPatch, wantRestart bool
}

type rotationSource int

const (
	datesOnly rotationSource = iota
	mountedSecret
	certgenSecret
	injectorSecret
	servedChain
)

func TestThePrintedFixRepairsAnUntrustedCertificate(t *testing.T) {
	cases := []rotation{
		{name: "stale-bundle", kind: lab.Validating, newServed: true, source: mountedSecret, wantPatch: true},
		{name: "stale-bundle-api", kind: lab.APIService, newServed: true, source: mountedSecret, wantPatch: true},
		{name: "stale-bundle-crd", kind: lab.Conversion, newServed: true, source: mountedSecret, wantPatch: true},
		{name: "stale-bundle-certgen", kind: lab.Mutating, newServed: true, source: certgenSecret, wantPatch: true},
		{name: "stale-bundle-injector", kind: lab.Validating, newServed: true, source: injectorSecret, wantPatch: true},
		{name: "stale-bundle-chain", kind: lab.Validating, newServed: true, source: servedChain, wantPatch: true},
		{name: "stale-pod", kind: lab.Validating, newBundle: true, source: mountedSecret, wantRestart: true},
		{name: "stale-pod-injector", kind: lab.Validating, newBundle: true, source: injectorSecret, wantRestart: true},
		{name: "stale-pod-dates", kind: lab.Validating, newBundle: true, source: datesOnly, wantRestart: true},
		{name: "stale-both", kind: lab.Validating, source: mountedSecret, wantPatch: true, wantRestart: true},
	}
	apps, renewed := make([]*lab.App, len(cases)), make([]*tls.Certificate, len(cases))
	for i, c := range cases {
		apps[i], renewed[i] = c.plan(t)
	}
	installApps(t, apps...)
	for _, app := range apps {
		confirmFailing(t, app, "unknown authority")
	}
	// So many pods and Secrets are read in lists, and the pod of one app by name.
	report := plumb(t, "check", "-o", "json").ExpectExit(t, 1).Report(t)
	if alone := worstFor(t, checkOne(t, apps[0]), apps[0]); alone.Fix != worstFor(t, report, apps[0]).Fix {
		t.Errorf("checked alone, it gets another fix: %s", alone.Fix)
	}

	for i, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			app := apps[i]
			got := worstFor(t, report, app)
			_, commands, _ := strings.Cut(got.Fix, "\n")
			patches, restarts := strings.Contains(commands, " patch "), strings.Contains(commands, " restart ")
			if got.Reason != finding.CertificateUntrusted || patches != c.wantPatch || restarts != c.wantRestart {
				t.Fatalf("want a patch: %t, a restart: %t; got %s", c.wantPatch, c.wantRestart, describe(got))
			}
			inShell(t, t.TempDir(), commands).ExpectExit(t, 0)

			// The lab runs no workloads, so the test does what a restart would.
			owner := &appsv1.DaemonSet{ObjectMeta: app.Meta(app.Name)}
			must(t, cluster.Get(t.Context(), owner))
			if owner.Spec.Template.Annotations["kubectl.kubernetes.io/restartedAt"] != "" {
				app.Replicas[0].SetCertificate(renewed[i])
			}
			must(t, lab.Eventually(t.Context(), func(ctx context.Context) error {
				// Discovery catches up with a repaired API only after a minute.
				if err := app.Call(ctx); !errors.Is(err, lab.ErrStaleDiscovery) {
					return err
				}
				return nil
			}))
		})
	}
}

// plan returns the app, and the certificate that its pod would load at a restart.
func (c rotation) plan(t *testing.T) (*lab.App, *tls.Certificate) {
	app := cluster.NewApp(c.name, c.kind)
	replica := app.Replicas[0]
	next := lab.NewCA("next", lab.Valid(-time.Hour, 3650*lab.Day))
	renewed := next.Issue(lab.For(app.Host()), lab.Valid(-time.Hour, 365*lab.Day))
	switch {
	case c.newBundle:
		app.Ref.CABundle = next.PEM()
	case c.newServed:
		replica.SetCertificate(renewed)
	default:
		app.Ref.CABundle = lab.NewCA("first").PEM()
	}

	secret := &corev1.Secret{ObjectMeta: app.Meta("certs")}
	mount := []corev1.Volume{{Name: "certs", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret.Name}}}}
	switch c.source {
	case mountedSecret:
		secret.Type, replica.Pod.Spec.Volumes = corev1.SecretTypeTLS, mount
		secret.Data = map[string][]byte{"tls.crt": lab.CertificatePEM(renewed), "tls.key": lab.KeyPEM(renewed), "ca.crt": next.PEM()}
	case certgenSecret:
		replica.Pod.Spec.Volumes = mount
		secret.Data = map[string][]byte{"cert": lab.CertificatePEM(renewed), "key": lab.KeyPEM(renewed), "ca": next.PEM()}
	case injectorSecret:
		app.Annotations = map[string]string{"cert-manager.io/inject-ca-from-secret": app.Name + "/" + secret.Name}
		secret.Data = map[string][]byte{"ca.crt": next.PEM()}
	case servedChain:
		root, _ := pem.Decode(next.PEM())
		renewed.Certificate = append(renewed.Certificate, root.Bytes)
	case datesOnly:
	}

	deployment := deploymentOf(app, 1).Spec
	owner := &appsv1.DaemonSet{
		ObjectMeta: app.Meta(app.Name), Spec: appsv1.DaemonSetSpec{Selector: deployment.Selector, Template: deployment.Template},
	}
	removeAfter(t, app)
	must(t, app.Create(t.Context(), secret, owner))
	must(t, cluster.Get(t.Context(), owner))
	replica.Pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind("DaemonSet"))}
	return app, renewed
}
