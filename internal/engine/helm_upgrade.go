package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/state/manifest"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// helmUpgrade is what helm upgrade would delete, since the release no longer has it.
type helmUpgrade struct {
	release types.NamespacedName
	deleted []state.Other
}

// helmRelease returns the release that Helm's annotations give an object. Its name is empty if there is none.
func helmRelease(object resource.Object) types.NamespacedName {
	annotations := object.GetAnnotations()
	return types.NamespacedName{Namespace: annotations["meta.helm.sh/release-namespace"], Name: annotations["meta.helm.sh/release-name"]}
}

// survivesUpgrade reports whether Helm leaves an object alone. Controllers copy Helm's annotations to what they own.
func survivesUpgrade(object resource.Object) bool {
	annotations := object.GetAnnotations()
	kept := strings.EqualFold(strings.TrimSpace(annotations["helm.sh/resource-policy"]), "keep")
	return kept || annotations["helm.sh/hook"] != "" || len(object.GetOwnerReferences()) > 0
}

// planUpgrade finds the one live release that Helm's output belongs to, from the annotations of live objects alone.
func (c *checker) planUpgrade(ctx context.Context, files *manifest.Files) (upgrade helmUpgrade, _ error) {
	if !files.FromHelm {
		return upgrade, nil
	}
	managed, err := c.readManagedByHelm(ctx, files.Namespaces())
	if err != nil {
		return upgrade, err
	}
	defined, releases := sets.New[manifest.Identity](), sets.New[types.NamespacedName]()
	for _, definition := range files.Defined {
		defined.Insert(definition.Identity)
	}
	var absent []state.Other
	for _, live := range managed {
		if defined.Has(manifest.Identity{Kind: live.Type.Kind, NamespacedName: resource.NameOf(live.Object)}) {
			releases.Insert(helmRelease(live.Object))
		} else if !survivesUpgrade(live.Object) {
			absent = append(absent, live)
		}
	}
	if len(releases) > 1 {
		c.notes = append(c.notes, "The objects belong to "+text.Count(len(releases), "Helm release")+", so nothing is taken to be deleted.")
	}
	if len(releases) != 1 {
		return upgrade, nil
	}
	upgrade.release = releases.UnsortedList()[0]
	upgrade.deleted = slices.DeleteFunc(absent, func(live state.Other) bool { return helmRelease(live.Object) != upgrade.release })
	for _, deleted := range upgrade.deleted {
		scope := resource.Scope{Namespace: deleted.Object.GetNamespace(), Name: deleted.Object.GetName()}
		name := resource.Query{Type: deleted.Type, Scope: scope}
		c.notes = append(c.notes, text.Printable("Helm would delete "+name.String()+", which release "+upgrade.release.Name+" no longer has."))
	}
	return upgrade, nil
}

// readManagedByHelm lists the live objects that belong to a Helm release, in all namespaces or, if that is forbidden, in those given.
// Of Secrets it lists only those of type TLS, so it never reads the ones in which Helm keeps its releases.
func (c *checker) readManagedByHelm(ctx context.Context, namespaces sets.Set[string]) (managed []state.Other, _ error) {
	for _, kind := range c.store.AppliedTypes() {
		whole := *kind
		whole.Skip = nil
		list := func(namespace string) error {
			query := resource.Query{Type: &whole, Scope: resource.Scope{Namespace: namespace, Selector: "app.kubernetes.io/managed-by=Helm"}}
			objects, err := c.Client.Collect(ctx, query, func(object resource.Object) bool { return helmRelease(object).Name != "" })
			for _, object := range objects {
				managed = append(managed, state.Other{Type: kind, Object: object})
			}
			return err
		}
		err := list("")
		if apierrors.IsForbidden(err) && kind.Namespaced {
			err = nil
			for namespace := range namespaces {
				err = cmp.Or(err, list(namespace))
			}
		}
		switch {
		case apierrors.IsForbidden(err):
			c.notes = append(c.notes, "Not allowed to list "+kind.Plural()+", so none is taken to be deleted by Helm.")
		case err != nil && !errors.Is(err, kube.ErrNotInstalled):
			return nil, c.Client.Explain(kind.Plural(), err)
		}
	}
	return managed, nil
}

// namespaces returns those in which the upgrade deletes something.
func (u helmUpgrade) namespaces() sets.Set[string] {
	namespaces := sets.New[string]()
	for _, deleted := range u.deleted {
		namespaces.Insert(deleted.Object.GetNamespace())
	}
	return namespaces.Delete("")
}

// explain marks the faults that come from the deletions. With default values, the chart may only seem to have lost those objects.
func (u helmUpgrade) explain(withoutDeleting, outcomes []trace.Outcome, defaultValues bool) {
	before := map[resultKey]trace.Outcome{}
	for i, key := range resultKeys(withoutDeleting) {
		before[key] = withoutDeleting[i]
	}
	for i, key := range resultKeys(outcomes) {
		outcome := &outcomes[i]
		if outcome.Change != finding.Introduced || sameFault(before[key], *outcome) {
			continue
		}
		outcome.Message += text.Printable(" That follows from what Helm would delete from release " + u.release.Name + ".")
		if defaultValues {
			outcome.MarkUnverified(outcome.Message + " The chart was rendered with its default values; give the release's with --values.")
		}
	}
}
