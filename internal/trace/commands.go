package trace

import (
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// onReferrer is a kubectl verb on the referring object.
func (w *walk) onReferrer(verb string) string {
	return text.Kubectl(w.from.Namespace, verb, w.from.Kind.Singular()+"/"+w.from.Name)
}

// onService is a kubectl verb on the Service.
func (w *walk) onService(verb string) string {
	return text.Kubectl(w.ref.Service.Namespace, verb, "service/"+w.ref.Service.Name)
}

func (w *walk) logs(r Replica) []string {
	if r.Pod == "" {
		return nil
	}
	return []string{text.Kubectl(w.ref.Service.Namespace, "logs", "pod/"+r.Pod, "--all-containers", "--tail=50")}
}

// restart is the command that makes a pod load its certificate again. A pod without an owner would not come back.
func (w *walk) restart(pod *state.Pod) []string {
	if pod == nil || pod.Owner == "" {
		return nil
	}
	return []string{text.Kubectl(w.ref.Service.Namespace, "rollout", "restart", pod.Owner)}
}
