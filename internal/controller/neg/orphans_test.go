package neg

import (
	"errors"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

func TestWithoutSlicesADetachNeedsALivePodList(t *testing.T) {
	ref, endpoint := plan.Ref{Zone: "a", Name: "web"}, plan.Endpoint{Instance: "vm", IP: "10.0.0.1", Port: 8080}
	service := &corev1.Service{Spec: corev1.ServiceSpec{Selector: map[string]string{"app": "web"}, Ports: []corev1.ServicePort{{Port: 80}}}}
	wanted, _ := plan.ForService(plan.Input{Service: service, Known: plan.Known{Serving: map[plan.Ref]int32{ref: 80}}}).Wanted(ref, 80)
	g := newGroup(&fleet{}, ref, plan.Owner{})
	g.state, g.wanted, g.endpoints[endpoint] = present, &wanted, plan.Attached
	detached := func() []plan.Endpoint { return g.batch(detach, g.steps(), time.Now().Add(time.Hour)) }

	if got := detached(); len(got) > 0 {
		t.Errorf("detached %v before a list", got)
	}
	g.recordPodList([]plan.Endpoint{endpoint}, plan.RunningPods{}, errors.New("forbidden"))
	if got := detached(); len(got) > 0 {
		t.Errorf("detached %v after a list that failed", got)
	}
	g.recordPodList([]plan.Endpoint{endpoint}, plan.RunningPods{}, nil)
	if got := detached(); !slices.Contains(got, endpoint) {
		t.Errorf("detached %v after a list without the pod", got)
	}
}
