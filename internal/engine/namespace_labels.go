package engine

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/state/manifest"
)

// keepOthersLabels gives each Namespace in the files the live labels that applying it would leave alone.
func (c *checker) keepOthersLabels(ctx context.Context, files *manifest.Files) error {
	const atOnce = 16
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, other := range files.Others {
		if other.Type != state.Namespaces {
			continue
		}
		group.Go(func() error {
			query := resource.Query{Type: state.Namespaces, Scope: resource.Scope{Name: other.Object.GetName()}}
			live, err := c.Client.Get(ctx, query)
			if live != nil {
				other.Object.SetLabels(labels.Merge(labelsNotApplied(live), other.Object.GetLabels()))
			}
			if err != nil && !apierrors.IsForbidden(err) {
				return c.Client.Explain(query.String(), err)
			}
			return nil
		})
	}
	return group.Wait()
}

// clientSideAppliers are the field managers that apply files without saying so.
// Like a server-side apply, they remove what the files no longer have.
var clientSideAppliers = []string{"kubectl-client-side-apply", "helm", "argocd-controller"}

func labelsNotApplied(live resource.Object) labels.Set {
	kept := maps.Clone(live.GetLabels())
	for _, entry := range live.GetManagedFields() {
		var fields struct {
			Metadata struct {
				Labels map[string]struct{} `json:"f:labels"`
			} `json:"f:metadata"`
		}
		applies := entry.Operation == metav1.ManagedFieldsOperationApply || slices.Contains(clientSideAppliers, entry.Manager)
		if applies && entry.FieldsV1 != nil && json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) == nil {
			maps.DeleteFunc(kept, func(key, _ string) bool {
				_, applied := fields.Metadata.Labels["f:"+key]
				return applied
			})
		}
	}
	return kept
}
