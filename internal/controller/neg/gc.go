package neg

import (
	"context"
	"fmt"
	"sync"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/negspec"
)

// listNEGs lists the project's NEGs, and gives each owned one a syncer. The cloud is the only record of which are owned.
func (r *run) listNEGs(ctx context.Context) ([]gce.Group, error) {
	listed, err := r.cloud.Groups(ctx)
	r.manager.recordList(listed, err == nil)
	if err != nil && ctx.Err() == nil {
		syncErrors.WithLabelValues(stepListNEGs).Inc()
	}
	return listed, err
}

// listNEGsAtStart retries until it has a complete list, and calls attempted after each try.
func (r *run) listNEGsAtStart(ctx context.Context, attempted func()) {
	retry(ctx, "Could not list all NEGs", func(ctx context.Context) error {
		defer attempted()
		_, err := r.listNEGs(ctx)
		return err
	})
}

// resync repairs what others have changed in the cloud.
func (r *run) resync(ctx context.Context) {
	r.objects.requeueAll()
	r.manager.rereadAll()
	if _, err := r.listNEGs(ctx); err != nil && ctx.Err() == nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Could not list all NEGs")
	}
}

// collectGarbage marks the unwanted NEGs for deletion. None is emptied first, so Google refuses to delete one that is in use.
func (r *run) collectGarbage(ctx context.Context) {
	garbage, err := r.findGarbage(ctx)
	r.manager.markForDeletion(garbage)
	if err == nil {
		lastGC.SetToCurrentTime()
	} else if ctx.Err() == nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Skipping garbage collection")
	}
}

// findGarbage returns the NEGs that may be deleted, and none if any read fails.
func (r *run) findGarbage(ctx context.Context) (map[plan.Ref]plan.Owner, error) {
	listed, err := r.listNEGs(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing NEGs: %w", err)
	}
	candidates := map[gce.Group]plan.Owner{}
	names := sets.New[types.NamespacedName]()
	for _, neg := range listed {
		owner, err := r.cluster.Owner(neg.Description)
		if err != nil {
			continue
		}
		if neg.Misconfigured || !r.plans.get(owner.Service).wants(neg.Ref, owner.Port) {
			candidates[neg] = owner
			names.Insert(owner.Service)
		}
	}
	services, err := r.readServices(ctx, names)
	if err != nil {
		return nil, err
	}
	garbage := map[plan.Ref]plan.Owner{}
	for neg, owner := range candidates {
		if isGarbage(neg, owner.Port, services[owner.Service], r.plans.get(owner.Service)) {
			garbage[neg.Ref] = owner
		}
	}
	return garbage, nil
}

// readServices reads from the API server, since a broken watch looks like a quiet one. It leaves out Services that do not exist.
func (r *run) readServices(ctx context.Context, names sets.Set[types.NamespacedName]) (map[types.NamespacedName]*corev1.Service, error) {
	var mu sync.Mutex
	services := map[types.NamespacedName]*corev1.Service{}
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(workers)
	for name := range names {
		reads.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, apiTimeout)
			defer cancel()
			service, err := r.kube.CoreV1().Services(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
			if apierrors.IsNotFound(err) {
				return nil
			}
			if err != nil {
				return fmt.Errorf("reading Service %s: %w", name, err)
			}
			mu.Lock()
			defer mu.Unlock()
			services[name] = service
			return nil
		})
	}
	return services, reads.Wait()
}

// isGarbage reports whether a port's NEG may be deleted. service is a fresh read, and nil if the Service does not exist.
func isGarbage(neg gce.Group, port int32, service *corev1.Service, last *servicePlan) bool {
	if service == nil {
		return true
	}
	if requestsNEGs(service) {
		upToDate := last != nil && last.service.ResourceVersion == service.ResourceVersion
		if !upToDate || last.plan.Undetermined {
			return false
		}
		if last.wants(neg.Ref, port) {
			return neg.Misconfigured
		}
	}
	// The status must stop naming the NEG first, or its readers would look for one that is gone.
	status, _ := negspec.ParseStatus(service.Annotations[negspec.StatusAnnotation]) // A malformed status names nothing.
	return !status.HasGroup(port, neg.Name, neg.Zone)
}
