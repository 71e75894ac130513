//go:build interop

package interop

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// backend is something to install, and the real request that shows whether it works.
type backend struct {
	namespace, manifests string
	// referrers are the KIND/NAME of its referring objects.
	referrers []string
	// waitFlags are those that the promise needs.
	waitFlags []string
	request   func(context.Context) error
	// issue plays the issuer of the Secret that the manifests need.
	issue func(*testing.T)
}

func createNamespace(t *testing.T, name string) {
	t.Helper()
	if err := cluster.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}); !apierrors.IsAlreadyExists(err) {
		must(t, err)
	}
}

// start applies the manifests, and waits for nothing.
func (b *backend) start(t *testing.T) {
	t.Helper()
	createNamespace(t, b.namespace)
	apply(t, b.manifests)
	if b.issue != nil {
		b.issue(t)
	}
}

// install returns when the backend works. It may be installed already.
func (b *backend) install(t *testing.T) *backend {
	t.Helper()
	b.start(t)
	b.settle(t)
	eventually(t, b.request)
	return b
}

// uninstall also takes the Secrets, so that the next install is a cold one.
func (b *backend) uninstall(t *testing.T) {
	t.Helper()
	onLaptop(t, b.manifests, "kubectl", "delete", "--ignore-not-found", "--wait=false", "-f", "-")
	b.settle(t)
	must(t, cluster.Client.CoreV1().Secrets(b.namespace).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
}

// settle returns when the namespace has the pods that its Deployments want, all ready, and no others.
func (b *backend) settle(t *testing.T) {
	t.Helper()
	must(t, cluster.AwaitRollouts(t.Context(), b.namespace))
}

func (b *backend) pods(t *testing.T) []corev1.Pod {
	t.Helper()
	pods, err := cluster.Pods(t.Context(), b.namespace, "")
	must(t, err)
	return pods
}

// podIP is the address of the namespace's only pod.
func (b *backend) podIP(t *testing.T) string {
	t.Helper()
	return b.pods(t)[0].Status.PodIP
}

func (b *backend) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return kubectl(t, append(args, "--namespace", b.namespace)...)
}

// replace sets the value, given as JSON, at a path of an object, and returns what puts the old one back.
func (b *backend) replace(t *testing.T, object, path, value, old string) (undo func()) {
	t.Helper()
	set := func(value string) {
		b.kubectl(t, "patch", object, "--type=json", "--patch", fmt.Sprintf(`[{"op":"replace","path":%q,"value":%s}]`, path, value))
	}
	set(value)
	return func() { set(old) }
}

// twin starts a changed copy of a Deployment, whose pods the same Service selects, and returns what removes it.
func (b *backend) twin(t *testing.T, name string, change func(*corev1.PodTemplateSpec)) (remove func()) {
	t.Helper()
	deployment, err := cluster.Client.AppsV1().Deployments(b.namespace).Get(t.Context(), name, metav1.GetOptions{})
	must(t, err)
	deployment.ObjectMeta, deployment.Status = metav1.ObjectMeta{Namespace: b.namespace, Name: name + "-twin"}, appsv1.DeploymentStatus{}
	deployment.Spec.Template.Labels["twin"] = "true"
	change(&deployment.Spec.Template)
	deployment.Spec.Selector.MatchLabels = deployment.Spec.Template.Labels
	_, err = cluster.Client.AppsV1().Deployments(b.namespace).Create(t.Context(), deployment, metav1.CreateOptions{})
	must(t, err)
	return func() { b.kubectl(t, "delete", "deployment", deployment.Name, "--wait=false") }
}

// restart returns when new pods have taken the old ones' place, and with them the API server's open connections.
func (b *backend) restart(t *testing.T, deployment string) {
	t.Helper()
	b.kubectl(t, "rollout", "restart", "deployment/"+deployment)
	b.settle(t)
}

func (b *backend) startWait(t *testing.T) *run {
	t.Helper()
	return startPlumb(t, b.manifests, slices.Concat([]string{"wait", "-f", "-", "-n", b.namespace, "--timeout=90s"}, b.waitFlags)...)
}

// keepsPromise wants the wait to pass, and the very next request to work.
func (b *backend) keepsPromise(t *testing.T, wait *run) {
	t.Helper()
	report := wait.report(t, 0)
	if err := b.request(t.Context()); err != nil {
		t.Errorf("the request after the wait failed: %v\n%s%s", err, wait.Stderr(), describe(report))
	}
}

// coldInstalls starts a wait before the install in odd rounds, and with it in even ones.
func (b *backend) coldInstalls(t *testing.T) {
	for round := 1; round <= *rounds; round++ {
		b.uninstall(t)
		wait := b.startWait(t)
		if round%2 == 1 {
			wait.HoldsOn(t, "waiting for")
		}
		b.start(t)
		b.keepsPromise(t, wait)
	}
	b.settle(t)
}

// edit replaces text that must be there, so that a new release of a project cannot quietly undo a test's set-up.
func edit(t *testing.T, text, old, replacement string) string {
	t.Helper()
	must(t, contains(text, old))
	return strings.ReplaceAll(text, old, replacement)
}
