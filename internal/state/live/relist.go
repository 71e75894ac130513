package live

import "errors"

// ErrRelisting is the error of a watch that Relist has restarted, until its list is in.
var ErrRelisting = errors.New("a new list is under way")

// Relist restarts every watch from a new list. A stalled watch looks like a quiet one,
// so only a list proves that the store is current.
func (w *Watcher) Relist() {
	for query, stop := range w.watches {
		stop()
		if w.broken[query] == nil {
			w.broken[query] = ErrRelisting
		}
		w.launch(query)
	}
}
