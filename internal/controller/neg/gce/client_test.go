package gce_test

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/lab/fakecompute"
)

const zone = "us-central1-a"

var web = plan.Ref{Zone: zone, Name: "web"}

func always() bool { return true }

func members(n int) func() []gce.Member {
	return func() (batch []gce.Member) {
		for i := range n {
			batch = append(batch, gce.Member{Endpoint: plan.Endpoint{Instance: "vm", IP: fmt.Sprintf("10.0.%d.%d", i/200, i%200), Port: 80}})
		}
		return batch
	}
}

func start(t *testing.T, config fakecompute.Config) (*fakecompute.Server, *gce.Client) {
	t.Helper()
	cloud, err := fakecompute.Start(config)
	expect(t, err, "")
	t.Cleanup(cloud.Close)
	cloud.PutInstance(zone, "vm", netip.MustParsePrefix("10.0.0.0/16"))
	client, err := gce.New(t.Context(), cloud.ClientConfig())
	expect(t, err, "")
	return cloud, client
}

func expect(t *testing.T, err error, want gce.Cause) {
	t.Helper()
	if got := gce.CauseOf(err); got != want {
		t.Fatalf("got %q (%v), want %q", got, err, want)
	}
}

func TestLifeOfAGroup(t *testing.T) {
	cloud, client := start(t, fakecompute.Config{
		OperationTime: 30 * time.Millisecond, WaitLimit: time.Millisecond, PageSize: 7, MaxGroups: 1, Strict: true,
	})
	ctx := t.Context()
	_, err := client.Get(ctx, web)
	expect(t, err, gce.NotFound)
	expect(t, client.Create(ctx, web, "mine", always), "")
	expect(t, client.Create(ctx, web, "mine", always), gce.Exists)
	expect(t, client.Create(ctx, plan.Ref{Zone: zone, Name: "more"}, "", always), gce.Quota)
	expect(t, client.Attach(ctx, web, members(gce.MaxBatch+1)), gce.Invalid)
	expect(t, client.Attach(ctx, web, members(20)), "")
	expect(t, client.Detach(ctx, web, members(21)), gce.NotFound)
	expect(t, client.Detach(ctx, web, members(0)), gce.Skipped)
	listed, err := client.Members(ctx, web)
	expect(t, err, "")
	if len(listed) != 20 || !slices.Contains(listed, members(1)()[0]) {
		t.Errorf("listed %v", listed)
	}
	if group, err := client.Get(ctx, web); err != nil || group != (gce.Group{Ref: web, Description: "mine"}) {
		t.Errorf("got %+v, %v", group, err)
	}

	cloud.PutBackendService("regional", fakecompute.BackendService{Region: "us-central1", Groups: []plan.Ref{web}})
	cloud.PutBackendService("regional-2", fakecompute.BackendService{Groups: []plan.Ref{web}, GroupsProject: "another"})
	if users, err := client.BackendServices(ctx); err != nil || users[web] != "regional" {
		t.Errorf("users are %v, %v", users, err)
	}
	expect(t, client.Delete(ctx, web, always), gce.InUse)
	cloud.PutBackendService("regional", fakecompute.BackendService{})
	expect(t, client.Delete(ctx, web, func() bool { return false }), gce.Skipped)
	expect(t, client.Delete(ctx, web, always), "")
	if len(cloud.Groups())+len(cloud.Violations()) > 0 {
		t.Errorf("left %v, violations %q", cloud.Groups(), cloud.Violations())
	}
}

func TestAListThatLacksAScopeIsAnError(t *testing.T) {
	cloud, client := start(t, fakecompute.Config{PageSize: 1})
	for _, name := range []string{"a", "b", "c"} {
		cloud.Put(plan.Ref{Zone: zone, Name: name}, &fakecompute.Group{})
	}
	cloud.SetFaults(func(fakecompute.Call) fakecompute.Fault { return fakecompute.Fault{Unreachable: "zones/us-central1-b"} })
	groups, err := client.Groups(t.Context())
	expect(t, err, gce.Partial)
	if len(groups) != 3 {
		t.Errorf("saw %v", groups)
	}
	_, err = client.BackendServices(t.Context())
	expect(t, err, gce.Partial)
}

func TestOnlyAnUnansweredChangeKeepsItsID(t *testing.T) {
	cloud, client := start(t, fakecompute.Config{})
	faults := []fakecompute.Fault{{OperationError: "INTERNAL_ERROR"}, {LoseReply: true}}
	cloud.SetFaults(func(call fakecompute.Call) (fault fakecompute.Fault) {
		if call.Mutates() && len(faults) > 0 {
			fault, faults = faults[0], faults[1:]
		}
		return fault
	})
	for _, want := range []gce.Cause{gce.Unknown, gce.Unknown, ""} {
		expect(t, client.Create(t.Context(), web, "", always), want)
	}
	sent := slices.DeleteFunc(cloud.Calls(), func(call fakecompute.Call) bool { return !call.Mutates() })
	if sent[0].RequestID == sent[1].RequestID || sent[1].RequestID != sent[2].RequestID {
		t.Errorf("sent %+v", sent)
	}
}

func TestTheRateFollowsAQuota(t *testing.T) {
	cloud, client := start(t, fakecompute.Config{
		WriteQuota: 60, QuotaWindow: time.Second, MaxOperations: 50, OperationTime: 10 * time.Millisecond,
	})
	const groups = 150
	var all errgroup.Group
	for i := range groups {
		all.Go(func() error {
			for {
				if err := client.Create(t.Context(), plan.Ref{Zone: zone, Name: fmt.Sprint("n", i)}, "", always); gce.CauseOf(err) != gce.Throttled {
					return err
				}
			}
		})
	}
	expect(t, all.Wait(), "")
	refused := slices.DeleteFunc(cloud.Calls(), func(call fakecompute.Call) bool { return call.Status != http.StatusForbidden })
	if len(cloud.Groups()) != groups || len(refused) > 2*groups {
		t.Errorf("%d groups were made, with %d refusals", len(cloud.Groups()), len(refused))
	}
}

func TestFakeChecksRequestsAgainstTheDiscoveryDocument(t *testing.T) {
	cloud, _ := start(t, fakecompute.Config{})
	groups := cloud.Endpoint + "projects/" + fakecompute.Project + "/zones/" + zone + "/networkEndpointGroups"
	for i, c := range []struct{ path, body, want string }{
		{"", `{"nam":"a"}`, "unknown field 'resource.nam'"},
		{"", `{"name":7}`, "'resource.name' must be of type string"},
		{"", `{"size":1}`, "output only"},
		{"", `{"networkEndpointType":"VM"}`, "'resource.networkEndpointType'"},
		{"?returnPartialSuccess=true", `{}`, "returnPartialSuccess"},
		{"/a/attachNetworkEndpoints", `{"networkEndpoints":[{"port":"80"}]}`, "networkEndpoints[0].port"},
		{"/a/attach", `{}`, "no such method"},
	} {
		response, err := http.Post(groups+c.path, "application/json", strings.NewReader(c.body))
		expect(t, err, "")
		response.Body.Close()
		if got := cloud.Violations(); response.StatusCode != http.StatusBadRequest || len(got) != i+1 || !strings.Contains(got[i], c.want) {
			t.Fatalf("%s %s: %s, violations %q", c.path, c.body, response.Status, got)
		}
	}
}

func TestTheRateLimitCoversAllZonesAndWaits(t *testing.T) {
	cloud, _ := start(t, fakecompute.Config{})
	config := cloud.ClientConfig()
	config.QPS = 50
	client, err := gce.New(t.Context(), config)
	expect(t, err, "")
	began := time.Now()
	var creates errgroup.Group
	for i := range 10 {
		ref := plan.Ref{Zone: "us-central1-" + string("ab"[i%2]), Name: fmt.Sprint("neg-", i)}
		creates.Go(func() error { return client.Create(t.Context(), ref, "", always) })
	}
	expect(t, creates.Wait(), "")
	took, calls := time.Since(began), len(cloud.Calls())
	if calls < 20 || float64(calls-1) > config.QPS*took.Seconds() {
		t.Errorf("%d requests in %s", calls, took)
	}
}
