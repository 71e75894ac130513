package controller

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/lab"
)

const (
	servicesPath           = "/api/v1/services"
	slicesPath             = "/apis/discovery.k8s.io/v1/endpointslices"
	validatingWebhooksPath = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
)

// expectStaysTrue returns a function that fails the test if the condition has been anything but True since this call.
// That function also makes a running controller write, to show that it has seen every earlier write.
func expectStaysTrue(t *testing.T, conditionTypes ...string) (check func()) {
	t.Helper()
	start, err := getHealth(t.Context())
	must(t, err)
	return func() {
		t.Helper()
		marker := newApp(t, "marker", lab.Conversion)
		marker.Service, marker.Sample = nil, nil
		install(t, marker)
		awaitWebhooks(t, v1alpha1.ConversionWebhookError, "True WebhookServiceNotFound")

		since := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: start.ResourceVersion}}
		history, err := admin.Watch(t.Context(), &v1alpha1.ReferenceHealthList{}, since)
		must(t, err)
		defer history.Stop()
		for event := range history.ResultChan() {
			health, ok := event.Object.(*v1alpha1.ReferenceHealth)
			if !ok {
				t.Fatalf("the watch failed: %v", event.Object)
			}
			for _, conditionType := range conditionTypes {
				if c := meta.FindStatusCondition(health.Status.Conditions, conditionType); c == nil || c.Status != metav1.ConditionTrue {
					t.Fatalf("%s was overwritten with %+v", conditionType, c)
				}
			}
			if meta.IsStatusConditionTrue(health.Status.Conditions, v1alpha1.ConversionWebhookError) {
				return
			}
		}
		t.Fatal("the watch ended early")
	}
}

func TestAPausedLeaderWritesNothingWhenItResumes(t *testing.T) {
	isolate(t)
	app := newApp(t, "paused", lab.Validating)
	install(t, app)
	// The stall makes sure that the leader hears of the new status before it hears of the fault.
	reads := readsOf(servicesPath, slicesPath)
	leader := startBehind(t, reads.intercept, shortLease)
	awaitWebhooks(t, v1alpha1.ValidatingWebhookError, noFault)
	startPod(t, release, shortLease)

	must(t, leader.Cmd.Process.Signal(syscall.SIGSTOP))
	t.Cleanup(func() { _ = leader.Cmd.Process.Signal(syscall.SIGCONT) })
	reads.stall()
	must(t, cluster.Delete(t.Context(), app.Service))
	awaitWebhooks(t, v1alpha1.ValidatingWebhookError, "True WebhookServiceNotFound")

	check := expectStaysTrue(t, v1alpha1.ValidatingWebhookError)
	must(t, leader.Cmd.Process.Signal(syscall.SIGCONT))
	leader.AwaitMetric(t, 0, "plumb_leader")
	check()
}

func TestANewLeaderWritesNothingThatItSawAsAFollower(t *testing.T) {
	for _, watches := range []string{"stalled", "broken"} {
		t.Run(watches, func(t *testing.T) {
			isolate(t)
			closed, added := newApp(t, watches+"-closed", lab.Mutating), newApp(t, watches+"-added", lab.Validating)
			install(t, closed)
			must(t, added.CreateNamespace(t.Context()))
			leader := startPod(t, release)
			awaitWebhooks(t, v1alpha1.MutatingWebhookError, noFault)
			reads := readsOf(validatingWebhooksPath)
			follower := startBehind(t, reads.intercept, "--probe-interval=1h")
			follower.AwaitMetric(t, 1, "plumb_references", string(lab.Mutating), "Healthy")

			// The follower misses one fault because of its watch, and the other because its next probe is not due.
			reads.stall()
			if watches == "broken" {
				reads.fail()
			}
			must(t, added.CreateReferrer(t.Context()))
			closed.Replicas[0].Stop()
			awaitWebhooks(t, v1alpha1.ValidatingWebhookError, "True WebhookServiceNotFound")
			awaitWebhooks(t, v1alpha1.MutatingWebhookError, "True WebhookServiceConnectionError")
			awaitEvents(t, added.Name, "ServiceNotFound")
			awaitEvents(t, closed.Name, "ConnectionRefused")

			check := expectStaysTrue(t, v1alpha1.ValidatingWebhookError, v1alpha1.MutatingWebhookError)
			must(t, leader.Stop())
			follower.AwaitMetric(t, 1, "plumb_leader")
			if watches == "broken" {
				awaitMore(t, &reads.failed, 7)
				reads.restore()
			}
			follower.AwaitMetric(t, 2, "plumb_reference_fault")
			check()
			awaitEvents(t, added.Name, "ServiceNotFound")
			awaitEvents(t, closed.Name, "ConnectionRefused")
		})
	}
}

func TestThrottledProbesClearNoFaultAfterARestart(t *testing.T) {
	isolate(t)
	app := newApp(t, "throttled-restart", lab.Validating)
	app.Replicas[0].Stopped = true
	install(t, app)
	first := startPod(t, release, "--leader-elect=false")
	awaitWebhooks(t, v1alpha1.ValidatingWebhookError, "True WebhookServiceConnectionError")
	must(t, first.Stop())

	check := expectStaysTrue(t, v1alpha1.ValidatingWebhookError)
	probes := &throttle{affects: func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/pods/") }}
	probes.on.Store(true)
	startBehind(t, probes.intercept, "--leader-elect=false")
	awaitMore(t, &probes.bursts, 4)
	check()

	probes.on.Store(false)
	must(t, app.Replicas[0].Start(t.Context()))
	awaitWebhooks(t, v1alpha1.ValidatingWebhookError, noFault)
}
