package neg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/fakecompute"
	"github.com/kubeplumb/plumb/internal/lab/neglab"
)

func upstreamDescription(owner plan.Owner) string {
	return fmt.Sprintf(`{"cluster-uid":%q,"namespace":%q,"service-name":%q,"port":"%d"}`, identity.UID, owner.Service.Namespace, owner.Service.Name, owner.Port)
}

// svcneg creates one of ingress-gce's records, and their kind.
func (s *stage) svcneg(name string) *unstructured.Unstructured {
	s.installSvcNEGs()
	record := s.svcNEGNamed(name)
	s.t.Cleanup(func() {
		s.must(s.Patch(context.Background(), record, map[string]any{"metadata": map[string]any{"finalizers": nil}}))
	})
	record.SetFinalizers([]string{"example.com/other", "networking.gke.io/neg-finalizer"})
	s.eventually(func() error { return s.Create(s.ctx, record) })
	return record
}

func TestAdoptionAndDryRun(t *testing.T) {
	s := newStage(t, fakecompute.Config{})
	web, pods := s.service("web", neglab.Exposed80, zoneA, zoneB)
	name, gone := nameOf(web, 80), ownerOf(neglab.Service(s.namespace, "gone", ""), 80)
	stale := plan.Endpoint{Instance: "vm-a", IP: "10.100.200.1", Port: 8080}
	for _, ref := range neglab.Refs(name) {
		s.Cloud.Put(ref, &fakecompute.Group{Description: upstreamDescription(ownerOf(web, 80))})
	}
	s.Cloud.Put(neglab.Refs(name)[0], &fakecompute.Group{Description: upstreamDescription(ownerOf(web, 80)), Endpoints: sets.New(stale, neglab.Endpoint(pods[0], 8080))})
	s.Cloud.Put(plan.Ref{Zone: zoneA, Name: "leftover"}, &fakecompute.Group{Description: upstreamDescription(gone)})
	record := s.svcneg(name)

	p := s.start()
	s.warned(web, "ProcessServiceFailed", "--adopt-ingress-gce", 1)
	s.more(2, fakecompute.ListGroups, "")
	p.stop()

	fresh, _ := s.service("fresh", `{"exposed_ports":{"443":{"name":"fresh"}}}`)
	s.Cloud.Put(plan.Ref{Zone: zoneA, Name: "renamed"}, &fakecompute.Group{Description: identity.Describe(ownerOf(fresh, 443))})
	printed, err := s.command("--dry-run", "--adopt-ingress-gce").Output()
	s.must(err)
	for _, line := range []string{
		"create us-central1-c/fresh", "adopt us-central1-a/" + name, "delete us-central1-a/leftover", "delete us-central1-a/renamed",
		fmt.Sprint("detach us-central1-a/", name, " ", stale), fmt.Sprint("attach us-central1-b/", name, " ", neglab.Endpoint(pods[1], 8080)),
		"release networking.gke.io/neg-finalizer on svcneg " + s.namespace + "/" + name,
	} {
		s.must(check(strings.Contains(string(printed), line+"\n"), "the plan lacks %q:\n%s", line, printed))
	}
	s.never("", mutations...)
	s.status(web, nil)
	s.status(fresh, nil)
	s.must(errors.Join(s.Get(s.ctx, record), check(len(record.GetFinalizers()) == 2, "a finalizer went early")))

	s.start("--adopt-ingress-gce")
	s.holds(name, 8080, pods...)
	s.status(web, neglab.Zones, 80)
	s.collected("leftover")
	s.never(name, fakecompute.Insert, fakecompute.Delete)
	s.must(check(len(s.calls(fakecompute.Detach, name)) == 1 && len(s.calls(fakecompute.Attach, name)) == 1, "adoption took %+v", s.Cloud.Calls()))
	s.eventually(func() error {
		return errors.Join(s.Get(s.ctx, record), check(fmt.Sprint(record.GetFinalizers()) == "[example.com/other]", "finalizers: %v", record.GetFinalizers()))
	})
}

func (s *stage) refuses(why string, flags ...string) {
	s.t.Helper()
	cmd := s.command(flags...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	s.must(cmd.Start())
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	err := cmd.Wait()
	s.must(check(cmd.ProcessState.ExitCode() == 1 && strings.Contains(stderr.String(), why), "ended with %v, and not for %q:\n%s", err, why, &stderr))
}

func TestRefusesToRunBesideAnotherController(t *testing.T) {
	s := newStage(t, fakecompute.Config{})
	web, pods := s.service("web", neglab.Exposed80, zoneA)
	s.refuses("--gce-project", "--gce-project=")

	node := neglab.Node(zoneA, "gke")
	node.Labels = map[string]string{"cloud.google.com/gke-nodepool": "default"}
	s.create(node)
	s.refuses("this is a GKE cluster")
	s.must(s.Delete(s.ctx, node))

	blind, err := s.NewUser(s.ctx, "blind", lab.Grant{Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"nodes"}, Verbs: []string{"list"}}}})
	s.must(err)
	s.refuses("ingress-gce-lock is unreadable", "--kubeconfig="+blind.Kubeconfig)

	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "ingress-gce-neg-lock"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("glbc"), LeaseDurationSeconds: new(int32(3600)), RenewTime: new(metav1.NowMicro())},
	}
	renewed := func(ago time.Duration) {
		s.must(s.Patch(s.ctx, lease, json.RawMessage(fmt.Sprintf(`{"spec":{"renewTime":%q}}`, time.Now().Add(-ago).Format(metav1.RFC3339Micro)))))
	}
	s.create(lease)
	s.refuses("ingress-gce-neg-lock is fresh")
	s.must(check(len(s.Cloud.Calls()) == 0, "called the cloud: %+v", s.Cloud.Calls()))

	renewed(2 * time.Hour)
	p := s.start()
	s.holds(nameOf(web, 80), 8080, pods...)
	renewed(0)
	s.serves(p.Metrics, "/metrics", "\nplumb_neg_refusing 1")
	late := s.pod(web, zoneB)
	s.more(2, fakecompute.ListGroups, "")
	s.must(s.CheckEndpoints(nameOf(web, 80), neglab.Zones, 8080, pods...))
	s.serves(p.Health, "/healthz/neg", "ok")
	renewed(2 * time.Hour)
	s.holds(nameOf(web, 80), 8080, pods[0], late)
}

func TestStoresTheIDThatItNamesBy(t *testing.T) {
	s := newStage(t, fakecompute.Config{})
	s.must(s.Delete(s.ctx, storedID()))
	t.Cleanup(func() {
		s.must(errors.Join(s.Delete(context.Background(), storedID()), s.Create(context.Background(), storedID())))
	})
	s.start()
	web, pods := s.service("web", neglab.Exposed80, zoneA)
	stored := storedID()
	s.eventually(func() error { return s.Get(s.ctx, stored) })
	s.must(check(len(stored.Data["uid"]) == 16 && stored.Data["uid"] != identity.ID, "stored %v", stored.Data))
	s.holds(plan.Cluster{ID: stored.Data["uid"]}.Name(ownerOf(web, 80)), 8080, pods...)
}
