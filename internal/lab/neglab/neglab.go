// Package neglab joins the lab's cluster to the fake Compute API, for the NEG
// controller's tests, demo and benchmarks.
package neglab

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/fakecompute"
	"github.com/kubeplumb/plumb/internal/negspec"
)

// The zones. An Env has VMs in all four, and starts with nodes in the first three.
const (
	ZoneA = "us-central1-a"
	ZoneB = "us-central1-b"
	ZoneC = "us-central1-c"
	ZoneF = "us-central1-f"
)

// Zones are those that start with a node.
var Zones = []string{ZoneA, ZoneB, ZoneC}

var allZones = []string{ZoneA, ZoneB, ZoneC, ZoneF}

// Env is the lab's cluster together with a fake Compute API.
type Env struct {
	*lab.Lab
	Cloud *fakecompute.Server

	dir string
}

// New starts an empty cloud, and gives the cluster its nodes unless it has them.
func New(ctx context.Context, l *lab.Lab, config fakecompute.Config) (*Env, error) {
	cloud, err := fakecompute.Start(config)
	if err != nil {
		return nil, err
	}
	e := &Env{Lab: l, Cloud: cloud}
	for _, zone := range allZones {
		e.CreateVM(zone, VM(zone))
		e.CreateVM(zone, VM(zone)+"2")
	}
	for _, zone := range Zones {
		node := Node(zone, VM(zone))
		if l.Get(ctx, node) != nil {
			if err := l.Create(ctx, node); err != nil {
				return nil, err
			}
		}
	}
	e.dir, err = os.MkdirTemp("", "neglab")
	if err != nil {
		return nil, err
	}
	return e, cloud.WriteCredentials(e.credentials())
}

// CreateVM makes a VM, without a Node. A zone's VMs share one alias range, so that an IP can move between them.
func (e *Env) CreateVM(zone, name string) {
	first := netip.AddrFrom4([4]byte{10, byte(100 + slices.Index(allZones, zone))})
	e.Cloud.PutInstance(zone, name, netip.PrefixFrom(first, 16))
}

// Close stops the cloud and leaves the cluster.
func (e *Env) Close() {
	e.Cloud.Close()
	_ = os.RemoveAll(e.dir) // It holds only a key that only the fake accepts.
}

func (e *Env) credentials() string { return filepath.Join(e.dir, "credentials.json") }

// UseFakeAPI points a plumb-controller command at the fake. Flags in more override the command's own.
func (e *Env) UseFakeAPI(cmd *exec.Cmd, more ...string) *exec.Cmd {
	cmd.Env = append(cmd.Env, "GOOGLE_APPLICATION_CREDENTIALS="+e.credentials())
	cmd.Args = slices.Concat(cmd.Args, []string{
		"--gce-endpoint=" + e.Cloud.Endpoint, "--gce-project=" + fakecompute.Project,
		"--gce-network=" + fakecompute.Network, "--gce-subnetwork=" + fakecompute.Subnetwork,
	}, more)
	return cmd
}

// Controller returns a command that runs the NEG controller alone, as an administrator.
func (e *Env) Controller(ctx context.Context, program string, more ...string) *exec.Cmd {
	return e.UseFakeAPI(exec.CommandContext(ctx, program, "--controllers=neg", "--kubeconfig="+e.Kubeconfig), more...)
}

// VM is the name of a zone's first VM, and of its node.
func VM(zone string) string { return "vm-" + zone[len(zone)-1:] }

// Node is a ready node on a VM.
func Node(zone, vm string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: vm},
		Spec:       corev1.NodeSpec{ProviderID: "gce://" + fakecompute.Project + "/" + zone + "/" + vm},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
}

var addresses atomic.Uint32

// NewIP returns an address in a zone's range that nothing has used.
func NewIP(zone string) string {
	n := addresses.Add(1)
	return fmt.Sprintf("10.%d.%d.%d", 100+slices.Index(allZones, zone), n/250, 1+n%250)
}

// Status returns a Service's status annotation, which is empty if it has none.
func (e *Env) Status(ctx context.Context, service *corev1.Service) (negspec.Status, error) {
	live, err := e.Client.CoreV1().Services(service.Namespace).Get(ctx, service.Name, metav1.GetOptions{})
	if err != nil || live.Annotations[negspec.StatusAnnotation] == "" {
		return negspec.Status{}, err
	}
	return negspec.ParseStatus(live.Annotations[negspec.StatusAnnotation])
}

// CheckEndpoints checks that the NEGs of a name are in exactly these zones, and hold exactly these pods on a port.
func (e *Env) CheckEndpoints(name string, zones []string, port int32, pods ...*corev1.Pod) error {
	got, want := sets.New[string](), sets.New(zones...)
	for ref, group := range e.Cloud.Groups() {
		if ref.Name != name {
			continue
		}
		got.Insert(ref.Zone)
		for endpoint := range group.Endpoints {
			got.Insert(fmt.Sprint(ref.Zone, " ", endpoint))
		}
	}
	for _, pod := range pods {
		want.Insert(fmt.Sprint(ZoneOf(pod), " ", Endpoint(pod, port)))
	}
	if !got.Equal(want) {
		return fmt.Errorf("NEG %s lacks %q and should not have %q", name, sets.List(want.Difference(got)), sets.List(got.Difference(want)))
	}
	return nil
}

// Refs returns the NEGs of a name in the Zones.
func Refs(name string) []plan.Ref {
	refs := make([]plan.Ref, len(Zones))
	for i, zone := range Zones {
		refs[i] = plan.Ref{Zone: zone, Name: name}
	}
	return refs
}
