package e2e

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

// gatewayAPI is the Gateway API in the lab. No controller runs: the tests write each status.
type gatewayAPI struct {
	client dynamic.Interface
	crds   []*apiextensionsv1.CustomResourceDefinition
	// builtIn are the objects that do not go with the CRDs.
	builtIn []*unstructured.Unstructured
}

func newGatewayAPI(t *testing.T) *gatewayAPI {
	t.Helper()
	config := cluster.Config()
	config.QPS = -1
	client, err := dynamic.NewForConfig(config)
	must(t, err)
	g := &gatewayAPI{client: client}
	t.Cleanup(func() {
		g.uninstall(t)
		for _, object := range g.builtIn {
			must(t, cluster.Delete(context.Background(), object))
		}
	})
	return g
}

// install creates the CRDs that the module ships, each given as "plural", or as "plural/version" to serve that version alone.
func (g *gatewayAPI) install(t *testing.T, channel string, kinds ...string) {
	t.Helper()
	var plurals, versions []string
	for _, kind := range kinds {
		plural, only, _ := strings.Cut(kind, "/")
		plurals, versions = append(plurals, plural), append(versions, only)
	}
	crds, err := lab.GatewayCRDs(t.Context(), channel, plurals...)
	must(t, err)
	for i, crd := range crds {
		if versions[i] != "" {
			crd.Spec.Versions = slices.DeleteFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name != versions[i] })
			crd.Spec.Versions[0].Served, crd.Spec.Versions[0].Storage = true, true
		}
	}
	g.crds = append(g.crds, crds...)
	must(t, cluster.InstallCRDs(t.Context(), crds...))
}

func (g *gatewayAPI) uninstall(t *testing.T) {
	t.Helper()
	var group errgroup.Group
	for _, crd := range g.crds {
		group.Go(func() error { return cluster.Delete(context.Background(), crd) })
	}
	g.crds = nil
	must(t, group.Wait())
	must(t, lab.Eventually(context.Background(), func(ctx context.Context) error {
		if cluster.Client.Discovery().RESTClient().Get().AbsPath("/apis", gatewayv1.GroupName).Do(ctx).Error() == nil {
			return fmt.Errorf("%s is still served", gatewayv1.GroupName)
		}
		return nil
	}))
}

// apply applies objects side by side, and the documents of one object in turn.
func (g *gatewayAPI) apply(t *testing.T, documents ...string) {
	t.Helper()
	revisions := map[string][]*unstructured.Unstructured{}
	for _, document := range documents {
		object := &unstructured.Unstructured{}
		must(t, yaml.Unmarshal([]byte(document), object))
		key := object.GetKind() + "/" + object.GetNamespace() + "/" + object.GetName()
		revisions[key] = append(revisions[key], object)
		if object.GroupVersionKind().Group != gatewayv1.GroupName && object.GetKind() != "Namespace" {
			g.builtIn = append(g.builtIn, object)
		}
	}
	var group errgroup.Group
	for key, objects := range revisions {
		group.Go(func() error {
			for _, object := range objects {
				if err := g.applyWithStatus(t.Context(), object); err != nil {
					return fmt.Errorf("%s: %w", key, err)
				}
			}
			return nil
		})
	}
	must(t, group.Wait())
}

func (g *gatewayAPI) applyWithStatus(ctx context.Context, object *unstructured.Unstructured) error {
	kind, options := object.GroupVersionKind(), metav1.ApplyOptions{FieldManager: "test", Force: true}
	client := g.client.Resource(kind.GroupVersion().WithResource(strings.ToLower(kind.Kind) + "s")).Namespace(object.GetNamespace())
	_, err := client.Apply(ctx, object.GetName(), object, options)
	if object.Object["status"] != nil && err == nil {
		_, err = client.ApplyStatus(ctx, object.GetName(), object, options)
	}
	return err
}

// flowManifest is one document. The name is NAMESPACE/NAME, and the body is in YAML's flow style.
func flowManifest(apiVersion, kind, name, body string) string {
	namespace, name, _ := strings.Cut(name, "/")
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s}, %s}", apiVersion, kind, namespace, name, body)
}

func gatewayManifest(kind, name, spec, status string) string {
	if status != "" {
		status = ", status: {" + status + "}"
	}
	return flowManifest(gatewayv1.GroupName+"/v1", kind, name, "spec: {"+strings.Join(strings.Fields(spec), " ")+"}"+status)
}

func namespaceManifest(name, labels string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s}}}", name, labels)
}

// backendManifests are a Service with one port and one ready endpoint.
func backendManifests(name string, protocol corev1.Protocol) []string {
	namespace, short, _ := strings.Cut(name, "/")
	port := "ports: [{name: main, port: 80, protocol: " + string(protocol) + "}]"
	return []string{
		flowManifest("v1", "Service", name, "spec: {"+port+"}"),
		fmt.Sprintf("{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {namespace: %s, name: %s, labels: {kubernetes.io/service-name: %[2]s}}, addressType: IPv4, endpoints: [{addresses: [%s]}], %s}",
			namespace, short, cluster.NewPodIP(), port),
	}
}

func secretManifest(name string, options ...lab.CertOption) string {
	certificate, encode := cluster.PublicCA.Issue(options...), base64.StdEncoding.EncodeToString
	return flowManifest("v1", "Secret", name, fmt.Sprintf("type: kubernetes.io/tls, data: {tls.crt: %q, tls.key: %q}", encode(lab.CertificatePEM(certificate)), encode(lab.KeyPEM(certificate))))
}

func grantManifest(name, fromKind, fromNamespace, to string) string {
	return gatewayManifest("ReferenceGrant", name, fmt.Sprintf("from: [{group: %s, kind: %s, namespace: %s}], to: [{group: '', %s}]", gatewayv1.GroupName, fromKind, fromNamespace, to), "")
}

// conditionsAt words conditions that are given as Type=Status or Type=Status/Reason.
func conditionsAt(generation int, conditions ...string) string {
	written := make([]string, len(conditions))
	for i, condition := range conditions {
		conditionType, status, _ := strings.Cut(condition, "=")
		status, reason, given := strings.Cut(status, "/")
		if !given {
			reason = conditionType
		}
		written[i] = fmt.Sprintf("{type: %s, status: %q, reason: %s, message: as written, observedGeneration: %d, lastTransitionTime: '2026-01-01T00:00:00Z'}", conditionType, status, reason, generation)
	}
	return "conditions: [" + strings.Join(written, ", ") + "]"
}

func parentEntry(parent string, generation int, conditions ...string) string {
	return "{parentRef: {" + parent + "}, controllerName: example.com/gateway, " + conditionsAt(generation, conditions...) + "}"
}

func acceptedBy(parent string, generation int) string {
	return "parents: [" + parentEntry(parent, generation, "Accepted=True", "ResolvedRefs=True") + "]"
}

var programmedGateway = conditionsAt(1, "Accepted=True", "Programmed=True")

// expectRoute compares the worst result of a route with "Verdict" or "Verdict Reason".
func expectRoute(t *testing.T, report *finding.Report, name, want string) {
	t.Helper()
	results := slices.DeleteFunc(slices.Clone(report.Results), func(r finding.Result) bool { return r.Name != name })
	if len(results) == 0 {
		t.Errorf("the report has no result for %s; notes: %q", name, report.Summary.Notes)
	} else if got := worst(results); strings.TrimSpace(string(got.Verdict)+" "+string(got.Reason)) != want {
		t.Errorf("%s: want %s, got %s", name, want, describe(got))
	}
}
