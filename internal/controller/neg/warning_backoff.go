package neg

import "time"

// maxWarningRetries ends the requeues after about 17 minutes. Only an edit can help, and that requeues the Service anyway.
const maxWarningRetries = 10

// warningBackoff spaces out the warning events about one lasting problem.
type warningBackoff struct {
	message string
	count   int
	next    time.Time
}

// shouldWarn records the current problem, or nil for none, and reports whether to emit an event now.
func (w *warningBackoff) shouldWarn(problem error) bool {
	switch {
	case problem == nil:
		*w = warningBackoff{}
		return false
	case problem.Error() != w.message:
		*w = warningBackoff{message: problem.Error()}
	case time.Now().Before(w.next):
		return false
	}
	w.next = time.Now().Add(time.Second << min(w.count, maxWarningRetries-1))
	w.count++
	return true
}

// requeueAfter returns when the next event is due, or zero for never.
func (w *warningBackoff) requeueAfter() time.Duration {
	if w.count == 0 || w.count > maxWarningRetries {
		return 0
	}
	return max(time.Until(w.next), time.Millisecond)
}
