package apicall

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

func TestWhichPodsMayHaveBeenReplicas(t *testing.T) {
	pod := func(name, app string, port int32, secret string) *state.Pod {
		return &state.Pod{
			Name: name, Labels: labels.Set{"app": app}, Addresses: []string{"10.0.0.1"},
			Ports: []corev1.ContainerPort{{ContainerPort: port}}, Secrets: []string{secret},
		}
	}
	terminating, finished := pod("terminating", "green", 9443, "certs"), pod("finished", "green", 9443, "certs")
	terminating.Inactive, terminating.StopsBy, finished.Inactive = true, new(time.Now()), true
	pods := []*state.Pod{
		pod("current", "green", 9443, "certs"), terminating, finished, pod("blue", "blue", 9443, "certs"),
		pod("other-operator", "other", 9443, "other-certs"), pod("database", "db", 5432, "certs"),
	}
	former := findFormerReplicas(pods, labels.Set{"app": "green"}, []trace.Replica{{Endpoint: state.Endpoint{Pod: "current"}, Port: 9443}})
	for want, got := range map[string][]*state.Pod{"terminating": former.selected, "blue": former.deselected, "other-operator": former.samePort} {
		if len(got) != 1 || got[0].Name != want {
			t.Errorf("want only %s, got %+v", want, got)
		}
	}
}
