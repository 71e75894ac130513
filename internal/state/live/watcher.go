package live

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/sleep"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

const (
	minRetryDelay = 50 * time.Millisecond
	maxRetryDelay = time.Second
	// forbiddenRetryDelay is how often a forbidden watch is tried again, in case the permission has been granted since.
	forbiddenRetryDelay = 30 * time.Second
	// restartGrace is how long after an outage a new 403 is retried: an API server that has just started forbids everything.
	restartGrace = 10 * time.Second
)

// Watcher keeps a store current. It watches only what the trace has wanted, so its cost follows the job and not the cluster.
// The store's lock guards it: hold that lock to call any method but Close.
type Watcher struct {
	ctx     context.Context
	client  *kube.Client
	store   *state.Store
	changed func()

	running sync.WaitGroup
	watches map[resource.Query]context.CancelFunc
	// broken holds the error of each watch that is not following the cluster now.
	broken     map[resource.Query]error
	members    members
	lastOutage time.Time
	connected  bool
	changes    Changes
}

// NewWatcher returns a watcher that calls changed, with the store's lock held, whenever the store or a watch's state changes.
func NewWatcher(ctx context.Context, client *kube.Client, store *state.Store, changed func()) *Watcher {
	w := &Watcher{
		ctx: ctx, client: client, store: store, changed: changed,
		watches: map[resource.Query]context.CancelFunc{}, broken: map[resource.Query]error{}, members: newMembers(),
	}
	w.TakeChanges()
	return w
}

// Close returns when every watch has ended.
func (w *Watcher) Close() {
	w.store.Lock()
	for _, cancel := range w.watches {
		cancel()
	}
	w.store.Unlock()
	w.running.Wait()
}

// TakeChanges returns what has changed since the last call.
func (w *Watcher) TakeChanges() Changes {
	changes := w.changes
	w.changes = Changes{}
	return changes
}

// Err returns the error of a broken watch, or nil if all of them follow the cluster.
func (w *Watcher) Err() error {
	for query, err := range w.broken {
		return w.client.Explain(query.String(), err)
	}
	return nil
}

// Behind reports whether the store may be behind the cluster in a kind.
func (w *Watcher) Behind(kind *resource.Type) bool {
	for query := range w.broken {
		if query.Type == kind {
			return true
		}
	}
	return false
}

// Connected reports whether the API server has ever let a watch start, refused one by RBAC, or said that it is busy.
func (w *Watcher) Connected() bool { return w.connected }

// RecentOutage reports whether a watch has broken so recently that the API server may still be down or starting.
func (w *Watcher) RecentOutage() bool { return time.Since(w.lastOutage) < restartGrace }

// Want starts the watches that these queries need, sharing a wider one where there are many.
func (w *Watcher) Want(queries []resource.Query) {
	if len(queries) == 0 {
		return
	}
	wanted := sets.New(queries...)
	for query := range w.watches {
		wanted.Insert(query)
	}
	for query := range plan(wanted, func(wide resource.Query) bool { return isUnread(w.store, wide) }) {
		w.Start(query)
	}
}

// Start watches exactly this query.
func (w *Watcher) Start(query resource.Query) {
	if w.watches[query] != nil {
		return
	}
	if hasInvalidName(query) {
		w.store.Table(query.Type).Batch(query.Scope).Commit()
		w.notify(query.Type, query.Namespace)
		return
	}
	w.launch(query)
}

func (w *Watcher) launch(query resource.Query) {
	ctx, cancel := context.WithCancel(w.ctx)
	w.watches[query] = cancel
	w.running.Go(func() { w.run(ctx, query) })
}

// Drop ends the watches that are no longer needed, and forgets their objects.
func (w *Watcher) Drop(unneeded func(resource.Query) bool) {
	for query := range w.watches {
		if unneeded(query) {
			w.removeObjects(query)
			w.stop(query)
			w.notify(query.Type, query.Namespace)
		}
	}
}

// stop ends a watch, and leaves its objects in the store.
func (w *Watcher) stop(query resource.Query) {
	w.watches[query]()
	delete(w.watches, query)
	delete(w.broken, query)
	w.members.replace(query, nil)
	w.store.Table(query.Type).Forget(query.Scope)
}

// removeObjects removes what a watch has read. If it has read nothing yet, the objects in its scope belong to narrower watches.
func (w *Watcher) removeObjects(query resource.Query) {
	if wasRead(w.store, query) {
		w.store.Table(query.Type).Batch(query.Scope).Commit()
	}
	w.setMembers(query, nil)
}

// setMembers replaces a watch's members, and removes from the store the earlier ones that no watch holds now.
func (w *Watcher) setMembers(query resource.Query, names nameSet) {
	for _, name := range w.members.replace(query, names) {
		object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}}
		w.store.Table(query.Type).Delete(object)
	}
}

// notify records a change for TakeChanges, and tells the watcher's owner.
func (w *Watcher) notify(kind *resource.Type, namespace string) {
	w.changes.add(kind, namespace)
	w.changed()
}

// locked runs update with the store's lock held, unless the watch has been stopped.
func (w *Watcher) locked(ctx context.Context, update func()) {
	w.store.Lock()
	defer w.store.Unlock()
	if ctx.Err() == nil {
		update()
	}
}

// run keeps one watch going until it is stopped. It lists again whenever the watch breaks, since only a list shows
// that the store has caught up.
func (w *Watcher) run(ctx context.Context, query resource.Query) {
	for delay := minRetryDelay; ctx.Err() == nil; delay = min(2*delay, maxRetryDelay) {
		started := time.Now()
		err := w.listAndWatch(ctx, query)
		if errors.Is(err, kube.ErrNotInstalled) {
			w.awaitInstall(ctx, query)
			continue
		}
		if apierrors.IsForbidden(err) && query.Type.Optional() {
			// RBAC also forbids a kind that has been uninstalled.
			w.client.Rediscover(query.Type, started.Add(-installPoll))
		}
		if time.Since(started) > maxRetryDelay {
			delay = minRetryDelay
		}
		w.locked(ctx, func() {
			if w.isDeniedByRBAC(query, err) {
				delay = forbiddenRetryDelay
				w.markForbidden(query, err)
			} else {
				w.markBroken(query, err)
			}
			w.notify(query.Type, query.Namespace)
		})
		sleep.For(ctx, wait.Jitter(delay, 0.2))
	}
}

// isDeniedByRBAC reports whether an error is a lasting 403. A new 403 just after an outage may be the API server starting.
func (w *Watcher) isDeniedByRBAC(query resource.Query, err error) bool {
	if !apierrors.IsForbidden(err) {
		return false
	}
	forbiddenBefore := apierrors.IsForbidden(w.store.Table(query.Type).Outcome(query.Scope))
	return forbiddenBefore || !w.RecentOutage()
}

// markForbidden records a 403 as the query's result. It removes what the watch read earlier, which would only go stale.
func (w *Watcher) markForbidden(query resource.Query, err error) {
	w.connected = true
	delete(w.broken, query)
	w.removeObjects(query)
	w.store.Table(query.Type).Fail(query.Scope, err)
}

// markBroken records that a watch is behind until its next list.
func (w *Watcher) markBroken(query resource.Query, err error) {
	w.broken[query] = err
	if !apierrors.IsForbidden(err) && !apierrors.IsUnauthorized(err) {
		w.lastOutage = time.Now()
	}
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if answered && status.ErrStatus.Code >= http.StatusTooManyRequests {
		w.connected = true
	}
}

// listAndWatch lists a query into the store and then applies its events. It returns when the watch breaks.
func (w *Watcher) listAndWatch(ctx context.Context, query resource.Query) error {
	batch := w.store.Table(query.Type).Batch(query.Scope)
	listed := nameSet{}
	version, err := w.client.List(ctx, query, func(object resource.Object) {
		batch.Add(object)
		if isFiltered(query) {
			listed.Insert(resource.NameOf(object))
		}
	})
	if err != nil {
		return err
	}
	// The list counts only once the watch is allowed too, or it would go stale unseen.
	changes, err := w.client.Watch(ctx, query, version)
	if err != nil {
		return err
	}
	defer changes.Close()
	w.locked(ctx, func() {
		batch.Commit()
		w.setMembers(query, listed)
		w.store.SetInstalled(query.Type, true)
		w.connected = true
		delete(w.broken, query)
		w.stopNarrower(query)
		w.notify(query.Type, query.Namespace)
	})
	for {
		object, deleted, err := changes.Next()
		if err != nil {
			// Not wrapped, so that a 403 here is not taken as lasting. The next list will show that.
			return errors.New("the watch ended: " + text.Clip(err.Error()))
		}
		w.locked(ctx, func() { w.applyEvent(query, object, deleted) })
	}
}

// applyEvent puts one event of a watch into the store.
func (w *Watcher) applyEvent(query resource.Query, object resource.Object, deleted bool) {
	table, name := w.store.Table(query.Type), resource.NameOf(object)
	if deleted {
		w.members.remove(query, name)
		if !w.members.hold(query.Type, name) {
			table.Delete(object)
		}
	} else {
		w.members.add(query, name)
		table.Put(object)
	}
	w.notify(query.Type, object.GetNamespace())
}

// stopNarrower stops the watches that a watch of a whole kind or namespace has replaced.
func (w *Watcher) stopNarrower(wide resource.Query) {
	if isFiltered(wide) || wide.Type.ListFilter != "" {
		return
	}
	for query := range w.watches {
		inScope := wide.Namespace == "" || wide.Namespace == query.Namespace
		if query != wide && query.Type == wide.Type && inScope {
			w.stop(query)
		}
	}
}
