package plumb

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/impact"
	"github.com/kubeplumb/plumb/internal/kinds"
	"github.com/kubeplumb/plumb/internal/trace"
)

// Removal is the object whose deletion, or the node whose drain, [Impact] predicts.
type Removal struct{ words []string }

// ParseRemoval takes a Service, Namespace, Node or Deployment as kubectl does: "deployment/api", or "deployment", "api".
func ParseRemoval(words ...string) (Removal, error) {
	// The real namespace comes later, with the options.
	if _, err := impact.Parse(words, metav1.NamespaceDefault); err != nil {
		return Removal{}, err
	}
	return Removal{slices.Clone(words)}, nil
}

// Impact predicts which references a removal would break, and in which order to remove things so that none does.
// It only reads objects: nothing is probed, and nothing is removed.
//
// Of the options, only Settings, Context, Commands, Namespace and DefaultNamespace apply.
// The last two say where a Service or a Deployment is.
// Errors are as for [Check].
func Impact(ctx context.Context, config *rest.Config, removal Removal, options Options) (*finding.ImpactReport, error) {
	namespace := options.namespace()
	parsed, err := impact.Parse(removal.words, namespace)
	if err != nil {
		return nil, err
	}
	client, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	job := engine.Job{Client: client, Selection: engine.Selection{Kinds: kinds.All()}, Commands: trace.CommandStyle(options.Commands)}
	job.Context, job.Settings = options.Context, options.Settings.parsed
	job.Probes.Home = cmp.Or(parsed.Within(), namespace)
	report, err := impact.Predict(ctx, job, parsed)
	if report != nil {
		job.Describe(report.Report)
	}
	return report, withPendingCredentials(client, err)
}
