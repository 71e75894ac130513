package live

import (
	"context"
	"time"

	"github.com/kubeplumb/plumb/internal/resource"
)

// installPoll is how often discovery is asked for a kind that is not installed. A watch on CRDs would need rights that few users have.
const installPoll = 2 * time.Second

// awaitInstall makes a kind that is not installed read as empty, and returns when it is time to look for it again.
func (w *Watcher) awaitInstall(ctx context.Context, query resource.Query) {
	w.locked(ctx, func() {
		if wasRead(w.store, query) && w.broken[query] == nil && !w.store.Installed(query.Type) {
			return
		}
		w.store.Table(query.Type).Batch(query.Scope).Commit()
		w.store.SetInstalled(query.Type, false)
		w.connected = true
		delete(w.broken, query)
		w.notify(query.Type, query.Namespace)
	})
	// All kinds wake together, so that they share one request.
	due := time.Now().Truncate(installPoll).Add(installPoll)
	select {
	case <-time.After(time.Until(due)):
		w.client.Rediscover(query.Type, due)
	case <-ctx.Done():
	}
}
