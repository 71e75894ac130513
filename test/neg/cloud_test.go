package neg

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/lab/fakecompute"
	"github.com/kubeplumb/plumb/internal/lab/neglab"
)

func (s *stage) failing(fault fakecompute.Fault, when func(fakecompute.Call) bool) {
	s.Cloud.SetFaults(func(call fakecompute.Call) fakecompute.Fault {
		if when(call) {
			return fault
		}
		return fakecompute.Fault{}
	})
}

func TestZonesComeAndGo(t *testing.T) {
	s := newStage(t, fakecompute.Config{})
	s.failing(fakecompute.Fault{Status: http.StatusServiceUnavailable}, func(c fakecompute.Call) bool { return c.Zone == zoneC })
	p := s.start()
	web, pods := s.service("web", neglab.Exposed80, zoneA, zoneB)
	name := nameOf(web, 80)
	s.eventually(func() error { return s.CheckEndpoints(name, []string{zoneA, zoneB}, 8080, pods...) })
	s.warned(web, "SyncNetworkEndpointGroupFailed", zoneC, 1)
	s.status(web, nil)
	s.Cloud.SetFaults(nil)
	s.status(web, neglab.Zones, 80)

	node, four := neglab.Node(zoneF, neglab.VM(zoneF)), append(slices.Clone(neglab.Zones), zoneF)
	s.create(node)
	s.status(web, four, 80)
	far := s.pod(web, zoneF)
	s.eventually(func() error { return s.CheckEndpoints(name, four, 8080, pods[0], pods[1], far) })
	s.must(s.Patch(s.ctx, node, json.RawMessage(`{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`), "status"))
	s.must(s.Patch(s.ctx, node, json.RawMessage(`{"metadata":{"labels":{"`+corev1.LabelNodeExcludeBalancers+`":""}},"spec":{"unschedulable":true}}`)))
	s.more(4, fakecompute.ListGroups, "")
	s.never(name, fakecompute.Detach)

	s.must(s.Delete(s.ctx, far))
	s.status(web, neglab.Zones, 80)
	s.holds(name, 8080, pods...)
	for _, metric := range []string{
		"\nplumb_neg_groups 3\n", "\nplumb_neg_groups_behind 0\n", `plumb_neg_cloud_calls_total{method="attach"} 3`,
		`plumb_neg_cloud_errors_total{cause="unknown",method="insert"}`, "plumb_neg_sync_duration_seconds_count", "\nplumb_neg_last_sync_timestamp_seconds 1.",
	} {
		s.serves(p.Metrics, "/metrics", metric)
	}
}

func TestResyncRepairsTheCloud(t *testing.T) {
	s := newStage(t, fakecompute.Config{PageSize: 1})
	s.start("--resync-period=500ms")
	web, pods := s.service("web", neglab.Exposed80, zoneA, zoneA, zoneB, zoneC)
	name := nameOf(web, 80)
	s.holds(name, 8080, pods...)
	refs, groups := neglab.Refs(name), s.Cloud.Groups()
	edited, moved := *groups[refs[0]], *groups[refs[2]]
	edited.Endpoints = sets.New(neglab.Endpoint(pods[0], 8080), neglab.Endpoint(pods[1], 1))
	moved.Network = "projects/plumb-lab/global/networks/another"
	s.Cloud.Put(refs[0], &edited)
	s.Cloud.Put(refs[1], nil)
	s.Cloud.Put(refs[2], &moved)
	s.eventually(func() error {
		now := s.Cloud.Groups()[refs[2]]
		return check(now != nil && now.Network != moved.Network, "it is still in the other network")
	})
	s.holds(name, 8080, pods...)
}

func TestCollectionNeedsProofAndCompleteReads(t *testing.T) {
	s := newStage(t, fakecompute.Config{PageSize: 2})
	broken, pods := s.service("broken", "{", zoneA)
	gone := ownerOf(neglab.Service(s.namespace, "gone", ""), 80)
	orphan, kept := plan.Ref{Zone: zoneA, Name: identity.Name(gone)}, plan.Ref{Zone: zoneA, Name: nameOf(broken, 80)}
	stale := sets.New(plan.Endpoint{Instance: "vm-a", IP: "10.100.200.1", Port: 8080})
	s.Cloud.Put(orphan, &fakecompute.Group{Description: identity.Describe(gone), Endpoints: stale})
	s.Cloud.Put(kept, &fakecompute.Group{Description: identity.Describe(ownerOf(broken, 80)), Endpoints: stale})
	others := map[string]string{
		"k8s1-01234567-prefix-alone": "", "k8s1-01234567-prose": "ours, honestly",
		"k8s1-01234567-other-cluster": plan.Cluster{UID: "another"}.Describe(gone), "k8s1-01234567-upstream": upstreamDescription(gone),
	}
	for name, description := range others {
		s.Cloud.Put(plan.Ref{Zone: zoneB, Name: name}, &fakecompute.Group{Description: description, Endpoints: stale})
	}
	lists := func(c fakecompute.Call) bool { return c.Method == fakecompute.ListGroups }

	s.failing(fakecompute.Fault{Unreachable: "zones/" + zoneC}, lists)
	s.start()
	s.eventually(func() error { return s.CheckEndpoints(orphan.Name, []string{zoneA}, 0) })
	s.more(12, fakecompute.ListGroups, "")
	s.failing(fakecompute.Fault{Status: http.StatusInternalServerError}, lists)
	s.more(3, fakecompute.ListGroups, "")
	s.never("", fakecompute.Delete)

	s.Cloud.SetFaults(nil)
	s.collected(orphan.Name)
	s.more(6, fakecompute.ListGroups, "")
	s.eventually(func() error { return s.CheckEndpoints(kept.Name, []string{zoneA}, 8080, pods...) })
	s.never(kept.Name, fakecompute.Delete)
	for name := range others {
		s.never(name, mutations...)
	}
}

func TestAttachesDoNotWaitForADrain(t *testing.T) {
	s := newStage(t, fakecompute.Config{DrainTime: time.Hour})
	s.start("--gc-period=1h")
	web, pods := s.service("web", neglab.Exposed80, zoneA)
	name := nameOf(web, 80)
	s.holds(name, 8080, pods...)
	s.must(s.Delete(s.ctx, pods[0]))
	s.eventually(func() error { return check(len(s.calls(fakecompute.Detach, name)) == 1, "no detach") })
	s.holds(name, 8080, pods[0], s.pod(web, zoneA))

	successor := neglab.Pod(web, zoneA)
	successor.Status = pods[0].Status
	s.create(successor)
	s.eventually(func() error {
		return check(len(s.calls(fakecompute.Attach, name)) == 3, "the draining address was not attached again")
	})
	s.must(check(len(s.calls(fakecompute.ListGroups, "")) == 1, "collection did not wait for its period"))
}
