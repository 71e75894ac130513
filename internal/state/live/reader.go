package live

import (
	"context"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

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
	// reread holds the queries that have been read a second time.
	reread sets.Set[resource.Query]
	// skipPodHints is set once there were too many faults to search all pods for labels that nearly match.
	skipPodHints bool
	skipRereads  bool
	// essential reports whether a failed read of a kind fails Fill.
	essential func(*resource.Type) bool
}

// NewReader returns a reader that fills store.
// A read of an essential kind that fails, other than by RBAC, fails Fill.
func NewReader(client *kube.Client, store *state.Store, essential func(*resource.Type) bool) *Reader {
	return &Reader{client: client, store: store, reread: sets.New[resource.Query](), essential: essential}
}

// Outstanding reports whether Fill would read anything for want.
func (r *Reader) Outstanding(want state.Want) bool {
	switch {
	case isPodHint(want):
		return !r.skipPodHints
	case want.Need == state.Again:
		return !r.skipRereads && !r.reread.Has(want.Query)
	}
	return true
}

// StopRereading turns second reads off. They would undo a change that was applied to the store alone.
func (r *Reader) StopRereading() { r.skipRereads = true }

func isPodHint(want state.Want) bool { return want.Need == state.Hint && want.Type == state.Pods }

func countPodHints(wants []state.Want) (count int) {
	for _, want := range wants {
		if isPodHint(want) {
			count++
		}
	}
	return count
}

// Fill reads what is wanted. If a wide read is forbidden, the trace wants the same again, and the next call reads it more narrowly.
func (r *Reader) Fill(ctx context.Context, wants []state.Want) error {
	if countPodHints(wants) > maxPodHints {
		r.skipPodHints = true
	}
	wanted, rereadKinds := sets.New[resource.Query](), sets.New[*resource.Type]()
	for _, want := range wants {
		if !r.Outstanding(want) {
			continue
		}
		wanted.Insert(want.Query)
		if want.Need == state.Again {
			rereadKinds.Insert(want.Type)
		}
	}
	canRead := func(wide resource.Query) bool {
		if wasRead(r.store, wide) {
			return rereadKinds.Has(wide.Type)
		}
		return isUnread(r.store, wide)
	}
	merged := mergeSelectors(wanted, canRead)
	queries := plan(wanted, canRead)
	if err := r.Read(ctx, slices.AppendSeq(queries.UnsortedList(), maps.Keys(merged)), r.essential); err != nil {
		return err
	}
	r.markCovered(merged)
	r.markReread(wants, queries)
	return nil
}

// markCovered marks the queries that a merged one has answered as read.
func (r *Reader) markCovered(merged map[resource.Query][]resource.Query) {
	for wide, narrow := range merged {
		if !wasRead(r.store, wide) {
			continue
		}
		for _, query := range narrow {
			r.store.Table(query.Type).Cover(query.Scope)
		}
	}
}

// markReread notes the second reads that these queries have made, so that none is made a third time.
func (r *Reader) markReread(wants []state.Want, queries sets.Set[resource.Query]) {
	for _, want := range wants {
		if want.Need != state.Again {
			continue
		}
		if queries.Has(want.Query) || r.answeredByWider(queries, want.Query) {
			r.reread.Insert(want.Query)
		}
	}
}

// answeredByWider reports whether one of the queries has read the narrow one's whole namespace or kind.
func (r *Reader) answeredByWider(queries sets.Set[resource.Query], narrow resource.Query) bool {
	for _, scope := range []resource.Scope{{Namespace: narrow.Namespace}, {}} {
		wide := resource.Query{Type: narrow.Type, Scope: scope}
		if queries.Has(wide) && wasRead(r.store, wide) {
			return true
		}
	}
	return false
}

// Read runs queries concurrently. A query that fails is recorded in the store,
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
			if isFatal(err, essential(query.Type)) {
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
	if hasInvalidName(query) {
		return batch, nil
	}
	if namesOneObject(query) {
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

// namesOneObject reports whether a query can be sent as a GET of one object.
func namesOneObject(query resource.Query) bool {
	if query.Name == "" || query.Type.NameLabel != "" {
		return false
	}
	hasNamespace := query.Namespace != ""
	return hasNamespace == query.Type.Namespaced
}

// isFatal reports whether the error of one query fails the whole Read.
func isFatal(err error, essential bool) bool {
	switch {
	case err == nil || apierrors.IsForbidden(err):
		return false
	case apierrors.IsUnauthorized(err) || errors.Is(err, context.Canceled):
		return true
	}
	return essential
}
