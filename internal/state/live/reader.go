package live

import (
	"context"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
)

const (
	concurrentReads = 64
	maxPodHints     = 100
)

// Reader fills a store with one-off reads.
type Reader struct {
	client *kube.Client
	store  *state.Store
	// reread holds what has been read a second time.
	reread sets.Set[resource.Query]
	// swamped is set once there were too many faults to look for near misses among all pods.
	swamped bool
	once    bool
	// essential says which kinds Fill fails on.
	essential func(*resource.Type) bool
}

// NewReader returns a reader that fills store.
func NewReader(client *kube.Client, store *state.Store) *Reader {
	return &Reader{client: client, store: store, reread: sets.New[resource.Query](), essential: state.Essential}
}

// Outstanding reports whether Fill would read anything for want.
func (r *Reader) Outstanding(want state.Want) bool {
	if isPodHint(want) {
		return !r.swamped
	}
	return want.Need != state.Again || !r.once && !r.reread.Has(want.Query)
}

// StopRereading is for a store that no longer mirrors the cluster.
func (r *Reader) StopRereading() { r.once = true }

// RequireAll is for a caller that must conclude nothing from a gap: any read that fails, but for RBAC, fails Fill.
func (r *Reader) RequireAll() { r.essential = func(*resource.Type) bool { return true } }

func isPodHint(want state.Want) bool { return want.Need == state.Hint && want.Type == state.Pods }

// Fill reads what is wanted. Where a wide read is forbidden, the same wants come back, and are then read more narrowly.
func (r *Reader) Fill(ctx context.Context, wants []state.Want) error {
	r.swamped = r.swamped || len(slices.DeleteFunc(slices.Clone(wants), func(want state.Want) bool { return !isPodHint(want) })) > maxPodHints
	wanted, again := sets.New[resource.Query](), sets.New[*resource.Type]()
	for _, want := range wants {
		if !r.Outstanding(want) {
			continue
		}
		wanted.Insert(want.Query)
		if want.Need == state.Again {
			again.Insert(want.Type)
		}
	}
	open := func(wide resource.Query) bool {
		return unread(r.store, wide) || again.Has(wide.Type) && r.store.Table(wide.Type).Outcome(wide.Scope) == nil
	}
	merged := mergeSelectors(wanted, open)
	queries := plan(wanted, open)
	if err := r.Read(ctx, slices.AppendSeq(queries.UnsortedList(), maps.Keys(merged)), r.essential); err != nil {
		return err
	}
	for wide, narrow := range merged {
		if table := r.store.Table(wide.Type); table.Outcome(wide.Scope) == nil {
			for _, query := range narrow {
				table.Cover(query.Scope)
			}
		}
	}
	for _, want := range wants {
		if want.Need == state.Again && (queries.Has(want.Query) || r.readWider(queries, want.Query)) {
			r.reread.Insert(want.Query)
		}
	}
	return nil
}

func (r *Reader) readWider(queries sets.Set[resource.Query], narrow resource.Query) bool {
	for _, scope := range []resource.Scope{{Namespace: narrow.Namespace}, {}} {
		if queries.Has(resource.Query{Type: narrow.Type, Scope: scope}) && r.store.Table(narrow.Type).Outcome(scope) == nil {
			return true
		}
	}
	return false
}

// Read runs queries side by side. A query that fails is recorded in the store,
// and fails the call too if its kind is essential and the cause is not RBAC.
func (r *Reader) Read(ctx context.Context, queries []resource.Query, essential func(*resource.Type) bool) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentReads)
	for _, query := range queries {
		group.Go(func() error {
			batch, err := r.read(ctx, query)
			installed := !errors.Is(err, kube.ErrNotInstalled)
			if !installed {
				err = nil
			}
			if fatal(err, essential(query.Type)) {
				return r.client.Explain(query.String(), err)
			}
			r.store.Lock()
			defer r.store.Unlock()
			r.store.SetInstalled(query.Type, installed)
			if err != nil {
				r.store.Table(query.Type).Fail(query.Scope, err)
			} else {
				batch.Commit()
			}
			return nil
		})
	}
	return group.Wait()
}

func (r *Reader) read(ctx context.Context, query resource.Query) (state.Batch, error) {
	table := r.store.Table(query.Type)
	batch := table.Batch(query.Scope)
	if impossible(query) {
		return batch, nil
	}
	if query.Name != "" && query.Type.NameLabel == "" && (query.Namespace != "") == query.Type.Namespaced {
		object, err := r.client.Get(ctx, query)
		if object != nil && err == nil {
			batch.Add(object)
		}
		// A role may grant list without get.
		if !apierrors.IsForbidden(err) {
			return batch, err
		}
	}
	err := r.client.Retry(ctx, func() error {
		batch = table.Batch(query.Scope)
		_, err := r.client.List(ctx, query, batch.Add)
		return err
	})
	return batch, err
}

// impossible reports whether no object can be in a query, which the API server would refuse.
func impossible(query resource.Query) bool {
	return !kube.Nameable(query.Scope) || query.Type.NameLabel != "" && len(validation.IsValidLabelValue(query.Name)) > 0
}

func fatal(err error, essential bool) bool {
	return essential && err != nil && !apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || errors.Is(err, context.Canceled)
}
