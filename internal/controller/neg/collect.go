package neg

import (
	"context"
	"fmt"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/negspec"
)

// survey lists the project's NEGs. The cloud is the only record of which are ours.
func (r *run) survey(ctx context.Context) ([]gce.Group, error) {
	listed, err := r.cloud.Groups(ctx)
	r.fleet.take(listed, err == nil)
	if err != nil && ctx.Err() == nil {
		syncErrors.WithLabelValues("survey").Inc()
	}
	return listed, err
}

func (r *run) firstSurvey(ctx context.Context, tried func()) {
	retry(ctx, "Could not list all NEGs", func(ctx context.Context) error {
		defer tried()
		_, err := r.survey(ctx)
		return err
	})
}

// resync repairs what was changed in the cloud.
func (r *run) resync(ctx context.Context) {
	r.objects.touchAll()
	r.fleet.rereadAll()
	if _, err := r.survey(ctx); err != nil && ctx.Err() == nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Could not list all NEGs")
	}
}

// collect condemns the NEGs that nothing wants. None is emptied first, so Google refuses to delete one that is in use.
func (r *run) collect(ctx context.Context) {
	doomed, err := r.garbage(ctx)
	r.fleet.condemn(doomed)
	if err == nil {
		lastCollection.SetToCurrentTime()
	} else if ctx.Err() == nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Collecting nothing this time")
	}
}

// garbage returns nothing if any read fails.
func (r *run) garbage(ctx context.Context) (map[plan.Ref]plan.Owner, error) {
	listed, err := r.survey(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing NEGs: %w", err)
	}
	suspects := map[types.NamespacedName][]gce.Group{}
	for _, neg := range listed {
		if owner, err := r.cluster.Owner(neg.Description); err == nil && (neg.Misplaced || !r.wants(owner, neg.Ref)) {
			suspects[owner.Service] = append(suspects[owner.Service], neg)
		}
	}
	live, err := r.readServices(ctx, suspects)
	if err != nil {
		return nil, err
	}
	doomed := map[plan.Ref]plan.Owner{}
	for name, negs := range suspects {
		for _, neg := range negs {
			if owner, _ := r.cluster.Owner(neg.Description); r.released(*live[name], owner, neg) {
				doomed[neg.Ref] = owner
			}
		}
	}
	return doomed, nil
}

func (r *run) wants(owner plan.Owner, ref plan.Ref) bool {
	judged := r.judged.of(owner.Service)
	return judged != nil && judged.plan.Wants(ref, owner.Port)
}

// readServices asks the API server itself, since a watch that has broken looks like a quiet one.
// A Service that does not exist comes back empty.
func (r *run) readServices(ctx context.Context, suspects map[types.NamespacedName][]gce.Group) (map[types.NamespacedName]*corev1.Service, error) {
	live := map[types.NamespacedName]*corev1.Service{}
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(workers)
	for name := range suspects {
		into := &corev1.Service{}
		live[name] = into
		reads.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, apiTimeout)
			defer cancel()
			service, err := r.kube.CoreV1().Services(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
			switch {
			case err == nil:
				*into = *service
			case !apierrors.IsNotFound(err):
				return fmt.Errorf("reading Service %s: %w", name, err)
			}
			return nil
		})
	}
	return live, reads.Wait()
}

// released reports whether a Service, as it is now, has surely let go of a NEG.
func (r *run) released(service corev1.Service, owner plan.Owner, neg gce.Group) bool {
	if asks(&service) {
		judged := r.judged.of(owner.Service)
		if judged == nil || judged.from.ResourceVersion != service.ResourceVersion || judged.plan.Unjudged {
			return false
		}
		if r.wants(owner, neg.Ref) {
			return neg.Misplaced
		}
	}
	// Whoever reads the status must not be sent to a NEG that is gone.
	status, _ := negspec.ParseStatus(service.Annotations[negspec.StatusAnnotation])
	return !status.Names(owner.Port, neg.Name, neg.Zone)
}

// condemn gives leave to delete these NEGs, and takes it back from all others.
func (f *fleet) condemn(doomed map[plan.Ref]plan.Owner) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for ref, g := range f.groups {
		owner, listed := doomed[ref]
		if g.condemned = listed && owner == g.owner; g.condemned {
			g.advance()
		}
	}
}
