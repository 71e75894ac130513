package e2e

import (
	"context"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/kubeplumb/plumb/internal/lab"
)

// lockOutCase is a webhook, and a request that its backend needs in order to come back.
type lockOutCase struct {
	*lab.App
	// says is in the message of a lock-out, and empty where there is none.
	says     string
	comeBack func(context.Context, *lab.App) error
}

var (
	dryCreate = metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	dryPatch  = metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}
	touch     = []byte(`{"metadata":{"annotations":{"touched":"yes"}}}`)
)

// intercepting plans a fail-closed webhook on one resource, in its own namespace.
func intercepting(name string, operation registrationv1.OperationType, group, resource string, edits ...func(*lab.App)) *lab.App {
	app := cluster.NewApp(name, lab.Validating)
	hook := &app.Webhooks[0]
	hook.TimeoutSeconds = new(int32(2))
	hook.Rules[0].Operations[0], hook.Rules[0].APIGroups, hook.Rules[0].Resources = operation, []string{group}, []string{resource}
	for _, edit := range edits {
		edit(app)
	}
	return app
}

func onPodCreation(name string, edits ...func(*lab.App)) *lab.App {
	return intercepting(name, registrationv1.Create, "", "pods", edits...)
}

func inNamespaces(names ...string) func(*lab.App) {
	return func(app *lab.App) {
		app.Webhooks[0].NamespaceSelector = requiring(corev1.LabelMetadataName, metav1.LabelSelectorOpIn, names...)
	}
}

func requiring(key string, operator metav1.LabelSelectorOperator, values ...string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: operator, Values: values}}}
}

func onCondition(expression string) func(*lab.App) {
	return func(app *lab.App) {
		app.Webhooks[0].MatchConditions = []registrationv1.MatchCondition{{Name: "only", Expression: expression}}
	}
}

func templateOf(app *lab.App) corev1.PodTemplateSpec {
	pod := app.Replicas[0].Pod.DeepCopy()
	pod.Spec.NodeName = ""
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec}
}

func plainDeployment(app *lab.App) *appsv1.Deployment {
	selector := &metav1.LabelSelector{MatchLabels: app.Service.Spec.Selector}
	return &appsv1.Deployment{ObjectMeta: app.Meta(app.Name), Spec: appsv1.DeploymentSpec{Selector: selector, Template: templateOf(app)}}
}

func deployed(app *lab.App) { app.Extra = append(app.Extra, plainDeployment(app)) }

// withSparePod adds a pod that is not scheduled, and that the Service does not select.
func withSparePod(app *lab.App) {
	app.Extra = append(app.Extra, &corev1.Pod{ObjectMeta: app.Meta("spare"), Spec: templateOf(app).Spec})
}

func createPodIn(ctx context.Context, namespace string, template corev1.PodTemplateSpec) error {
	config := cluster.Config()
	config.Impersonate.UserName = "system:serviceaccount:kube-system:replicaset-controller"
	client, err := kubernetes.NewForConfig(config)
	if err == nil {
		template.GenerateName = "new-"
		_, err = client.CoreV1().Pods(namespace).Create(ctx, &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, dryCreate)
	}
	return err
}

func createPod(ctx context.Context, app *lab.App) error {
	return createPodIn(ctx, app.Name, templateOf(app))
}

func createReplicaSet(ctx context.Context, app *lab.App) error {
	spec := plainDeployment(app).Spec
	set := &appsv1.ReplicaSet{ObjectMeta: app.Meta("new"), Spec: appsv1.ReplicaSetSpec{Selector: spec.Selector, Template: spec.Template}}
	_, err := cluster.Client.AppsV1().ReplicaSets(app.Name).Create(ctx, set, dryCreate)
	return err
}

func bindSparePod(ctx context.Context, app *lab.App) error {
	binding := &corev1.Binding{ObjectMeta: app.Meta("spare"), Target: corev1.ObjectReference{Kind: "Node", Name: lab.NodeName}}
	return cluster.Client.CoreV1().Pods(app.Name).Bind(ctx, binding, dryCreate)
}

func reportSparePod(ctx context.Context, app *lab.App) error {
	_, err := cluster.Client.CoreV1().Pods(app.Name).Patch(ctx, "spare", types.MergePatchType, touch, dryPatch, "status")
	return err
}

func updateSlice(ctx context.Context, app *lab.App) error {
	slices := cluster.Client.DiscoveryV1().EndpointSlices(app.Name)
	list, err := slices.List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + app.Name})
	if err == nil {
		_, err = slices.Patch(ctx, list.Items[0].Name, types.MergePatchType, touch, dryPatch)
	}
	return err
}

func renewHeartbeat(ctx context.Context, _ *lab.App) error {
	_, err := cluster.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Patch(ctx, lab.NodeName, types.MergePatchType, touch, dryPatch)
	return err
}

func reportNode(ctx context.Context, _ *lab.App) error {
	_, err := cluster.Client.CoreV1().Nodes().Patch(ctx, lab.NodeName, types.MergePatchType, touch, dryPatch, "status")
	return err
}

// networkPlugin has no name that plumb knows.
func networkPlugin(app *lab.App) *appsv1.DaemonSet {
	template := templateOf(app)
	template.Labels, template.Spec.HostNetwork = map[string]string{"name": "wires"}, true
	template.Spec.Volumes = []corev1.Volume{{Name: "conf", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/etc/cni/net.d"}}}}
	return &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "wires"},
		Spec:       appsv1.DaemonSetSpec{Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
	}
}

// labelledNamespaces are for the cases that select by a label. Each has its value. A webhook that selected none would be Idle.
var labelledNamespaces = map[string]string{"lock-label": "lock-label", "free-label": "other", "free-label-tenant": "free-label"}

func lockOutCases() []lockOutCase {
	const ownPods = "the creation of its pods"
	byLabel := func(app *lab.App) {
		app.Webhooks[0].NamespaceSelector = requiring("guard", metav1.LabelSelectorOpIn, app.Name)
	}
	sparing := func(value string) func(*lab.App) {
		return func(app *lab.App) {
			app.Webhooks[0].ObjectSelector = requiring("app", metav1.LabelSelectorOpNotIn, value)
		}
	}
	cases := []lockOutCase{
		{onPodCreation("lock-pods"), ownPods, createPod},
		{onPodCreation("lock-mutating", deployed, func(app *lab.App) { app.Kind = lab.Mutating }), ownPods, createPod},
		{onPodCreation("lock-label", byLabel), ownPods, createPod},
		{onPodCreation("lock-object", sparing("another")), ownPods, createPod},
		{onPodCreation("lock-user", onCondition(`!("system:nodes" in request.userInfo.groups)`)), ownPods, createPod},
		{onPodCreation("lock-image", deployed, onCondition(`object.spec.containers.exists(c, c.image.startsWith("example.com/"))`)), ownPods, createPod},
		{intercepting("lock-binding", registrationv1.Create, "", "pods/binding", withSparePod, sparing("lock-binding")), "the scheduling of its pods", bindSparePod},
		{intercepting("lock-status", registrationv1.Update, "", "pods/status", withSparePod), "the status updates of its pods", reportSparePod},
		{intercepting("lock-sets", registrationv1.Create, "apps", "replicasets", deployed), "its ReplicaSets", createReplicaSet},
		{intercepting("lock-slices", registrationv1.Update, "discovery.k8s.io", "endpointslices"), "its EndpointSlices", updateSlice},
		{intercepting("lock-leases", registrationv1.Update, "coordination.k8s.io", "leases", deployed, inNamespaces(corev1.NamespaceNodeLease), func(app *lab.App) {
			app.Extra = append(app.Extra, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: corev1.NamespaceNodeLease, Name: lab.NodeName}})
		}), "the nodes' heartbeats", renewHeartbeat},
		{intercepting("lock-nodes", registrationv1.Update, "", "nodes/status", deployed, inNamespaces("elsewhere"), func(app *lab.App) {
			app.Webhooks[0].Rules[0].Scope = nil
		}), "the updates of nodes", reportNode},
		{intercepting("lock-wildcard", registrationv1.Update, "", "*/status", deployed, inNamespaces("elsewhere"), func(app *lab.App) {
			app.Webhooks[0].Rules[0].Scope = new(registrationv1.ClusterScope)
		}), "the updates of nodes", reportNode},
		{onPodCreation("lock-network", deployed, inNamespaces(metav1.NamespaceSystem), func(app *lab.App) { app.Extra = append(app.Extra, networkPlugin(app)) }),
			"kube-system/wires", func(ctx context.Context, app *lab.App) error {
				return createPodIn(ctx, metav1.NamespaceSystem, networkPlugin(app).Spec.Template)
			}},
		{onPodCreation("lock-ring-a", inNamespaces("lock-ring-b")), "lock-ring-c.example.com", createPod},
		{onPodCreation("lock-ring-b", inNamespaces("lock-ring-c")), "lock-ring-a.example.com", createPod},
		{onPodCreation("lock-ring-c", inNamespaces("lock-ring-a")), "lock-ring-b.example.com", createPod},

		{onPodCreation("free-open", func(app *lab.App) { app.Webhooks[0].FailurePolicy = new(registrationv1.Ignore) }), "", createPod},
		{onPodCreation("free-beside-ring", inNamespaces("lock-ring-a")), "", createPod},
		{onPodCreation("free-label", byLabel), "", createPod},
		{onPodCreation("free-object", sparing("free-object")), "", createPod},
		{onPodCreation("free-user", onCondition(`!request.userInfo.username.startsWith("system:serviceaccount:kube-system:")`)), "", createPod},
		{onPodCreation("free-image", deployed, onCondition(`object.spec.containers.all(c, !c.image.startsWith("example.com/"))`)), "", createPod},
		{onPodCreation("free-scope", func(app *lab.App) { app.Webhooks[0].Rules[0].Scope = new(registrationv1.ClusterScope) }), "", createPod},
		{intercepting("free-exec", registrationv1.Connect, "", "pods/exec"), "", createPod},
		{intercepting("free-nodes", registrationv1.Update, "", "nodes/status"), "", func(ctx context.Context, app *lab.App) error {
			// Another case's webhook does reject this.
			if err := reportNode(ctx, app); err != nil && strings.Contains(err.Error(), app.Domain()) {
				return err
			}
			return nil
		}},
		{intercepting("free-sets", registrationv1.Create, "apps", "replicasets"), "", createPod},
	}
	// Older API servers drop match conditions, which these have or are mended with.
	return slices.DeleteFunc(cases, func(c lockOutCase) bool {
		return !cluster.Since(28) && (len(c.Webhooks[0].MatchConditions) > 0 || c.Name == "lock-wildcard")
	})
}
