package controller

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

// steady is a cluster with faults of both sorts, which no outage should change.
type steady struct {
	closed, missing, witness, managed *lab.App
	set                               *v1alpha1.APIServiceSet
}

func newSteady(t *testing.T, prefix string) *steady {
	s := &steady{
		closed: newApp(t, prefix+"-closed", lab.Validating), missing: newApp(t, prefix+"-missing", lab.Validating),
		witness: newApp(t, prefix+"-witness", lab.Mutating), managed: backend(t, prefix+"-managed"),
	}
	s.closed.Replicas[0].Stopped, s.missing.Service = true, nil
	install(t, s.closed, s.missing, s.witness)
	s.set = newSet(t, prefix, v1alpha1.Managed, entryFor(s.managed))
	return s
}

func (s *steady) await(t *testing.T) {
	t.Helper()
	awaitWebhooks(t, v1alpha1.ValidatingWebhookError, "True WebhookServiceNotReady", "ConnectionRefused", "ServiceNotFound")
	awaitWebhooks(t, v1alpha1.MutatingWebhookError, noFault)
	awaitSet(t, s.set, available)
	awaitServing(t, s.managed.APIService.Name, "True Passed")
	awaitEvents(t, s.closed.Name, "ConnectionRefused")
	awaitEvents(t, s.missing.Name, "ServiceNotFound")
}

// versions changes with any write to what the controller keeps.
func (s *steady) versions(t *testing.T) []string {
	health, err := getHealth(t.Context())
	must(t, err)
	set := &v1alpha1.APIServiceSet{}
	must(t, admin.Get(t.Context(), client.ObjectKeyFromObject(s.set), set))
	return []string{health.ResourceVersion, set.ResourceVersion, registered(t, s.managed).ResourceVersion}
}

func TestRestartAndIdlenessWriteNothing(t *testing.T) {
	isolate(t)
	s := newSteady(t, "quiet")
	unknown := newSet(t, "unknown", "Paused")
	first := startPod(t, release)
	s.await(t)
	awaitEvents(t, unknown.Name, "ManagementStateUnknown")
	awaitProbes(t, s.witness.Replicas[0], 1)
	before := s.versions(t)

	// The shutdown cancels a probe that is under way.
	answer := make(chan struct{})
	s.witness.Replicas[0].Handler = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-answer })
	must(t, s.witness.Replicas[0].Start(t.Context()))
	awaitProbes(t, s.witness.Replicas[0], 1)
	must(t, first.Stop())
	close(answer)

	second := startPod(t, release, "--leader-elect=false")
	second.AwaitMetric(t, 2, "plumb_reference_fault", "quiet-")
	second.AwaitMetric(t, 1, "plumb_apiserviceset_available")
	awaitProbes(t, s.witness.Replicas[0], 2)
	reads, err := second.Sum(t.Context(), "rest_client_requests_total", `method="GET"`)
	must(t, err)
	writes, err := second.Sum(t.Context(), "rest_client_requests_total", `method="P`, `code="2`)
	must(t, err)
	if after := s.versions(t); reads == 0 || writes > 0 || !slices.Equal(before, after) {
		t.Errorf("%v reads and %v writes; versions went from %v to %v", reads, writes, before, after)
	}
}

func TestLeaderAndAPIServerDieMidChange(t *testing.T) {
	isolate(t)
	ctx, s := t.Context(), newSteady(t, "outage")
	dropped, added := backend(t, "dropped"), backend(t, "added")
	changing := newSet(t, "changing", v1alpha1.Managed, entryFor(dropped))
	leader := startPod(t, release, shortLease)
	leader.AwaitMetric(t, 1, "plumb_leader")
	follower := startPod(t, release, shortLease)
	s.await(t)
	awaitSet(t, changing, available)
	follower.AwaitMetric(t, 2, "plumb_reference_fault", "outage-")
	before, err := getHealth(ctx)
	must(t, err)
	uid := registered(t, s.managed).UID
	// An aggregator that was slow to take up the new APIService has left a fault and its end.
	var settled []string
	eventually(t, func(ctx context.Context) (err error) {
		if settled, err = eventReasons(ctx, s.managed.APIService.Name); err == nil && len(settled) > 0 && !slices.Contains(settled, "Recovered") {
			return fmt.Errorf("no recovery from %v", settled)
		}
		return err
	})

	editSet(t, changing, func(s *v1alpha1.APIServiceSetSpec) { s.APIServices[0] = entryFor(added) })
	must(t, leader.Cmd.Process.Kill())
	awaitSet(t, changing, available)
	follower.AwaitMetric(t, 1, "plumb_leader")
	awaitGone(t, dropped.APIService)

	editSet(t, changing, func(s *v1alpha1.APIServiceSetSpec) { s.APIServices[0] = entryFor(dropped) })
	must(t, cluster.RestartAPIServer(ctx))
	// Only a leader that has caught up can follow a change made now.
	editSet(t, changing, func(s *v1alpha1.APIServiceSetSpec) { s.APIServices[0].Spec.VersionPriority++ })
	awaitSet(t, changing, available)
	awaitGone(t, added.APIService)
	awaitServing(t, dropped.APIService.Name, "True Passed")
	awaitProbes(t, s.witness.Replicas[0], 3)

	// A flap would have left an event or a new transition time.
	s.await(t)
	after, err := getHealth(ctx)
	must(t, err)
	for _, was := range before.Status.Conditions {
		if is := meta.FindStatusCondition(after.Status.Conditions, was.Type); *is != was {
			t.Errorf("%+v became %+v", was, is)
		}
	}
	awaitEvents(t, s.managed.APIService.Name, settled...)
	awaitEvents(t, s.witness.Name)
	if registered(t, s.managed).UID != uid {
		t.Error("an APIService was deleted and made again")
	}
}

func TestDeadWebhookOnEverything(t *testing.T) {
	isolate(t)
	ctx := t.Context()
	leader := startPod(t, release, shortLease)
	leader.AwaitMetric(t, 1, "plumb_leader")
	replicas := []*process{leader, startPod(t, release, shortLease)}

	app := newApp(t, "everything", lab.Validating)
	hook, all := &app.Webhooks[0], []string{"*"}
	hook.NamespaceSelector, hook.TimeoutSeconds = nil, new(int32(1))
	hook.Rules = []admissionregistrationv1.RuleWithOperations{{
		Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.OperationAll},
		Rule:       admissionregistrationv1.Rule{APIGroups: all, APIVersions: all, Resources: []string{"*/*"}},
	}}
	app.Replicas[0].Stopped = true
	install(t, app)
	for _, replica := range replicas {
		replica.AwaitMetric(t, 0, "plumb_leader")
		replica.AwaitMetric(t, 1, "plumb_reference_fault", `name="everything"`, `verdict="Broken"`)
	}

	// Webhook configurations are the one thing that can still be written.
	later := newApp(t, "later", lab.Mutating)
	must(t, selectingByLabel(later).CreateReferrer(ctx))
	for _, replica := range replicas {
		replica.AwaitMetric(t, 1, "plumb_reference_fault", `name="later"`)
		must(t, contains(replica.Stderr(), `"name":"later"`))
		_, err := labtest.Fetch(ctx, replica.Health+"/readyz")
		must(t, err)
	}

	must(t, cluster.Delete(ctx, app.Referrer()))
	awaitWebhooks(t, v1alpha1.MutatingWebhookError, "True WebhookServiceNotFound", "[later]")
	eventually(t, func(ctx context.Context) error {
		first, _ := replicas[0].Sum(ctx, "plumb_leader")
		if second, _ := replicas[1].Sum(ctx, "plumb_leader"); first+second != 1 {
			return fmt.Errorf("%v leaders", first+second)
		}
		return nil
	})
}
