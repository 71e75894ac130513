package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

// failures lists the references that fail, with their causes and consequences.
func failures(report *finding.Report, apps []*lab.App) (lines []string) {
	for _, r := range report.Results {
		ours := slices.ContainsFunc(apps, func(app *lab.App) bool { return r.Target != nil && r.Target.Namespace == app.Name })
		if ours && r.Fails(finding.Degraded) {
			lines = append(lines, fmt.Sprintf("%s %s %s: %s %s: %s", r.Kind, r.Name, r.Field, r.Verdict, r.Reason, r.Consequence))
		}
	}
	return lines
}

// predict asks for an impact with the least role, and wants so many references to break.
func predict(t *testing.T, apps []*lab.App, breaking int, args ...string) []string {
	t.Helper()
	user := "--kubeconfig=" + userWith(t, "", shippedRules(t, "probe-none")).Kubeconfig
	report := plumb(t, slices.Concat([]string{"impact", "-o", "json", user}, args)...).ExpectExit(t, min(1, breaking)).Report(t)
	predicted := failures(report, apps)
	if len(predicted) != breaking {
		t.Errorf("impact %q: want %d to break, got %q", args, breaking, predicted)
	}
	return predicted
}

// confirmImpact returns when a check finds just what was predicted, and real requests agree with it.
func confirmImpact(t *testing.T, apps []*lab.App, predicted []string) {
	t.Helper()
	slices.Sort(predicted)
	report := awaitReport(t, func(report *finding.Report) error {
		if got := slices.Sorted(slices.Values(failures(report, apps))); !slices.Equal(got, predicted) {
			return fmt.Errorf("predicted:\n%s\ngot:\n%s", strings.Join(predicted, "\n"), strings.Join(got, "\n"))
		}
		return nil
	}, "check", "-A", "--probe=none")
	for _, app := range apps {
		if worstFor(t, report, app).Verdict == finding.Broken {
			confirmFailing(t, app, "")
		} else {
			confirmWorking(t, app)
		}
	}
}

// ownedBy creates a Deployment and its ReplicaSet, and makes them the owners of the replicas' pods.
func ownedBy(t *testing.T, app *lab.App, name string, replicas ...*lab.Replica) *appsv1.Deployment {
	t.Helper()
	deployment := plainDeployment(app)
	deployment.Name = name
	set := &appsv1.ReplicaSet{ObjectMeta: app.Meta(name + "-1"), Spec: appsv1.ReplicaSetSpec{Selector: deployment.Spec.Selector, Template: deployment.Spec.Template}}
	set.Labels = deployment.Spec.Template.Labels
	create := func(object lab.Object, kind string) []metav1.OwnerReference {
		must(t, app.Create(t.Context(), object))
		must(t, cluster.Get(t.Context(), object))
		return []metav1.OwnerReference{*metav1.NewControllerRef(object, appsv1.SchemeGroupVersion.WithKind(kind))}
	}
	set.OwnerReferences = create(deployment, "Deployment")
	owners := create(set, "ReplicaSet")
	for _, replica := range replicas {
		replica.Pod.OwnerReferences = owners
	}
	return deployment
}

func TestImpactOfAService(t *testing.T) {
	open := cluster.NewApp("gone-open", lab.Validating)
	open.Webhooks[0].FailurePolicy = new(registrationv1.Ignore)
	apps := append(oneOfEachKind("gone"), open)
	unused := open.Service.DeepCopy()
	unused.Name = "unused"
	open.Extra = append(open.Extra, unused)
	installWorking(t, apps...)

	predict(t, apps, 0, "svc", "unused", "-n", open.Name)
	must(t, cluster.Delete(t.Context(), unused))
	confirmImpact(t, apps, nil)

	var predicted []string
	for _, app := range apps {
		predicted = append(predicted, predict(t, apps, 1, "service/"+app.Name, "-n", app.Name)...)
	}
	plumb(t, "impact", "service/"+open.Name, "-n", open.Name).ExpectExit(t, 1).ExpectSaid(t, "goes through unchecked")
	for _, app := range apps {
		must(t, cluster.Delete(t.Context(), app.Service))
		// Connections that are open outlive a Service.
		app.Replicas[0].Stop()
	}
	confirmImpact(t, apps, predicted)
}

func TestImpactThroughAnExternalName(t *testing.T) {
	origin, front := cluster.NewApp("alias-origin", lab.Ingress), cluster.NewApp("alias-front", lab.Ingress)
	front.Replicas = nil
	front.Service.Spec = corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: origin.Host() + ".cluster.local"}
	installApps(t, origin, front)
	apps := []*lab.App{front}

	predict(t, apps, 1, "namespace/"+origin.Name)
	predict(t, apps, 1, "node/"+lab.NodeName)
	plumb(t, "why", "service/"+origin.Name, "-n", origin.Name).ExpectExit(t, 0).ExpectSaid(t, "named by 2 references", front.Domain())
	predicted := predict(t, apps, 1, "service/"+origin.Name, "-n", origin.Name)
	must(t, cluster.Delete(t.Context(), origin.Service))
	if got := failures(plumb(t, "check", "-n", front.Name, "-o", "json").ExpectExit(t, 1).Report(t), apps); !slices.Equal(got, predicted) {
		t.Errorf("predicted %q, got %q", predicted, got)
	}
}

func TestImpactOfADeployment(t *testing.T) {
	app := cluster.NewApp("two-makers", lab.Validating)
	apps := []*lab.App{app}
	blue, green := ownedBy(t, app, "blue", app.Replicas[0]), ownedBy(t, app, "green", app.AddReplica())
	installWorking(t, app)

	// Both have the same labels, so only owners tell their pods apart.
	for breaking, deployment := range []*appsv1.Deployment{blue, green} {
		predicted := predict(t, apps, breaking, "deploy/"+deployment.Name, "-n", app.Name)
		replica := app.Replicas[breaking]
		must(t, cluster.Delete(t.Context(), deployment))
		must(t, lab.Eventually(t.Context(), func(ctx context.Context) error {
			if cluster.Get(ctx, replica.Pod.DeepCopy()) == nil {
				return fmt.Errorf("%s has not been collected", replica.Pod.Name)
			}
			return nil
		}))
		replica.Stop()
		replica.Pod = nil
		must(t, app.AwaitEndpoints(t.Context()))
		confirmImpact(t, apps, predicted)
	}
	// What is broken already does not count.
	plumb(t, "impact", "service/"+app.Name, "-n", app.Name).ExpectExit(t, 0).ExpectSaid(t, "unchanged")
}

func TestImpactOfANode(t *testing.T) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "drained"}}
	spread, pinned, elsewhere := cluster.NewApp("node-spread", lab.Validating), cluster.NewApp("node-pinned", lab.Ingress), cluster.NewApp("node-other", lab.Mutating)
	standby, locked := cluster.NewApp("node-standby", lab.Validating), onPodCreation("node-locked", deployed)
	locked.Sample = &corev1.Pod{ObjectMeta: locked.Meta("sample"), Spec: templateOf(locked).Spec}
	spread.AddReplica()
	lab.MarkReady(standby.AddReplica().Pod, false)
	must(t, spread.Create(t.Context(), node))
	onNode := []*lab.App{spread, pinned, standby, locked}
	for _, app := range onNode {
		app.Replicas[0].Pod.Spec.NodeName = node.Name
	}
	apps := slices.Concat(onNode, []*lab.App{elsewhere})
	installWorking(t, apps...)

	predicted := predict(t, apps, 3, "node/"+node.Name)
	got := plumb(t, "impact", "no", node.Name).ExpectExit(t, 1)
	for _, words := range []string{"Broken: SelfLockOut", "Broken: PodsNotReady", "would lose node-spread-0", "Without Node drained, 3 references would break."} {
		got.ExpectSaid(t, words)
	}
	if output, err := cluster.Laptop(t.Context(), "kubectl", "drain", node.Name, "--force").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, app := range onNode {
		app.Replicas[0].Stop()
	}
	confirmImpact(t, apps, predicted)
	predict(t, apps, 0, "node/"+node.Name)
}

func TestImpactOfANamespace(t *testing.T) {
	app, bystander := cluster.NewApp(fmt.Sprint("doomed-", strings.ReplaceAll(cluster.NewPodIP(), ".", "-")), lab.Validating), cluster.NewApp("undoomed", lab.Mutating)
	inNamespaces(metav1.NamespaceDefault)(app)
	app.Sample.SetNamespace(metav1.NamespaceDefault)
	app.Ingress.Spec.Rules[0].HTTP.Paths[0].Backend.Service.Port.Number = app.Ref.Port
	app.Extra = append(app.Extra, app.ReferrerOf(lab.Mutating), app.Ingress)
	apps := []*lab.App{app, bystander}
	installWorking(t, apps...)

	api := newGatewayAPI(t)
	api.install(t, "standard", "gateways/v1", "httproutes/v1")
	parent := "namespace: " + app.Name + ", name: edge"
	api.apply(t, append(backendManifests("undoomed/web", corev1.ProtocolTCP),
		gatewayManifest("Gateway", app.Name+"/edge", "gatewayClassName: example, listeners: [{name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}]", programmedGateway),
		gatewayManifest("HTTPRoute", "undoomed/attached", "parentRefs: [{"+parent+"}], rules: [{backendRefs: [{name: web, port: 80}]}]", acceptedBy(parent, 1)))...)
	expectRoute(t, plumb(t, "impact", "service/web", "-n", "undoomed", "-o", "json").ExpectExit(t, 1).Report(t), "attached", "Broken ServiceNotFound")
	expectRoute(t, plumb(t, "impact", "namespace/"+app.Name, "-o", "json").Report(t), "attached", "Broken NoMatchingParent")

	// The Ingress goes with the namespace, and so does not dangle.
	predicted := predict(t, apps, 2, "namespace/"+app.Name)
	plumb(t, "impact", "ns/"+app.Name).ExpectExit(t, 1).ExpectSaid(t, "no longer served: Ingress "+app.Name)
	must(t, cluster.Client.CoreV1().Namespaces().Delete(t.Context(), app.Name, metav1.DeleteOptions{}))
	app.Replicas[0].Stop()
	confirmImpact(t, apps, predicted)
	awaitReport(t, func(report *finding.Report) error {
		if got := worst(report.Results); got.Reason != finding.NoMatchingParent {
			return fmt.Errorf("%s", describe(got))
		}
		return nil
	}, "check", "httproute/attached", "-n", "undoomed")
}

func TestImpactGivesTheOrderForFinalizers(t *testing.T) {
	ctx := t.Context()
	app := intercepting("operator", registrationv1.Update, "operator.example.com", "widgets")
	crd := app.CRD.DeepCopy()
	crd.Spec.Conversion, crd.Spec.Versions = nil, crd.Spec.Versions[:1]
	app.Extra = append(app.Extra, crd)
	installApps(t, app)
	widget := func(name string, finalizers ...string) lab.Object {
		object := &unstructured.Unstructured{}
		object.SetKind("Widget")
		object.SetAPIVersion(app.Domain() + "/v1")
		object.SetNamespace(app.Name)
		object.SetName(name)
		object.SetFinalizers(finalizers)
		must(t, lab.Eventually(ctx, func(ctx context.Context) error { return cluster.Create(ctx, object) }))
		return object
	}
	held := widget("held", "example.com/cleanup")
	app.Sample = widget("free")
	release := func(ctx context.Context) error {
		return cluster.Patch(ctx, held, json.RawMessage(`{"metadata":{"finalizers":null}}`))
	}

	args := []string{"impact", "service/operator", "-n", app.Name}
	var report finding.ImpactReport
	must(t, yaml.Unmarshal([]byte(plumb(t, append(args, "-o", "yaml")...).ExpectExit(t, 1).Stdout), &report))
	if len(report.Order) != 3 || !strings.HasSuffix(report.Order[0], " -n operator get widgets.operator.example.com/held") ||
		!strings.Contains(report.Results[0].Consequence, "finalizers") {
		t.Fatalf("order %q; %+v", report.Order, report.Results)
	}
	plumb(t, append(args, "--kubeconfig="+userWith(t, "", shippedRules(t, "probe-none")).Kubeconfig)...).ExpectExit(t, 1).ExpectSaid(t, "could not list have finalizers")

	// In the wrong order, the finalizer cannot be removed.
	app.Replicas[0].Stop()
	must(t, lab.Eventually(ctx, func(ctx context.Context) error {
		if err := cluster.Patch(ctx, held, json.RawMessage(`{"metadata":{"labels":{"a":"b"}}}`)); err == nil {
			return fmt.Errorf("the webhook is not in force")
		}
		return nil
	}))
	if err := release(ctx); err == nil || !strings.Contains(err.Error(), "failed calling webhook") {
		t.Errorf("with the backend down: %v", err)
	}

	// In the order given, nothing is left. The test stands in for the operator.
	must(t, app.Replicas[0].Start(ctx))
	must(t, lab.Eventually(ctx, release))
	for _, step := range report.Order {
		_, commands, _ := strings.Cut(step, "\n")
		cmd := cluster.Laptop(ctx, "sh", "-ec", "cd "+t.TempDir()+"\n"+commands)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", commands, err, output)
		}
	}
	if left := failures(plumb(t, "check", "-A", "--probe=none", "-o", "json").Report(t), []*lab.App{app}); len(left) > 0 {
		t.Errorf("left broken: %q", left)
	}
}

func TestImpactThatCannotBeTold(t *testing.T) {
	for words, args := range map[string][]string{
		"KIND/NAME":                          {"service"},
		"not one KIND/NAME":                  {"service/a", "service/b"},
		"unknown kind":                       {"pod/a"},
		"unknown output format":              {"service/a", "-o", "table"},
		"Service default/nothing not found":  {"service/nothing"},
		"Deployment default/other not found": {"deployments.apps/other"},
		"Namespace nothing not found":        {"namespace/nothing"},
		"Node nothing not found":             {"node/nothing"},
	} {
		plumb(t, append([]string{"impact"}, args...)...).ExpectUnable(t, words)
	}
	app := cluster.NewApp("unseen", lab.Validating)
	installApps(t, app)
	rules := shippedRules(t, "probe-none")
	blind := userWith(t, "", without(rules, "endpointslices"))
	plumb(t, "impact", "node/"+lab.NodeName, "--kubeconfig="+blind.Kubeconfig).ExpectExit(t, 2).ExpectSaid(t, "Forbidden")
	blind = userWith(t, "", without(rules, "validatingwebhookconfigurations"))
	plumb(t, "impact", "namespace/unseen", "--kubeconfig="+blind.Kubeconfig).ExpectSaid(t, "nothing that plumb may read would break")
}
