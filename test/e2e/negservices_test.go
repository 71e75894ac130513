package e2e

import (
	"testing"

	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/negspec"
)

func TestWhyAndImpactKnowOfNEGs(t *testing.T) {
	kept, waiting := cluster.NewApp("balanced", lab.Ingress), cluster.NewApp("unbalanced", lab.Ingress)
	const asks = `{"exposed_ports":{"80":{}}}`
	kept.Service.Annotations = map[string]string{negspec.Annotation: asks, negspec.StatusAnnotation: `{"network_endpoint_groups":{"80":"neg"},"zones":["a"]}`}
	waiting.Service.Annotations = map[string]string{negspec.Annotation: asks}
	for _, app := range []*lab.App{kept, waiting} {
		removeAfter(t, app)
		must(t, app.CreateService(t.Context()))
		must(t, app.CreateReplicas(t.Context()))
		must(t, app.AwaitEndpoints(t.Context()))
	}
	for _, removed := range []string{"service/balanced", "namespace/balanced", "node/" + lab.NodeName} {
		plumb(t, "impact", removed, "-n", kept.Name).ExpectExit(t, 1).ExpectSaid(t, "use its NEGs would have no backend")
	}
	plumb(t, "impact", "service/unbalanced", "-n", waiting.Name).ExpectExit(t, 0)
	plumb(t, "why", "service/unbalanced", "-n", waiting.Name).ExpectExit(t, 1).ExpectSaid(t, "NEGStatusMissing")
}
