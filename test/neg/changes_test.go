package neg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/neglab"
	"github.com/kubeplumb/plumb/internal/negspec"
)

// model is what the cluster has been told, from which it knows what the NEGs must be without the controller's code.
type model struct {
	*stage
	random  *rand.Rand
	apps    []*app
	fourth  bool
	restart func()
}

type app struct {
	service *corev1.Service
	exists  bool
	target  int32
	pods    []*corev1.Pod
	// exposed is a port or 0, and so is routed, the port that its Ingress names.
	exposed, routed int32
	byIngress       bool
	// reshaped is set once this round has changed more than its pods. Watches of different kinds
	// are not in step, so two such changes could show the controller a state that never was.
	reshaped, broken bool
}

func newModel(s *stage, random *rand.Rand) *model {
	m := &model{stage: s, random: random}
	for i := range 4 {
		a := &app{exists: true, target: 8080, exposed: 80, byIngress: true}
		a.service, a.pods = s.service(fmt.Sprint("app", i), a.annotation(), zoneA, zoneB)
		m.apps = append(m.apps, a)
	}
	s.create(neglab.Node(zoneA, "vm-a2"))
	s.t.Cleanup(func() { s.must(s.Delete(context.Background(), neglab.Node(zoneF, "vm-f"))) })
	return m
}

func (a *app) annotation() string {
	if a.exposed == 0 {
		return fmt.Sprintf(`{"ingress":%t}`, a.byIngress)
	}
	return fmt.Sprintf(`{"ingress":%t,"exposed_ports":{"%d":{}}}`, a.byIngress, a.exposed)
}

// ports maps each port that is to have NEGs to its target port.
func (a *app) ports() map[int32]int32 {
	ports := map[int32]int32{80: a.target, 443: 8443}
	maps.DeleteFunc(ports, func(port, _ int32) bool { return !a.exists || port != a.exposed && (!a.byIngress || port != a.routed) })
	return ports
}

func (m *model) zones() []string {
	if m.fourth {
		return append(slices.Clone(neglab.Zones), zoneF)
	}
	return neglab.Zones
}

func (a *app) seats() sets.Set[plan.Placement] {
	seats := sets.New[plan.Placement]()
	for port, target := range a.ports() {
		for _, pod := range a.pods {
			seats.Insert(plan.Placement{Ref: plan.Ref{Zone: neglab.ZoneOf(pod), Name: nameOf(a.service, port)}, Endpoint: neglab.Endpoint(pod, target)})
		}
	}
	return seats
}

func (m *model) seats() sets.Set[plan.Placement] {
	seats := sets.New[plan.Placement]()
	for _, a := range m.apps {
		seats = seats.Union(a.seats())
	}
	return seats
}

// steadyAmong leaves out the apps whose new endpoints the controller may rightly not want yet.
func (m *model) steadyAmong(seats sets.Set[plan.Placement]) sets.Set[plan.Placement] {
	for _, a := range m.apps {
		if a.reshaped {
			seats = seats.Difference(a.seats())
		}
	}
	return seats
}

func pick[T any](m *model, among ...T) T { return among[m.random.IntN(len(among))] }

// change changes the model, and returns what does the same to the cluster.
func (m *model) change() (apply func()) {
	a := pick(m, m.apps...)
	switch n := m.random.IntN(20); {
	case n < 6 || n < 12 && len(a.pods) == 0:
		pod := neglab.Pod(a.service, pick(m, m.zones()...))
		lab.MarkReady(pod, pick(m, true, false))
		a.pods = append(a.pods, pod)
		return func() { m.create(pod) }
	case n < 12:
		return m.removePod(a)
	case n < 17 && !a.reshaped:
		a.reshaped = true
		return m.reshape(a)
	case n == 17:
		return m.toggleZone()
	case n == 18:
		return m.restart
	}
	return func() {
		m.must(m.Patch(m.ctx, neglab.Node(zoneB, "vm-b"), json.RawMessage(`{"status":{"conditions":[{"type":"Ready","status":"`+pick(m, "True", "False")+`"}]}}`), "status"))
	}
}

func (m *model) removePod(a *app) func() {
	pod := pick(m, a.pods...)
	a.pods = slices.DeleteFunc(a.pods, func(p *corev1.Pod) bool { return p == pod })
	switch {
	case neglab.ZoneOf(pod) == zoneA && pick(m, true, false):
		// Its IP passes to a pod on the zone's other VM.
		heir := neglab.Pod(a.service, zoneA)
		heir.Status, heir.Spec.NodeName = pod.Status, map[string]string{"vm-a": "vm-a2", "vm-a2": "vm-a"}[pod.Spec.NodeName]
		a.pods = append(a.pods, heir)
		return func() { m.must(m.Delete(m.ctx, pod)); m.create(heir) }
	case pick(m, true, false):
		return func() { m.must(m.Terminate(m.ctx, pod)) }
	}
	return func() { m.must(m.Delete(m.ctx, pod)) }
}

func (m *model) reshape(a *app) func() {
	if !a.exists {
		a.exists, a.target, a.service = true, 8080, neglab.Service(m.namespace, a.service.Name, a.annotation())
		return func() { m.create(a.service) }
	}
	switch m.random.IntN(6) {
	case 0:
		a.exists = false
		return func() { m.must(m.Delete(m.ctx, a.service)) }
	case 1:
		a.target++
		a.service.Spec.Ports[0].TargetPort = intstr.FromInt32(a.target)
		return func() {
			m.must(m.Patch(m.ctx, a.service, map[string]corev1.ServiceSpec{"spec": {Ports: a.service.Spec.Ports}}))
		}
	case 2:
		a.exposed, a.byIngress = pick[int32](m, 0, 80, 443), pick(m, true, true, false)
		return func() { m.ask(a.service, a.annotation()) }
	case 3:
		a.broken = true
		return func() { m.ask(a.service, pick(m, "{", `{"exposed_ports":{"81":{}}}`)) }
	case 4:
		return func() {
			own := metav1.ListOptions{LabelSelector: "kubernetes.io/service-name=" + a.service.Name}
			m.must(m.Client.DiscoveryV1().EndpointSlices(m.namespace).DeleteCollection(m.ctx, metav1.DeleteOptions{}, own))
		}
	}
	port := pick(m, intstr.FromInt32(80), intstr.FromString("https"))
	ingress := neglab.Ingress(a.service.Name, a.service, port)
	if a.routed != 0 {
		a.routed = 0
		return func() { m.must(m.Delete(m.ctx, ingress)) }
	}
	a.routed = map[string]int32{"80": 80, "https": 443}[port.String()]
	return func() { m.create(ingress) }
}

func (m *model) toggleZone() func() {
	node := neglab.Node(zoneF, "vm-f")
	if m.fourth = !m.fourth; m.fourth {
		return func() { m.must(m.Create(m.ctx, node)) }
	}
	var doomed []lab.Object
	for _, a := range m.apps {
		a.pods = slices.DeleteFunc(a.pods, func(pod *corev1.Pod) bool {
			if neglab.ZoneOf(pod) == zoneF {
				doomed = append(doomed, pod)
			}
			return neglab.ZoneOf(pod) == zoneF
		})
	}
	return func() {
		for _, object := range append(doomed, node) {
			m.must(m.Delete(m.ctx, object))
		}
	}
}

// mend ends a round.
func (m *model) mend() {
	for _, a := range m.apps {
		if a.broken {
			m.ask(a.service, a.annotation())
		}
		a.broken, a.reshaped = false, false
	}
}

// converge waits until the cloud is at rest, and it and every status are exactly right.
func (m *model) converge(foreign sets.Set[plan.Ref]) {
	m.t.Helper()
	m.eventually(func() error {
		wrong := []error{check(m.Cloud.Running() == 0, "operations are running")}
		groups := foreign.Len()
		for _, a := range m.apps {
			want := negspec.Status{Groups: map[int32]string{}, Zones: m.zones()}
			for port, target := range a.ports() {
				want.Groups[port], groups = nameOf(a.service, port), groups+len(m.zones())
				wrong = append(wrong, m.CheckEndpoints(want.Groups[port], m.zones(), target, a.pods...))
			}
			if a.exists {
				got, err := m.Status(m.ctx, a.service)
				wrong = append(wrong, err, check(got.String() == want.String(), "the status is %s, not %s", got, want))
			}
		}
		return errors.Join(append(wrong, check(len(m.Cloud.Groups()) == groups, "%d NEGs, not %d", len(m.Cloud.Groups()), groups))...)
	})
}
