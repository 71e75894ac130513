package live

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

const (
	firstRetry = 50 * time.Millisecond
	lastRetry  = time.Second
	// forbiddenRetry notices a grant that is made later.
	forbiddenRetry = 30 * time.Second
	// restartGrace is how long after an outage a refusal is not believed: an API server that has just started refuses everyone.
	restartGrace = 10 * time.Second
)

// Watcher keeps a store current. It watches only what the trace has wanted, so its cost follows the job and not the cluster.
// The store's lock guards it, and its methods but Close need that held.
type Watcher struct {
	ctx     context.Context
	client  *kube.Client
	store   *state.Store
	changed func()

	running sync.WaitGroup
	watches map[resource.Query]context.CancelFunc
	// broken holds the error of each watch that is not following the cluster now.
	broken    map[resource.Query]error
	members   members
	lastBreak time.Time
	connected bool
	changes   Changes
}

// Changes says where the store has changed.
type Changes struct {
	Kinds sets.Set[*resource.Type]
	// Namespaces holds "" for a change outside any namespace, or in all. Everywhere has the kinds of those changes.
	Namespaces sets.Set[string]
	Everywhere sets.Set[*resource.Type]
}

// NewWatcher returns a watcher that calls changed, with the store's lock held, whenever there is news.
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
	w.changes = Changes{sets.New[*resource.Type](), sets.New[string](), sets.New[*resource.Type]()}
	return changes
}

// Trouble says why the store may be behind the cluster, or is nil.
func (w *Watcher) Trouble() error {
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

// Shaken reports whether an outage was too recent for a refusal to be believed.
func (w *Watcher) Shaken() bool { return time.Since(w.lastBreak) < restartGrace }

// Want starts the watches that these queries need, sharing a wider one where there are many.
func (w *Watcher) Want(queries []resource.Query) {
	if len(queries) == 0 {
		return
	}
	wanted := sets.New(queries...)
	for query := range maps.Keys(w.watches) {
		wanted.Insert(query)
	}
	for query := range plan(wanted, func(wide resource.Query) bool { return unread(w.store, wide) }) {
		w.Start(query)
	}
}

// Start watches exactly this query.
func (w *Watcher) Start(query resource.Query) {
	if w.watches[query] != nil {
		return
	}
	if impossible(query) {
		w.store.Table(query.Type).Batch(query.Scope).Commit()
		w.note(query.Type, query.Namespace)
		return
	}
	ctx, cancel := context.WithCancel(w.ctx)
	w.watches[query] = cancel
	w.running.Go(func() { w.keep(ctx, query) })
}

// Drop ends the watches that are no longer needed, and forgets their objects.
func (w *Watcher) Drop(needless func(resource.Query) bool) {
	for query := range w.watches {
		if needless(query) {
			w.empty(query)
			w.end(query)
			w.note(query.Type, query.Namespace)
		}
	}
}

func (w *Watcher) end(query resource.Query) {
	w.watches[query]()
	delete(w.watches, query)
	delete(w.broken, query)
	w.members.replace(query, nil)
	w.store.Table(query.Type).Forget(query.Scope)
}

// empty removes what a watch has read. Until it has read anything, the objects in its scope are narrower watches'.
func (w *Watcher) empty(query resource.Query) {
	if table := w.store.Table(query.Type); table.Outcome(query.Scope) == nil {
		table.Batch(query.Scope).Commit()
	}
	w.setMembers(query, nil)
}

// setMembers also removes what only the watch's earlier members kept in the store.
func (w *Watcher) setMembers(query resource.Query, names nameSet) {
	for _, name := range w.members.replace(query, names) {
		object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}}
		w.store.Table(query.Type).Delete(object)
	}
}

func (w *Watcher) note(kind *resource.Type, namespace string) {
	w.changes.Kinds.Insert(kind)
	if w.changes.Namespaces.Insert(namespace); namespace == "" {
		w.changes.Everywhere.Insert(kind)
	}
	w.changed()
}

// locked runs update unless the watch has been ended.
func (w *Watcher) locked(ctx context.Context, update func()) {
	w.store.Lock()
	defer w.store.Unlock()
	if ctx.Err() == nil {
		update()
	}
}

// keep lists again whenever a watch breaks: only a list says when the store has caught up.
func (w *Watcher) keep(ctx context.Context, query resource.Query) {
	for pause := firstRetry; ctx.Err() == nil; pause = min(2*pause, lastRetry) {
		started := time.Now()
		err := w.follow(ctx, query)
		if errors.Is(err, kube.ErrNotInstalled) {
			w.awaitInstall(ctx, query)
			continue
		}
		if apierrors.IsForbidden(err) && query.Type.Optional() {
			// RBAC refuses even a kind that has been removed.
			w.client.Rediscover(query.Type, started.Add(-installPoll))
		}
		if time.Since(started) > lastRetry {
			pause = firstRetry
		}
		w.locked(ctx, func() {
			refusedBefore := apierrors.IsForbidden(w.store.Table(query.Type).Outcome(query.Scope))
			if apierrors.IsForbidden(err) && (refusedBefore || !w.Shaken()) {
				pause, w.connected = forbiddenRetry, true
				delete(w.broken, query)
				// What was read before the right was taken away would only go stale.
				w.empty(query)
				w.store.Table(query.Type).Fail(query.Scope, err)
			} else if w.broken[query] = err; !apierrors.IsForbidden(err) && !apierrors.IsUnauthorized(err) {
				w.lastBreak = time.Now()
			}
			var answer *apierrors.StatusError
			w.connected = w.connected || errors.As(err, &answer) && answer.ErrStatus.Code >= http.StatusTooManyRequests
			w.note(query.Type, query.Namespace)
		})
		select {
		case <-time.After(wait.Jitter(pause, 0.2)):
		case <-ctx.Done():
		}
	}
}

func (w *Watcher) follow(ctx context.Context, query resource.Query) error {
	batch := w.store.Table(query.Type).Batch(query.Scope)
	listed := nameSet{}
	version, err := w.client.List(ctx, query, func(object resource.Object) {
		batch.Add(object)
		if isFiltered(query) {
			listed.Insert(nameOf(object))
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
		w.retireUnder(query)
		w.note(query.Type, query.Namespace)
	})
	for {
		object, deleted, err := changes.Next()
		if err != nil {
			// The cause is only told: whether it still holds is for the next list to show.
			return errors.New("the watch ended: " + text.Clip(err.Error()))
		}
		w.locked(ctx, func() { w.applyEvent(query, object, deleted) })
	}
}

// applyEvent puts one event of a watch into the store.
func (w *Watcher) applyEvent(query resource.Query, object resource.Object, deleted bool) {
	table, name := w.store.Table(query.Type), nameOf(object)
	if deleted {
		w.members.remove(query, name)
		if !w.members.hold(query.Type, name) {
			table.Delete(object)
		}
	} else {
		w.members.add(query, name)
		table.Put(object)
	}
	w.note(query.Type, object.GetNamespace())
}

// retireUnder ends the watches that a wider one has made needless.
func (w *Watcher) retireUnder(wide resource.Query) {
	if isFiltered(wide) || wide.Type.ListFilter != "" {
		return
	}
	for query := range w.watches {
		if query != wide && query.Type == wide.Type && (wide.Namespace == "" || wide.Namespace == query.Namespace) {
			w.end(query)
		}
	}
}
